"""How many labelled cases there are of each class, period and split, so that counting need not read the cases."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from app.database.batches import insert_or_add
from app.database.tables import cases, tallies

_KEY = "class_id", "period", "split"
_SUM = func.coalesce(func.sum(tallies.c.cases), 0)


@contextmanager
def tallying(connection: Connection, which: ColumnElement[bool]) -> Iterator[None]:
    """Goes around every write that adds cases or changes their class, period or split. Such blocks must not nest.

    `which` selects those cases, before the change as well as after it.
    """
    before = _recount(connection, which)
    yield
    changes = _recount(connection, which)
    changes.subtract(before)
    rows = [dict(zip(_KEY, key, strict=True), cases=change) for key, change in changes.items() if change]
    insert_or_add(connection, tallies.c.cases, rows)
    if any(change < 0 for change in changes.values()):  # An empty row would tell what an erased case was.
        connection.execute(tallies.delete().where(tallies.c.cases == 0))


def count_labelled(connection: Connection, **having: object) -> int:
    """The cases that have the given `class_id`, `period` and `split`."""
    return int(connection.execute(select(_SUM).select_from(tallies).filter_by(**having)).scalar_one())


def count_labelled_by(connection: Connection, column: str) -> Counter[Any]:
    """The cases by `class_id`, `period` or `split`."""
    key = tallies.c[column]
    return Counter(dict(connection.execute(select(key, _SUM).group_by(key)).all()))


def _recount(connection: Connection, which: ColumnElement[bool]) -> Counter[tuple[object, ...]]:
    rows = connection.execute(select(*cases.c[_KEY]).where(which))
    return Counter(tuple(row) for row in rows if row.class_id)
