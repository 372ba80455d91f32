"""What officers write down about their decisions. A note belongs to an event, and goes with it in an erasure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, select

from app.database.batches import batches, rows_in
from app.database.search import contains
from app.database.tables import cases, events, notes, now
from app.labels.rules import check_length

MAX_NOTE_LENGTH = 2000


class Note(BaseModel):
    text: str
    officer: str | None
    written_at: datetime


def check_note(note: str | None) -> None:
    check_length("note", note or "", MAX_NOTE_LENGTH)


def tidied(note: str | None) -> str | None:
    return (note or "").strip() or None


def add_notes(connection: Connection, new: Sequence[tuple[int, str | None, str]]) -> set[int]:
    """Each is an event, an officer and a text. Repeats are passed over. Returns the events that got a note."""
    stored = read_notes(connection, {event for event, _, _ in new})
    rows = {
        (event, text): {"event": event, "officer": officer, "text": text}
        for event, officer, text in new
        if all(note.text != text for note in stored[event])
    }
    for batch in batches(list(rows.values())):
        connection.execute(notes.insert().values(created_at=now()), batch)
    return {event for event, _ in rows}


def read_notes(connection: Connection, event_numbers: Iterable[int]) -> defaultdict[int, list[Note]]:
    """By event, the oldest first."""
    found: defaultdict[int, list[Note]] = defaultdict(list)
    for row in rows_in(connection, select(notes).order_by(notes.c.id), notes.c.event, event_numbers):
        found[row.event].append(Note(text=row.text, officer=row.officer, written_at=row.created_at))
    return found


def newest_notes(connection: Connection, case_ids: Iterable[int]) -> dict[int, str]:
    """By case, of the decisions that were not withdrawn."""
    standing = select(events.c.case_id, notes.c.text).join_from(notes, events).where(~events.c.withdrawn)
    return dict(rows_in(connection, standing.order_by(notes.c.id), events.c.case_id, case_ids))


def move_notes(connection: Connection, event_numbers: Sequence[int]) -> None:
    """From these events to their cases' latest ones."""
    latest = select(cases.c.last_event).join_from(events, cases).where(events.c.number == notes.c.event)
    connection.execute(notes.update().where(notes.c.event.in_(event_numbers)).values(event=latest.scalar_subquery()))


def notes_contain(needle: str) -> ColumnElement[bool]:
    """Selects cases."""
    found = select(events.c.case_id).join_from(notes, events).where(contains(notes.c.text, needle))
    return cases.c.id.in_(found.correlate(None))
