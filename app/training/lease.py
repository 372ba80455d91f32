"""The right to train, which one process holds at a time.

The lease lives in the state row and runs on the database's clock. Every write of a trainer checks it under that row's
lock, so a trainer that was frozen and replaced can compute but never publish.
"""

import logging
import uuid

from sqlalchemy import ColumnElement, Connection, Double, literal_column, select

from app.database.connection import Database, State, lock_state, read_state, set_state
from app.database.tables import state

logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    pass


class Lease:
    def __init__(self, database: Database, seconds: float, *, seize: bool = False) -> None:
        """With `seize`, the first renewal takes over at once instead of waiting for the holder's time to run out."""
        self._database, self._seconds, self._seize = database, seconds, seize
        self._name = uuid.uuid4().hex
        self.held = False
        self.term = 0  # Stays the same for as long as the lease is held without a break.

    def renew(self) -> None:
        """Extend the lease, or take it if it is free."""
        with self._database.writing() as connection:
            take = state.update().values(lease_holder=self._name, lease_until=_clock(connection) + self._seconds)
            if not self._seize:
                take = take.where((state.c.lease_holder == self._name) | (state.c.lease_until < _clock(connection)))
            if read_state(connection).lease_holder != self._name:
                self.term += 1
            held = connection.execute(take).rowcount == 1
        if held != self.held:
            logger.info("This process is now the trainer." if held else "Another process took over as the trainer.")
        self.held, self._seize = held, False

    def check(self, connection: Connection) -> State:
        """Lock the state row and return it, or raise if the lease is another's."""
        current = lock_state(connection)
        if current.lease_holder != self._name:
            raise LeaseLost
        return current

    def release(self) -> None:
        self.held = False
        with self._database.writing() as connection:
            if lock_state(connection).lease_holder == self._name:
                set_state(connection, lease_holder=None, lease_until=0)


def trainer_is_alive(connection: Connection) -> bool:
    return bool(connection.scalar(select(state.c.lease_until > _clock(connection))))


def _clock(connection: Connection) -> ColumnElement[float]:
    on_sqlite = connection.dialect.name == "sqlite"
    seconds = "((julianday('now') - 2440587.5) * 86400)" if on_sqlite else "extract(epoch FROM clock_timestamp())"
    return literal_column(seconds, Double())
