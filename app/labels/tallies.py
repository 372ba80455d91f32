"""How many labelled cases there are of each question, class, period and split, so that counting reads no cases."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from app.database.batches import insert_or_add
from app.database.tables import cases, choices, classes, tallies

ANY = 0  # In place of a class: the cases that answer the question. In place of both: all that have any answer.

_KEY = "question_id", "class_id", "period", "split"
_SUM = func.coalesce(func.sum(tallies.c.cases), 0)
_ANSWERING = (tallies.c.question_id == bindparam("question")) & (tallies.c.class_id == ANY)
_COUNTED_BY = {key.name: select(key, _SUM).where(_ANSWERING).group_by(key) for key in tallies.c["period", "split"]}
_CHOSEN = (
    select(*cases.c["id", "period", "split"], choices.c.question_id)
    .add_columns(func.coalesce(classes.c.merged_into, classes.c.id).label("class_id"))
    .join_from(cases, choices, choices.c.event == cases.c.last_event)
    .outerjoin(classes, classes.c.id == choices.c.class_id)
)


@contextmanager
def tallying(connection: Connection, which: ColumnElement[bool]) -> Iterator[None]:
    """Goes around every write that changes cases' answers, period or split. Such blocks must not nest.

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


def count_labelled(connection: Connection, question_id: int = ANY, class_id: int = ANY, **having: object) -> int:
    """`having` may give a `period` and a `split`."""
    query = select(_SUM).select_from(tallies).filter_by(question_id=question_id, class_id=class_id, **having)
    return int(connection.execute(query).scalar_one())


def count_labelled_by(connection: Connection, column: str, question_id: int = ANY) -> Counter[str]:
    """The cases by `period` or `split`."""
    return Counter(dict(connection.execute(_COUNTED_BY[column], {"question": question_id}).all()))


def count_by_class(connection: Connection, question_id: int) -> Counter[int]:
    key, own = tallies.c.class_id, (tallies.c.question_id == question_id) & (tallies.c.class_id != ANY)
    return Counter(dict(connection.execute(select(key, _SUM).where(own).group_by(key)).all()))


def _recount(connection: Connection, which: ColumnElement[bool]) -> Counter[tuple[object, ...]]:
    counts, counted = Counter[tuple[object, ...]](), set[tuple[int, int, int]]()
    for row in connection.execute(_CHOSEN.where(which)):
        for key in (ANY, ANY), (row.question_id, ANY), (row.question_id, row.class_id or ANY):
            if (row.id, *key) not in counted:
                counted.add((row.id, *key))
                counts[*key, row.period, row.split] += 1
    return counts
