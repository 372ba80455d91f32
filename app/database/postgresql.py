"""What is particular to PostgreSQL.

Nothing here outlasts a transaction, because behind PgBouncer the next one may run on another connection.
"""

from sqlalchemy import Connection, exc, func, select

from app.database.tables import log_head
from app.database.waiting import WAIT_SECONDS
from app.errors import CommandError

CONNECT_ARGUMENTS = {
    "client_encoding": "UTF8",
    "prepare_threshold": None,  # No prepared statements.
    # The system's own timeouts would leave a connection to a machine that has vanished hanging for hours.
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
WRITERS = 4  # Connections that may wait for the log's lock. The rest stay free for readers.
BEGIN_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
CHANGE_MARK = "SELECT xmin FROM log_head"  # The transaction that last updated the row, as every writer does.
FROZEN_AFTER_SECONDS = 5.0  # A writer that is silent for so long is ended by those who wait for it.

_LOCK_NOT_AVAILABLE = "55P03"
_MIGRATION_LOCK = 0x5245504C

# `idle_in_transaction_session_timeout` would miss a client that stopped halfway through a statement or a pipeline.
_END_FROZEN_WRITER = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid IN (
        SELECT pid FROM pg_locks WHERE relation = 'log_head'::regclass AND mode IN ('RowShareLock', 'RowExclusiveLock')
      )
      AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')
      AND state_change < clock_timestamp() - make_interval(secs => %s)
"""


def try_to_lock(connection: Connection) -> bool:
    """Lock the log's head. False if another has kept it for half a second; a frozen holder is then ended.

    Since each try is short, a process that freezes while it waits drops out of the queue by itself.
    """
    try:
        connection.exec_driver_sql("SET LOCAL lock_timeout = '500ms'")
        # Once it has the lock, the transaction may wait as long as any other for a row that is being claimed.
        patience = func.set_config("lock_timeout", f"{WAIT_SECONDS}s", True)
        connection.execute(log_head.update().values(id=log_head.c.id).returning(patience))
    except exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        connection.rollback()
        connection.exec_driver_sql(_END_FROZEN_WRITER, (FROZEN_AFTER_SECONDS,))
        return False
    return True


def limit_waiting(connection: Connection) -> None:
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'")


def lock_schema(connection: Connection) -> None:
    """Replicas start together, and only one may migrate."""
    connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))


def check_encoding(connection: Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise CommandError(
            "database_not_utf8",
            "The database's encoding is {encoding}, but only UTF8 holds every text. Make a new one with "
            "`CREATE DATABASE NAME ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0`. "
            "If this one holds data, move it there with pg_dump.",
            encoding=encoding,
        )
