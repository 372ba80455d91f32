"""Copies: the cases that were decided in one wave with an original, which alone is learned and scored.

A copy's events have the kind `copy`. It follows its original's corrections until it gets another answer of its own.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import Connection, func, select

from app.database.batches import batches, rows_in
from app.database.tables import cases, events
from app.labels import log
from app.labels.answering import same_answers
from app.labels.choices import IS_COPY, IS_CURRENT_COPY, read_choices
from app.labels.reports import reopen_reports

_COPIES = (
    select(*events.c["copy_of", "case_id", "number"], cases.c.last_event.label("original"))
    .join_from(cases, events, events.c.copy_of == cases.c.public_id)
    .where(IS_CURRENT_COPY)
)
_SHARED = "officer", "import_id", "created_at", "taken_back"  # What a copy's event has from its original's.


def count_copies(connection: Connection, last_event: int) -> int:
    """Of the case with that latest event."""
    own = _COPIES.where(cases.c.last_event == last_event)
    return connection.execute(own.with_only_columns(func.count())).scalar_one()


def copies_of(connection: Connection, case_id: int) -> dict[int, str]:
    """By case, their public ids."""
    copy = cases.alias()
    query = _COPIES.join(copy, copy.c.id == events.c.case_id).with_only_columns(*copy.c["id", "public_id"])
    return {row.id: row.public_id for row in connection.execute(query.where(cases.c.id == case_id))}


def originals_of(connection: Connection, case_ids: Iterable[int]) -> set[int]:
    """Of those cases that are copies."""
    query = _COPIES.with_only_columns(cases.c.id)
    return {row.id for row in rows_in(connection, query, events.c.case_id, case_ids)}


def former_copies(connection: Connection, originals: Collection[str]) -> defaultdict[str, list[str]]:
    """By the original's id, the ids of the cases of its wave that have since got an answer of their own."""
    found = defaultdict(list)
    query = select(events.c.copy_of, cases.c.public_id).distinct().join_from(events, cases).where(~IS_COPY)
    for original, id in sorted(rows_in(connection, query, events.c.copy_of, originals)):
        found[original].append(id)
    return found


def update_copies(connection: Connection, case_ids: Iterable[int]) -> set[int]:
    """Give these cases' copies the answers that the cases have now, and return the ids of those that changed.

    A copy has copies of its own if it had another answer for a time. The copies of an erased case keep their answers.
    """
    changed = set[int]()
    while case_ids := set(_pass_on_answers(connection, case_ids)) - changed:
        changed |= case_ids
    return changed


def _pass_on_answers(connection: Connection, case_ids: Iterable[int]) -> Iterator[int]:
    query = _COPIES.where(cases.c.status != "erased").order_by(events.c.case_id)
    for batch in batches(list(rows_in(connection, query, cases.c.id, case_ids))):
        numbers = {row.original for row in batch}
        stored = read_choices(connection, numbers | {row.number for row in batch})
        originals = {row.number: row for row in rows_in(connection, select(events), events.c.number, numbers)}
        new = [
            log.Event(
                "copy" if choices else "withdrawal",
                row.case_id,
                choices,
                copy_of=row.copy_of if choices else None,
                **{name: getattr(originals[row.original], name) for name in _SHARED},
            )
            for row in batch
            if not same_answers(choices := stored[row.original], stored[row.number])
        ]
        log.append(connection, new)
        reopen_reports(connection, log.emptied_cases(new))
        yield from (event.case_id for event in new if event.case_id)
