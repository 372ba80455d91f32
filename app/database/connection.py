"""Transactions that behave alike on SQLite and PostgreSQL."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, exc

from app.database import postgresql, sqlite
from app.database.tables import log_head
from app.database.waiting import Slots, busy, current_deadline
from app.errors import Unavailable

LARGE_WAL_BYTES = 256 * 2**20
CONNECTIONS = 20

Transaction = AbstractContextManager[Connection]


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._kind = sqlite if self.is_sqlite else postgresql
        self.engine = create_engine(
            url,
            hide_parameters=True,  # They are reported text, which no log may hold.
            pool_size=CONNECTIONS // 2,
            pool_use_lifo=True,  # The last one used has its statements and pages at hand.
            max_overflow=-1,  # The limit is `_connections`, since the pool's own waiting knows no deadline.
            pool_pre_ping=not self.is_sqlite,
            connect_args=self._kind.CONNECT_ARGUMENTS,
        )
        self._connections = Slots(CONNECTIONS)
        self._writers = Slots(self._kind.WRITERS)  # The others wait without a connection.
        if self.is_sqlite:
            folder = Path(url.database or "").resolve().parent
            event.listen(self.engine, "connect", lambda connection, _: sqlite.prepare(connection, folder))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view of the database, which blocks no writer."""
        with self._connect(current_deadline()) as connection:
            connection.exec_driver_sql(self._kind.BEGIN_READING)
            yield connection

    @contextmanager
    def writing(self, *, locked: bool = True) -> Iterator[Connection]:
        """A transaction that holds the log's lock and commits on the way out.

        With `locked=False` the caller takes the lock itself with `lock_log`, after work that needs no order.
        """
        deadline, locked = current_deadline(), locked or self.is_sqlite
        with self._connect_writer(deadline) if locked else self._connect(deadline) as connection:
            if locked:
                self._lock(connection, deadline)
            else:
                postgresql.limit_waiting(connection)
            yield connection
            connection.commit()

    @contextmanager
    def autocommitting(self) -> Iterator[Connection]:
        """For changes that need no order among the log's writes, and are each right as a single statement.

        On PostgreSQL each statement commits by itself and without the log's lock, so a process that freezes holds no
        lock at all. SQLite has one lock for every write, so there this is an ordinary writing transaction.
        """
        with self.writing() if self.is_sqlite else self._connect(current_deadline()) as connection:
            yield connection if self.is_sqlite else connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """A transaction that may change the schema, also where there is none yet.

        SQLite alters a table by copying it and dropping the original, which would delete the rows that refer to it.
        So its foreign keys are not enforced meanwhile, but checked before the commit. The original is overwritten and
        the write-ahead log emptied, so that no second copy of a text stays in the files.
        """
        if self.is_sqlite:
            with self._connect_writer(deadline := current_deadline()) as connection:
                sqlite.prepare_to_migrate(connection)
                self._lock(connection, deadline)
                try:
                    yield connection
                    sqlite.check_foreign_keys(connection)
                    connection.commit()
                finally:
                    connection.rollback()
                    sqlite.empty_wal(connection)
        else:
            with self.writing(locked=False) as connection:
                postgresql.lock_schema(connection)
                yield connection

    @contextmanager
    def watching(self) -> Iterator[Callable[[], object]]:
        """Yields a cheap query whose result differs after any process commits with the log's lock."""
        with self._connect(current_deadline()) as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            yield lambda: connection.exec_driver_sql(self._kind.CHANGE_MARK).scalar()

    def scrub(self) -> bool:
        """Rewrite SQLite's files so that no byte of a deleted row remains. False if a reader was in the way."""
        if not self.is_sqlite:
            return True
        with self._connect_writer(current_deadline()) as connection:
            if not sqlite.empty_wal(connection):
                return False
            connection.exec_driver_sql("VACUUM")  # `secure_delete` alone leaves copies behind.
            return sqlite.empty_wal(connection)

    def trim(self) -> None:
        """Empty SQLite's write-ahead log if it has grown large. By itself it does so only when nobody is reading."""
        wal = Path(f"{self.engine.url.database}-wal")
        if self.is_sqlite and wal.exists() and wal.stat().st_size > LARGE_WAL_BYTES:
            with self._connect_writer(current_deadline()) as connection:
                sqlite.empty_wal(connection)

    def close(self) -> None:
        self.engine.dispose()

    def _lock(self, connection: Connection, deadline: float) -> None:
        while not self._kind.try_to_lock(connection):
            if time.monotonic() > deadline:
                raise busy()

    @contextmanager
    def _connect_writer(self, deadline: float) -> Iterator[Connection]:
        with self._writers.take(deadline), self._connect(deadline) as connection:
            yield connection

    @contextmanager
    def _connect(self, deadline: float) -> Iterator[Connection]:
        try:
            with self._connections.take(deadline), self.engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise Unavailable(
                "database_unavailable",
                "The database is not available. Try again shortly.",
                hint="Cause: {cause}",
                cause=str(error.orig).partition("\n")[0],
            ) from error


def lock_log(connection: Connection) -> None:
    """Take the lock by updating the log's head, which `Database.watching` notices after the commit."""
    connection.execute(log_head.update().values(id=log_head.c.id))
