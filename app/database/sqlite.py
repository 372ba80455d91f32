"""What is particular to SQLite."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, exc

from app.database.search import fold_for_search
from app.database.waiting import WAIT_SECONDS
from app.errors import CommandError

CONNECT_ARGUMENTS = {"timeout": WAIT_SECONDS}
WRITERS = 1  # SQLite's own waiting is by polling, which can starve a thread.
BEGIN_READING = "BEGIN"
CHANGE_MARK = "PRAGMA data_version"  # Differs after any other connection's commit.


def prepare(connection: sqlite3.Connection, folder: Path) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves: the driver would defer it to the first write.
    for pragma in "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "journal_size_limit = 67108864":
        connection.execute(f"PRAGMA {pragma}")
    _keep_temporary_files(connection, folder)
    connection.create_function("folded", 1, fold_for_search, deterministic=True)


def try_to_lock(connection: Connection) -> bool:
    """Begin a transaction with the write lock. False if another process has kept that for half a second."""
    try:
        with _waiting_at_most(connection, 0.5):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
    except exc.OperationalError as error:
        if not getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise
        return False
    return True


def prepare_to_migrate(connection: Connection) -> None:
    """Call before the transaction, within which it would have no effect."""
    connection.detach()  # No later transaction may get this connection from the pool.
    for pragma in "foreign_keys = OFF", "secure_delete = ON":
        connection.exec_driver_sql(f"PRAGMA {pragma}")


def check_foreign_keys(connection: Connection) -> None:
    if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise CommandError(
            "broken_reference",
            "A row of the table {table} refers to one that {parent} lacks, so nothing was changed. "
            "Restore an undamaged backup.",
            table=broken.table,
            parent=broken.parent,
        )


def empty_wal(connection: Connection) -> bool:
    """Writers wait while this waits for readers, so it soon gives up on a long one, such as a backup."""
    with _waiting_at_most(connection, 1):
        busy, _, _ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
    return not busy


def _keep_temporary_files(connection: sqlite3.Connection, folder: Path) -> None:
    """VACUUM and large sorts copy reported text into temporary files, which would go to the system's folder.

    The setting is one for the whole process, so it is left alone once it is right. SQLite refuses a read-only folder,
    from which a backup can still be taken.
    """
    if connection.execute("PRAGMA temp_store_directory").fetchone() != (str(folder),) and os.access(folder, os.W_OK):
        quoted = str(folder).replace("'", "''")
        connection.execute(f"PRAGMA temp_store_directory = '{quoted}'")


@contextmanager
def _waiting_at_most(connection: Connection, seconds: float) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000:.0f}")
