"""The right to train, which one process holds at a time.

Every write of a trainer checks the lease under the log's lock, so a trainer that was frozen
and replaced can compute but never publish. Each process times the lease on its own monotonic clock, from when it sees a
renewal, so that setting a clock neither ends a lease nor prolongs one.
"""

import logging
import time
import uuid
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import ColumnElement, Connection, Double, Engine, literal_column, select

from app.database.connection import Database, lock_log
from app.database.tables import leases

logger = logging.getLogger(__name__)

_TRAINER = "trainer"
_NOBODY = _TRAINER, "", 0.0, 0.0, 0.0
_LEASE = select(leases).where(leases.c.name == _TRAINER)


class LeaseLost(Exception):
    pass


class _Renewal(NamedTuple):
    holder: str
    until: float  # As stored.
    ends_at: float  # On this process's monotonic clock.


_last_seen: WeakKeyDictionary[Engine, _Renewal] = WeakKeyDictionary()


class Lease:
    def __init__(self, database: Database, seconds: float, *, seize: bool = False) -> None:
        """With `seize`, the first renewal takes over at once instead of waiting for the holder's time to run out."""
        self._database, self._seconds, self._seize = database, seconds, seize
        self._name = uuid.uuid4().hex
        self.held = False
        self.term = 0  # Stays the same for as long as the lease is held without a break.

    def renew(self) -> None:
        """Extend the lease, or take it if it is free."""
        held = self.held and self._extend()
        if not held and self._seems_free():
            with self._database.writing() as connection:
                held = self._take(connection)
        if held != self.held:
            logger.info("This process is now the trainer." if held else "Another process took over as the trainer.")
        self.held, self._seize = held, False

    def check(self, connection: Connection) -> None:
        """Take the log's lock, and raise if the lease is another's."""
        lock_log(connection)
        if connection.scalar(_LEASE.with_only_columns(leases.c.holder)) != self._name:
            raise LeaseLost

    def release(self) -> None:
        self.held = False
        with self._database.writing() as connection:
            connection.execute(leases.delete().where(leases.c.holder == self._name))

    def _seems_free(self) -> bool:
        """A standby only reads, since each commit wakes the jobs of every process."""
        with self._database.reading() as connection:
            return self._seize or not trainer_is_alive(connection)

    def _extend(self) -> bool:
        """Without the log's lock, so that on PostgreSQL it waits for no import and wakes no job."""
        with self._database.autocommitting() as connection:
            ours = leases.update().where(leases.c.holder == self._name)
            return connection.execute(ours.values(until=_clock(connection) + self._seconds)).rowcount > 0

    def _take(self, connection: Connection) -> bool:
        if not self._seize and trainer_is_alive(connection):
            return False
        self.term += 1
        renewal = {"holder": self._name, "until": _clock(connection) + self._seconds, "seconds": self._seconds}
        connection.execute(leases.delete().where(leases.c.name == _TRAINER))
        connection.execute(leases.insert().values(name=_TRAINER, **renewal))
        return True


def trainer_is_alive(connection: Connection) -> bool:
    _, holder, until, seconds, clock = connection.execute(_LEASE.add_columns(_clock(connection))).first() or _NOBODY
    seen = _last_seen.get(connection.engine)
    if seen is None or (seen.holder, seen.until) != (holder, until):
        # At a process's first look, only the database's clock can tell how old the renewal is.
        left = seconds if seen else min(seconds, until - clock)
        seen = _last_seen[connection.engine] = _Renewal(holder, until, time.monotonic() + left)
    return time.monotonic() < seen.ends_at


def _clock(connection: Connection) -> ColumnElement[float]:
    if connection.dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double())
    return literal_column("CAST(extract(epoch FROM clock_timestamp()) AS float)", Double())
