"""When to search for doubtful labels: in the time that the trainer leaves, and in a small share of that."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import audit, events, log_head, rebuilds, versions
from app.labels.choices import IS_LABEL
from app.labels.rebuilds import rebuild_is_due
from app.training.judging import Judging, Outdated
from app.versions.learning import read_learning
from app.versions.lineages import Status, live_lineages
from app.versions.loading import Loader
from app.versions.progress import Progress

PAUSE_SECONDS = 0.1  # The job's, after each slice.
SLICE_SECONDS = 0.05
QUIET_SECONDS = 3  # A search begins once nothing has changed for so long,
LONGEST_WAIT_SECONDS = 30  # or after so long in any case, since labels may never stop coming.
REST_FACTOR = 20  # After a search it rests this many times as long as it worked,
LONGEST_REST_SECONDS = 900
MANY_EVENTS = 500  # or until the log has grown by so many, as with an import.


class _Inputs(NamedTuple):
    """For as long as it stays the same, there is nothing new to judge."""

    event: int
    rebuild: int  # Erasures, withdrawals and merges each ask for one.
    version: int
    audit_entry: int  # Taking back a confirmation leaves no other trace.


_INPUTS = select(
    log_head.c.last_event,
    *(
        select(func.coalesce(func.max(column), 0)).scalar_subquery()
        for column in (rebuilds.c.id, versions.c.version, audit.c.id)
    ),
)


class DoubtSearch:
    def __init__(self, database: Database, lease: Lease, loader: Loader) -> None:
        self._database, self._lease, self._loader = database, lease, loader
        self._steps: Iterator[None] | None = None  # Of the search that is under way.
        self._seen: _Inputs | None = None
        self._begun: _Inputs | None = None  # When the latest search began. None if it was dropped.
        self._is_outdated = False  # Labels have gone or classes were merged since the stored doubts were worked out.
        self._changed_at = self._due_since = self._rested_at = self._worked = 0.0

    def work(self) -> bool:
        """Do one slice. True while a search can go on; for all its waiting, the job's own rhythm is enough."""
        if not self._lease.held:
            self._drop()
            return False
        with self._database.reading() as connection:
            inputs = _Inputs(*connection.execute(_INPUTS).one())
            self._notice(inputs)
            if not (self._steps or self._is_due(inputs)) or _trainer_is_busy(connection):
                return False
        if not self._steps:
            judging = Judging(self._database, self._lease, self._loader, inputs.rebuild)
            self._steps, self._begun, self._worked = judging.steps(anew=self._is_outdated), inputs, 0.0
        try:
            with suppress(LeaseLost, Outdated):
                return self._slice(self._steps)
        except Exception:
            self._drop()
            self._rested_at = time.monotonic() + LONGEST_WAIT_SECONDS
            raise
        self._drop()
        return False

    def _notice(self, inputs: _Inputs) -> None:
        if inputs == self._seen:
            return
        self._changed_at = time.monotonic()
        if self._seen == self._begun:
            self._due_since = self._changed_at
        if self._seen and inputs.rebuild != self._seen.rebuild:
            self._drop()
            self._is_outdated, self._rested_at = True, 0.0
        self._seen = inputs

    def _is_due(self, inputs: _Inputs) -> bool:
        now, has_grown = time.monotonic(), self._begun and inputs.event >= self._begun.event + MANY_EVENTS
        has_waited = now >= min(self._changed_at + QUIET_SECONDS, self._due_since + LONGEST_WAIT_SECONDS)
        return inputs != self._begun and has_waited and bool(has_grown or now >= self._rested_at)

    def _slice(self, steps: Iterator[None]) -> bool:
        started = time.monotonic()
        goes_on = any(time.monotonic() >= started + SLICE_SECONDS for _ in steps)
        self._worked += time.monotonic() - started
        if not goes_on:
            self._steps, self._is_outdated = None, False
            self._rested_at = time.monotonic() + min(REST_FACTOR * self._worked, LONGEST_REST_SECONDS)
        return goes_on

    def _drop(self) -> None:
        if self._steps:
            self._steps, self._begun, self._due_since = None, None, time.monotonic()


def _trainer_is_busy(connection: Connection) -> bool:
    """With a rebuild, with a candidate or a rollback that is catching up, or with an update."""
    others = live_lineages(connection)
    active = others.pop(Status.ACTIVE)
    if rebuild_is_due(connection) or not all(each.has_caught_up or each.error for each in others.values()):
        return True
    pending = select(events.c.number).where(IS_LABEL, Progress.latest(connection).is_pending())
    last_of_update = pending.offset(active.settings.update_every - 1).limit(1)
    return not read_learning(connection).paused and connection.scalar(last_of_update) is not None
