"""The event log, which is the trainer's queue.

Events are numbered under the lock on its head, so a reader that has seen number n has seen all before it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from app.database.batches import batches
from app.database.tables import cases, choices, doubts, events, log_head, now
from app.labels.choices import Choices, write_choices
from app.labels.opinions import end_reviews
from app.labels.revocation import revoke_encoders
from app.labels.tallies import tallying

Kind = Literal["label", "correction", "copy", "withdrawal", "flush"]

Suggestions = Sequence[tuple[int, Sequence[int]]]
"""Pairs of a question and the classes that the model chose for it."""

_HEAD = select(log_head.c.last_event)


@dataclass(frozen=True)
class Event:
    kind: Kind
    case_id: int | None = None
    choices: Choices = field(default_factory=dict)  # All the case's answers from here on.
    officer: str | None = None
    suggested: str | None = None
    blind: bool = False
    import_id: int | None = None
    created_at: datetime | None = None  # Now, unless it restores or imports an earlier label.
    taken_back: Sequence[int] | None = None
    suggestions: Suggestions | None = None
    model_version: int | None = None
    copy_of: str | None = None


def head(connection: Connection) -> int:
    """The number of the last event."""
    return int(connection.execute(_HEAD).scalar_one())


def append(connection: Connection, new: Sequence[Event]) -> None:
    """Add events in a writing transaction, and bring their cases up to date."""
    first, written = head(connection) + 1, now()
    for batch in batches(list(enumerate(new, first))):
        rows = [vars(each) | {"number": number, "created_at": each.created_at or written} for number, each in batch]
        with tallying(connection, cases.c.id.in_({event.case_id for _, event in batch if event.case_id})):
            connection.execute(
                events.insert(), [{name: row[name] for name in row.keys() - {"choices"}} for row in rows]
            )
            write_choices(connection, {number: event.choices for number, event in batch})
            # A new case's id is the number of its first event, which its row already names.
            if later := [(number, event) for number, event in batch if event.case_id not in {None, number}]:
                _supersede(connection, later)
    connection.execute(log_head.update(), {"last_event": first + len(new) - 1})


def emptied_cases(new: Iterable[Event]) -> list[int]:
    """The cases that these events leave without any answer."""
    return [event.case_id for event in new if event.case_id and not event.choices]


def _supersede(connection: Connection, later: Sequence[tuple[int, Event]]) -> None:
    changes = [
        {"case": event.case_id, "event": number, "outcome": "labelled" if event.choices else "withdrawn"}
        for number, event in later
    ]
    connection.execute(
        events.update()
        .where(
            events.c.case_id == bindparam("case"), events.c.number < bindparam("event"), events.c.replaced_by.is_(None)
        )
        .values(replaced_by=bindparam("event")),
        changes,
    )
    connection.execute(
        cases.update()
        .where(cases.c.id == bindparam("case"))
        .values(last_event=bindparam("event"), status=bindparam("outcome")),
        changes,
    )
    carried_over = select(choices.c.question_id).where(choices.c.event == bindparam("event"), ~choices.c.is_given)
    outdated = (doubts.c.case_id == bindparam("case")) & doubts.c.question_id.not_in(carried_over)
    connection.execute(doubts.delete().where(outdated), changes)
    if emptied := emptied_cases(event for _, event in later):
        end_reviews(connection, emptied)
        revoke_encoders(connection, emptied)
