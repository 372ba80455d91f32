"""Long lists, in pieces that both databases take as parameters."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, Select, Table, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

LONGEST_READ = 2**28  # Bytes. PostgreSQL sends them as hexadecimal text, of which it can make 1 GB at once.


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def rows_in(connection: Connection, query: Select[Any], column: ColumnElement[T], values: Iterable[T]) -> Iterator[Any]:
    """The query's rows whose column has one of the values. Its order holds only within each piece.

    It is quickest with a query that is a constant, for which the whole statement is built only once.
    """
    for batch in batches(list(values)):
        yield from connection.execute(_among(query, column), {"among": batch})


def read_blob(connection: Connection, column: ColumnElement[bytes], row: ColumnElement[bool], size: int) -> bytes:
    parts = (func.substr(column, start + 1, LONGEST_READ, type_=LargeBinary) for start in range(0, size, LONGEST_READ))
    return b"".join(connection.execute(select(part).where(row)).scalar_one() for part in parts)


def insert_new(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows whose keys are not there yet."""
    for batch in batches(rows):
        connection.execute(inserting_new(connection, table), batch)


def inserting_new(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return _insert(connection, table).on_conflict_do_nothing()


def insert_or_add(connection: Connection, count: Column[int], rows: Sequence[dict[str, Any]]) -> None:
    """Insert the rows. Where one's key is there already, add its `count` to the stored one."""
    insert = _insert(connection, count.table)
    summed = {count.name: count + insert.excluded[count.name]}
    for batch in batches(rows):
        connection.execute(insert.on_conflict_do_update(index_elements=count.table.primary_key, set_=summed), batch)


@lru_cache
def _among(query: Select[Any], column: ColumnElement[Any]) -> Select[Any]:
    return query.where(column.in_(bindparam("among", expanding=True)))


def _insert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
