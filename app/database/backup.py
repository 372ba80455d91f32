"""Backup and restore. Whichever database it comes from, a backup is one SQLite file with the service's own schema.

Rows are copied by the schema that they have, not by today's tables, so that an older one is migrated only on restore.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, NullPool, Table, create_engine, exc, func, inspect, select

from app.database.batches import read_blob
from app.database.connection import Database, lock_log
from app.database.opening import migrate, schema_of
from app.database.replacing import replacing
from app.database.tables import leases, metadata, now, webhooks
from app.errors import CommandError

_ALEMBIC = "alembic_version"
_WEIGHTS = "checkpoints", "chunks", "tuning_chunks"  # `chunks` was `checkpoints` before schema 0004.
# Merely starting a server fills these tables, so their rows do not stand in the way of a restore.
_NO_DATA = "log_head", "serving", "learning", "leases", "stored_settings", "lineages", "questions"


def back_up(database: Database, file: Path) -> None:
    """Write one consistent view, blocking no writer. The file gets its name only once it is whole and on disk."""

    def unwritable(cause: Exception) -> CommandError:
        return CommandError("backup_unwritable", "{file} could not be written ({cause}).", file=file, cause=cause)

    with (
        replacing(file, database) as unfinished,
        database.reading() as source,
        _opened(unfinished, "rw", unwritable) as target,
    ):
        if (schema := schema_of(source)) is None:
            raise CommandError(
                "no_data", "{url} holds no Replaydesk data. Check its name.", url=str(database.engine.url)
            )
        for pragma in "journal_mode", "temp_store":  # So that no text goes into any other file.
            target.exec_driver_sql(f"PRAGMA {pragma} = MEMORY")
        migrate(target, schema)
        _copy(source, target, _names(target))
        target.commit()


def restore(file: Path, database: Database) -> None:
    """Fill an empty database from a backup. It is one transaction, so a failure leaves the database empty."""

    def unreadable(cause: Exception) -> CommandError:
        return CommandError(
            "backup_unreadable", "{file} is damaged, or is not a backup ({cause}).", file=file, cause=cause
        )

    with _opened(file, "ro", unreadable) as source:
        if (schema := schema_of(source)) is None:
            raise CommandError(
                "not_a_backup", "{file} is not a backup. Name a file that `replaydesk backup` wrote.", file=file
            )
        if source.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise CommandError("backup_damaged", "{file} is damaged. Use another backup.", file=file)
        with database.migrating() as target:
            lock_log(target)
            _clear(target)
            migrate(target, schema)
            _copy(source, target, _names(source))
            migrate(target)
            target.execute(leases.delete())
            # The copy may be a rehearsal, whose decisions must not reach the office's receivers with a valid signature.
            target.execute(webhooks.update().where(webhooks.c.disabled_at.is_(None)).values(disabled_at=now()))


@contextmanager
def _opened(file: Path, mode: str, failure: Callable[[Exception], CommandError]) -> Iterator[Connection]:
    uri = f"{file.resolve().as_uri()}?mode={mode}"
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool, hide_parameters=True
    )
    try:
        with engine.connect() as connection:
            yield connection
    except exc.DatabaseError as error:
        if not isinstance(error.orig, sqlite3.Error):
            raise
        raise failure(error.orig) from error


def _clear(connection: Connection) -> None:
    """Drop the tables, which must be empty, to make way for the backup's schema."""
    filled = (each.name for each in metadata.sorted_tables if _has_rows(connection, each))
    if used := [name for name in filled if name not in _NO_DATA]:
        raise CommandError(
            "database_not_empty",
            "The database is not empty: it holds {tables}. Restore into a new --data-dir or a new database.",
            tables=used,
        )
    metadata.drop_all(connection)
    Table(_ALEMBIC, MetaData()).drop(connection)


def _has_rows(connection: Connection, table: Table) -> bool:
    return bool(connection.scalar(select(func.count()).select_from(table)))


def _names(backup: Connection) -> list[str]:
    """The backup says which tables are ours; a PostgreSQL database may hold others."""
    return [name for name in inspect(backup).get_table_names() if name != _ALEMBIC]


def _copy(source: Connection, target: Connection, names: Sequence[str]) -> None:
    originals = _reflect(source, names).tables
    for table in _reflect(target, names).sorted_tables:
        target.execute(table.delete())  # Migrations put a first row into some tables.
        for rows in _batches(source, originals[table.name]):
            if _refers_to_itself(table):  # A row may refer to a later one, so all go in with one statement.
                target.execute(table.insert().values(rows))
            else:
                target.execute(table.insert(), rows)
        if target.dialect.name == "postgresql" and (id := table.autoincrement_column) is not None:
            target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, id.name), func.max(id))))


def _batches(source: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    if table.name in _WEIGHTS:
        others = [column for column in table.c if column.name != "data"]
        for size, *values in source.execute(select(func.length(table.c.data), *others)).all():
            row = {column.name: value for column, value in zip(others, values, strict=True)}
            yield [row | {"data": read_blob(source, table.c.data, table.c.id == row["id"], size)}]
        return
    with source.execute(table.select().execution_options(yield_per=1000)) as result:
        for batch in result.mappings().partitions(2**30 if _refers_to_itself(table) else None):
            yield [dict(row) for row in batch]


def _refers_to_itself(table: Table) -> bool:
    return any(key.references(table) for key in table.foreign_keys)


def _reflect(connection: Connection, names: Sequence[str]) -> MetaData:
    reflected = MetaData()
    reflected.reflect(connection, only=names)
    for table in reflected.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type.none_as_null = True  # Or a NULL would arrive as the JSON value null.
    return reflected
