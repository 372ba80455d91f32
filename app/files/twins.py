"""Recognising a file that came in before with or without its id or date column, and so under other ids."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.tables import cases, events, imports, texts
from app.files.ids import MADE_ID, Ids
from app.files.rows import Row
from app.files.stored import stored_cases
from app.labels.classes import Classes
from app.labels.intake import erased_ids
from app.text import digest


@dataclass(frozen=True)
class Twins:
    ids: dict[int, str]  # By a row's index, the id of the stored case that it is.
    repeats: int  # Other new rows that have the text of a stored case.


class _Case(NamedTuple):
    id: str
    text: str
    class_id: int  # Of its first label.
    imported: bool
    occurred_at: datetime | None  # None if its file gave no date.


def find_twins(connection: Connection, rows: Sequence[Row], prefix: str, *, any_date: bool) -> Twins:
    """A new row's twin is an imported case with its text and label, and with neither another id nor another date.

    The same words can well be reported twice, so twins count only if most of the file is known.
    """
    classes, own_ids = Classes(connection), {row.id for row in rows}
    if not classes.names:
        return Twins({}, 0)
    taken = {id for batch in batches(list(own_ids)) for id in stored_cases(connection, batch)}
    new = {index: row for index, row in enumerate(rows) if row.id not in taken}
    alike = [
        case for case in _with_texts(connection, {row.text for row in new.values()}, classes) if case.id not in own_ids
    ]
    if not alike:
        return Twins({}, 0)
    has_ids = any(row.own_id for row in new.values())
    candidates = [
        case
        for case in alike
        if case.imported and case.id.startswith(prefix) and (not has_ids or MADE_ID.fullmatch(case.id))
    ]
    ids = _erased_twins(connection, rows, new, prefix)
    ids |= _pair({index: row for index, row in new.items() if index not in ids}, candidates, classes, any_date)
    if 2 * (len(new) - len(ids)) >= len(rows):
        ids = {}
    stored_texts = {case.text for case in alike}
    return Twins(ids, sum(row.text in stored_texts for index, row in new.items() if index not in ids))


def _with_texts(connection: Connection, wanted: set[str], classes: Classes) -> Iterator[_Case]:
    labelled = (
        select(cases.c.public_id, cases.c.occurred_at, texts.c.text, events.c.class_id, imports.c.created_at)
        .join_from(cases, texts)
        .join(events, events.c.number == cases.c.id)
        .outerjoin(imports, imports.c.id == events.c.import_id)
        .where(cases.c.class_id.is_not(None))
        .order_by(cases.c.id)
    )
    for batch in batches(list(wanted)):
        for row in connection.execute(labelled.where(texts.c.digest.in_(list(map(digest, batch))))):
            imported = row.created_at is not None
            # A row without a date got the time at which it was stored.
            occurred_at = row.occurred_at if imported and row.occurred_at < row.created_at else None
            yield _Case(row.public_id, row.text, classes.current[row.class_id], imported, occurred_at)


def _pair(rows: dict[int, Row], candidates: list[_Case], classes: Classes, any_date: bool) -> dict[int, str]:
    """Each case goes to one row at most: first by equal dates, then undated cases, then rows whose date is moot."""
    pairs: dict[int, str] = {}
    class_ids = {label: classes.find(label) for label in {row.label for row in rows.values()}}
    for by_case_date, by_row_date in (True, True), (True, False), (False, not any_date):
        free: dict[object, deque[str]] = defaultdict(deque)
        paired = set(pairs.values())
        for case in candidates:
            if case.id not in paired:
                free[case.text, case.class_id, case.occurred_at if by_case_date else None].append(case.id)
        for index, row in rows.items():
            ids = free.get((row.text, class_ids[row.label], row.occurred_at if by_row_date else None))
            if ids and index not in pairs:
                pairs[index] = ids.popleft()
    return pairs


def _erased_twins(connection: Connection, rows: Sequence[Row], new: dict[int, Row], prefix: str) -> dict[int, str]:
    """An erased case has no text to be found by, but an id that was made from its row can be made again."""
    found: dict[int, str] = {}
    for dated in False, True:
        ids = Ids(prefix)
        made = [ids.of_label(row.text, row.own_label, row.occurred_at if dated else None) for row in rows]
        for batch in batches(list(new)):
            erased = erased_ids(connection, [made[index] for index in batch])
            found |= {index: made[index] for index in batch if made[index] in erased}
    return found
