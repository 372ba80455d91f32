"""The right to train, or to tune, which one process holds at a time.

Every write of a holder checks the lease under the log's lock, so one that was frozen and replaced can compute but never
publish. Each process times the lease on its own monotonic clock, from when it sees a renewal, so that setting a clock
neither ends a lease nor prolongs one.
"""

import logging
import time
import uuid
from enum import StrEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import ColumnElement, Connection, Double, Engine, literal_column, select

from app.database.connection import Database, lock_log
from app.database.tables import leases

logger = logging.getLogger(__name__)

_NOBODY = "", "", 0.0, 0.0, 0.0


class Duty(StrEnum):
    TRAINER = "trainer"
    TUNER = "tuner"


class LeaseLost(Exception):
    pass


class _Renewal(NamedTuple):
    holder: str
    until: float  # As stored.
    ends_at: float  # On this process's monotonic clock.


_last_seen: WeakKeyDictionary[Engine, dict[Duty, _Renewal]] = WeakKeyDictionary()


class Lease:
    def __init__(self, database: Database, seconds: float, duty: Duty = Duty.TRAINER, *, seize: bool = False) -> None:
        """With `seize`, the first renewal takes over at once instead of waiting for the holder's time to run out."""
        self._database, self._seconds, self._duty, self._seize = database, seconds, duty, seize
        self.holder = uuid.uuid4().hex
        self.held = False
        self.term = 0  # Stays the same for as long as the lease is held without a break.

    def renew(self) -> None:
        """Extend the lease, or take it if it is free."""
        held = self.held and self._extend()
        if not held and self._seems_free():
            with self._database.writing() as connection:
                held = self._take(connection)
        if held != self.held:
            logger.info("This process is now the %s." if held else "Another process took over as the %s.", self._duty)
        self.held, self._seize = held, False

    def check(self, connection: Connection) -> None:
        check_holder(connection, self._duty, self.holder)

    def release(self) -> None:
        self.held = False
        with self._database.writing() as connection:
            connection.execute(leases.delete().where(leases.c.holder == self.holder))

    def _seems_free(self) -> bool:
        """Checked without writing, since each commit of a standby would wake the jobs of every process."""
        with self._database.reading() as connection:
            return self._seize or not holder_is_alive(connection, self._duty)

    def _extend(self) -> bool:
        """Without the log's lock, so that on PostgreSQL it waits for no import and wakes no job."""
        with self._database.autocommitting() as connection:
            ours = leases.update().where(leases.c.holder == self.holder)
            return connection.execute(ours.values(until=_clock(connection) + self._seconds)).rowcount > 0

    def _take(self, connection: Connection) -> bool:
        if not self._seize and holder_is_alive(connection, self._duty):
            return False
        self.term += 1
        renewal = {"holder": self.holder, "until": _clock(connection) + self._seconds, "seconds": self._seconds}
        connection.execute(leases.delete().where(leases.c.name == self._duty))
        connection.execute(leases.insert().values(name=self._duty, **renewal))
        return True


def check_holder(connection: Connection, duty: Duty, holder: str) -> None:
    """Take the log's lock, and raise if the lease is another's."""
    lock_log(connection)
    if connection.scalar(select(leases.c.holder).where(leases.c.name == duty)) != holder:
        raise LeaseLost


def trainer_is_alive(connection: Connection) -> bool:
    return holder_is_alive(connection, Duty.TRAINER)


def holder_is_alive(connection: Connection, duty: Duty) -> bool:
    lease = select(leases, _clock(connection)).where(leases.c.name == duty)
    _, holder, until, seconds, clock = connection.execute(lease).first() or _NOBODY
    renewals = _last_seen.setdefault(connection.engine, {})
    seen = renewals.get(duty)
    if seen is None or (seen.holder, seen.until) != (holder, until):
        # At a process's first look, only the database's clock can tell how old the renewal is.
        left = seconds if seen else min(seconds, until - clock)
        seen = renewals[duty] = _Renewal(holder, until, time.monotonic() + left)
    return time.monotonic() < seen.ends_at


def _clock(connection: Connection) -> ColumnElement[float]:
    if connection.dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double())
    return literal_column("CAST(extract(epoch FROM clock_timestamp()) AS float)", Double())
