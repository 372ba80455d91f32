"""Transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Row, create_engine, event, exc, func, select

from app.database.search import fold_for_search
from app.database.tables import state
from app.errors import CommandError, Unavailable

LOCK_WAIT_SECONDS = 30
LARGE_WAL_BYTES = 256 * 2**20
FROZEN_AFTER_SECONDS = 5  # On PostgreSQL, a writer that is silent for so long is ended by those who wait for it.

State = Row[Any]

# The system's own timeouts would leave a connection to a machine that has vanished hanging for hours.
_TIMEOUTS = {"connect_timeout": 3, "keepalives_idle": 5, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
_LOCK_NOT_AVAILABLE = "55P03"
_MIGRATION_LOCK = 0x5245504C

# `idle_in_transaction_session_timeout` would miss a client that stopped halfway through a statement or a pipeline.
_END_FROZEN_WRITER = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid IN (SELECT pid FROM pg_locks WHERE relation = 'state'::regclass AND mode = 'RowShareLock')
      AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')
      AND state_change < clock_timestamp() - interval '{FROZEN_AFTER_SECONDS} seconds'
"""


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            hide_parameters=True,  # They are reported text, which no log may hold.
            pool_size=10,
            max_overflow=10,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": LOCK_WAIT_SECONDS} if self.is_sqlite else _TIMEOUTS,
        )
        # SQLite's own waiting is by polling, which can starve a thread.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view of the database, which blocks no writer."""
        with self._connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            )
            yield connection

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """A transaction that may change the schema, also where there is none yet.

        SQLite alters a table by copying it and dropping the original, which would delete the rows that refer to it.
        So its foreign keys are not enforced meanwhile, but checked before the commit.
        """
        if not self.is_sqlite:
            with self.writing(locked=False) as connection:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))  # Replicas start together.
                yield connection
            return
        with self._turn, self._connect() as connection:
            connection.detach()  # No later transaction may get a connection without foreign keys from the pool.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")  # Within a transaction it would have no effect.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise CommandError(
                    "broken_reference",
                    "A row of the table {table} refers to one that {parent} lacks, so nothing was changed. "
                    "Restore an undamaged backup.",
                    table=broken.table,
                    parent=broken.parent,
                )
            connection.commit()

    @contextmanager
    def writing(self, *, locked: bool = True) -> Iterator[Connection]:
        """A transaction that holds the state row and commits on the way out.

        With `locked=False` the caller takes the row itself with `lock_state`, after work that needs no order.
        """
        with self._turn, self._connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif locked:
                _wait_for_state(connection)
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
            yield connection
            connection.commit()

    def scrub(self) -> bool:
        """Rewrite SQLite's files so that no byte of a deleted row remains. False if a reader was in the way."""
        if not self.is_sqlite:
            return True
        with self._turn, self._connect() as connection:
            if not _empty_wal(connection):
                return False
            connection.exec_driver_sql("VACUUM")  # `secure_delete` alone leaves copies behind.
            return _empty_wal(connection)

    def trim(self) -> None:
        """Empty SQLite's write-ahead log if it has grown large. By itself it does so only when nobody is reading."""
        wal = Path(f"{self.engine.url.database}-wal")
        if self.is_sqlite and wal.exists() and wal.stat().st_size > LARGE_WAL_BYTES:
            with self._turn, self._connect() as connection:
                _empty_wal(connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "all connections are busy")).partition("\n")[0]
            raise Unavailable(f"The database is not available ({cause}). Try again shortly.") from error


def read_state(connection: Connection) -> State:
    return connection.execute(select(state)).one()


def lock_state(connection: Connection) -> State:
    return connection.execute(select(state).with_for_update()).one()


def set_state(connection: Connection, **values: object) -> None:
    connection.execute(state.update().values(**values))


def _wait_for_state(connection: Connection) -> None:
    """Lock the state row on PostgreSQL, a second at a time.

    In between, a frozen holder is ended. A process that freezes while it waits drops out of the queue by itself.
    """
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '1s'")
            lock_state(connection)
            return
        except exc.OperationalError as error:
            if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE or time.monotonic() > deadline:
                raise
        connection.rollback()
        connection.exec_driver_sql(_END_FROZEN_WRITER)


def _empty_wal(connection: Connection) -> bool:
    """Writers wait while this waits for readers, so it soon gives up on a long one, such as a backup."""
    connection.exec_driver_sql("PRAGMA busy_timeout = 1000")
    try:
        busy, _, _ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    return not busy


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves: the driver would defer it to the first write.
    for pragma in "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864":
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("folded", 1, fold_for_search, deterministic=True)
    # The built-in `lower` knows only ASCII, so a search for "über" would miss "Über".
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
