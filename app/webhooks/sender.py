"""The background job that empties the outbox, in the process that holds the trainer's lease.

Each address has at most one round of attempts under way, in a thread of its own and outside any transaction. A result
that a crash loses only makes the message go out once more.
"""

import random
import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from sqlalchemy import Row

from app.database.connection import Database
from app.database.lease import Lease
from app.database.tables import now
from app.webhooks.addresses import MOST_ADDRESSES
from app.webhooks.attempts import Attempt, send_round
from app.webhooks.outcomes import follow_log
from app.webhooks.retries import next_round_at, prune, read_addresses, read_round, record_round

SOON = timedelta(seconds=5)  # The longest that a job sleeps when nothing wakes it.
PRUNE_EVERY_SECONDS = 600


class Sender:
    def __init__(self, database: Database, lease: Lease) -> None:
        self._database, self._lease, self._random = database, lease, random.Random()
        self._threads = ThreadPoolExecutor(MOST_ADDRESSES, "webhooks")
        self._rounds: dict[int, Future[list[Attempt]]] = {}  # By address.
        self._open = True
        # Not at once: an address that was failing before a long stop is tried before its messages are abandoned.
        self._prune_at = time.monotonic() + PRUNE_EVERY_SECONDS

    def work(self) -> bool:
        """Returns True while a round is under way or will soon be due."""
        self._record_finished()
        if not self._lease.held:
            self._prune_at = time.monotonic() + PRUNE_EVERY_SECONDS
            return bool(self._rounds)
        with self._database.reading() as connection:
            addresses = read_addresses(connection)
        if not addresses:
            return bool(self._rounds)
        soon = [self._begin_if_due(webhook) for webhook in addresses if webhook.id not in self._rounds]
        behind = follow_log(self._database, min(webhook.last_event for webhook in addresses))
        if time.monotonic() > self._prune_at and not prune(self._database):
            self._prune_at = time.monotonic() + PRUNE_EVERY_SECONDS
        return behind or any(soon) or bool(self._rounds)

    def close(self) -> None:
        """Break off what is under way, and record what has arrived. Call it once `work` runs no more."""
        self._open = False
        self._threads.shutdown()
        self._record_finished()

    def _begin_if_due(self, webhook: Row[Any]) -> bool:
        """Returns whether its next round is near."""
        if (due_at := next_round_at(webhook)) is None:
            return False
        if due_at <= now():
            with self._database.reading() as connection:
                due = read_round(connection, webhook)
            if due:
                self._rounds[webhook.id] = self._threads.submit(send_round, webhook, due, self._may_send)
        return due_at < now() + SOON

    def _may_send(self) -> bool:
        return self._open and self._lease.held

    def _record_finished(self) -> None:
        """In one commit, since each wakes every job. Results outlast a database that is away for a while."""
        finished = {id: each for id, each in self._rounds.items() if each.done()}
        for id, each in finished.items():
            if error := each.exception():
                del self._rounds[id]
                raise error
        if finished:
            with self._database.writing() as connection:
                for id, each in finished.items():
                    record_round(connection, id, each.result(), self._random)
            self._rounds = {id: each for id, each in self._rounds.items() if id not in finished}
