"""Copies: the cases that were decided in one wave with another, which alone is learned and scored.

A copy's events have the kind `copy`. It follows the other case's corrections until it gets one of its own.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, func, select

from app.database.batches import rows_in
from app.database.tables import cases, events
from app.labels.answering import same_answers
from app.labels.choices import read_choices
from app.labels.log import Event

_COPIES = (
    select(*events.c["copy_of", "case_id", "number"], cases.c.id.label("original"))
    .join_from(cases, events, events.c.copy_of == cases.c.public_id)
    .where(events.c.replaced_by.is_(None))
)


def count_copies(connection: Connection, last_event: int) -> int:
    """Of the case with that latest event."""
    own = _COPIES.where(cases.c.last_event == last_event)
    return connection.execute(own.with_only_columns(func.count())).scalar_one()


def for_copies(connection: Connection, appended: Sequence[Event]) -> list[Event]:
    """The events that do for their cases' copies what these have just done for the cases."""
    latest = {event.case_id: event for event in appended}
    copies = list(rows_in(connection, _COPIES.order_by(events.c.case_id), cases.c.id, latest))
    stored = read_choices(connection, (row.number for row in copies))
    return [
        replace(event, case_id=row.case_id, **{"kind": "copy", "copy_of": row.copy_of} if event.choices else {})
        for row in copies
        if not same_answers((event := latest[row.original]).choices, stored[row.number])
    ]
