"""When to search for doubtful labels: in the time that the trainer leaves, and in a small share of that."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import audit, events, log_head, rebuilds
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
BACKLOG_FACTOR = 7  # Between two passes it rests this many times as long as it worked: it gets a tenth of a core.
REST_FACTOR = 20  # After a search it rests this many times as long as it worked,
LONGEST_REST_SECONDS = 900
MANY_EVENTS = 500  # or until the log has grown by so many, as with an import.


class _Inputs(NamedTuple):
    """The newest ids of what a search depends on. While they stay the same, there is nothing new to judge."""

    event: int
    rebuild: int  # Erasures, withdrawals and merges each ask for one.
    unconfirmed: int  # The latest audit entry about a confirmation that was taken back, which leaves no other trace.


_LAST_ENTRY = select(func.max(audit.c.id))
_UNCONFIRMED = _LAST_ENTRY.where(audit.c.id > bindparam("after"), audit.c.action == "took back a confirmation")
_NEWS = select(
    log_head.c.last_event,
    *(
        func.coalesce(each.scalar_subquery(), 0)
        for each in (select(func.max(rebuilds.c.id)), _UNCONFIRMED, _LAST_ENTRY)
    ),
)


class DoubtSearch:
    def __init__(self, database: Database, lease: Lease, loader: Loader) -> None:
        self._database, self._lease, self._loader = database, lease, loader
        self._steps: Iterator[bool] | None = None  # Of the search that is under way.
        self._seen: _Inputs | None = None
        self._begun: _Inputs | None = None  # When the latest search began. None if it was dropped.
        self._is_outdated = False  # Labels have gone or classes were merged since the stored doubts were worked out.
        self._changed_at = self._due_since = self._rested_at = self._next_pass_at = self._worked = 0.0
        self._audit_read = self._unconfirmed = 0  # Ids of audit entries.

    def work(self) -> bool:
        """Do one slice. True if the next is due at once. Any longer wait is left to the job's interval."""
        if not self._lease.held:
            self._drop()
            return False
        with self._database.reading() as connection:
            inputs = self._read_inputs(connection)
            self._notice(inputs)
            is_due = time.monotonic() >= self._next_pass_at if self._steps else self._is_due(inputs)
            if not is_due or _trainer_is_busy(connection):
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

    def _read_inputs(self, connection: Connection) -> _Inputs:
        """The audit log has no index of actions, so each entry is looked at only once."""
        event, rebuild, unconfirmed, self._audit_read = connection.execute(_NEWS, {"after": self._audit_read}).one()
        self._unconfirmed = unconfirmed or self._unconfirmed
        return _Inputs(event, rebuild, self._unconfirmed)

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

    def _slice(self, steps: Iterator[bool]) -> bool:
        """Work for SLICE_SECONDS at most. True if it stopped within a pass, False at the end of a pass or search."""
        started = time.monotonic()
        pass_follows = next((each for each in steps if each or time.monotonic() >= started + SLICE_SECONDS), None)
        self._worked += time.monotonic() - started
        if pass_follows:
            self._next_pass_at, self._worked = self._end_of_rest(BACKLOG_FACTOR), 0.0
        elif pass_follows is None:
            self._steps, self._is_outdated, self._rested_at = None, False, self._end_of_rest(REST_FACTOR)
        return pass_follows is False

    def _end_of_rest(self, factor: float) -> float:
        return time.monotonic() + min(factor * self._worked, LONGEST_REST_SECONDS)

    def _drop(self) -> None:
        if self._steps:
            self._steps, self._begun, self._due_since, self._next_pass_at = None, None, time.monotonic(), 0.0


def _trainer_is_busy(connection: Connection) -> bool:
    """Whether a rebuild or an update is due, or a candidate or a rollback is catching up."""
    others = live_lineages(connection)
    active = others.pop(Status.ACTIVE)
    if rebuild_is_due(connection) or not all(each.has_caught_up or each.error for each in others.values()):
        return True
    pending = select(events.c.number).where(IS_LABEL, Progress.latest(connection).is_pending())
    last_of_update = pending.offset(active.settings.update_every - 1).limit(1)
    return not read_learning(connection).paused and connection.scalar(last_of_update) is not None
