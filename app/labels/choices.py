"""Cases' answers as the log holds them. Each event lists all the answers that its case has from then on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, ScalarSelect, Text, cast, func, select

from app.database.batches import batches, rows_in
from app.database.tables import cases, choices, events

IS_LABEL = events.c.kind.in_(["label", "correction"])
"""Selects the events whose answers the model learns, or is scored on."""

IS_DECISION = events.c.kind.in_(["label", "correction", "copy"])
"""Selects the events after which their case has an answer."""

IS_CURRENT_COPY = events.c.copy_of.is_not(None) & events.c.replaced_by.is_(None)
"""Selects the latest events of the cases that follow another one of their wave."""

_latest = events.alias()
COPY_OF = select(_latest.c.copy_of).where(_latest.c.number == cases.c.last_event).correlate(cases).scalar_subquery()
"""For a row of `cases`: the public id of the case that it follows, or null."""

IS_COPY = COPY_OF.is_not(None)

HAS_LABEL = cases.c.status.not_in(["withdrawn", "erased"])
"""Selects the cases that have an answer. With `status = 'labelled'`, SQLite might prefer that index to others."""

STANDS = (choices.c.event == events.c.number) & choices.c.is_given & ~events.c.withdrawn
"""Selects the choices that somebody made and that were not withdrawn, whether or not they were corrected since."""

_IN_ORDER = select(choices).order_by(*choices.primary_key)


class Choice(NamedTuple):
    """A case's answer to one question."""

    class_ids: tuple[int, ...]  # In the order in which they were chosen. Empty for the answer "none".
    newest_class: int = 0  # For the kind `many`: it says nothing about the classes that came after this one.
    is_given: bool = True  # False if its event only carried it over from an earlier one.


Choices = Mapping[int, Choice]
"""By question."""


def read_choices(connection: Connection, event_numbers: Iterable[int]) -> defaultdict[int, dict[int, Choice]]:
    """By event."""
    found: defaultdict[int, dict[int, Choice]] = defaultdict(dict)
    for row in rows_in(connection, _IN_ORDER, choices.c.event, event_numbers):
        earlier = found[row.event][row.question_id].class_ids if row.place else ()
        class_ids = (*earlier, row.class_id) if row.class_id else ()
        found[row.event][row.question_id] = Choice(class_ids, row.newest_class, row.is_given)
    return found


def choices_after(connection: Connection, event: int) -> dict[int, Choice]:
    """The answers that one event left its case with. Empty if there is no such event."""
    return read_choices(connection, [event])[event]


def as_choices(pairs: Iterable[tuple[int, Iterable[int]]] | None) -> dict[int, Choice]:
    """From pairs of a question and its classes, which is how suggestions and opinions are stored."""
    return {question_id: Choice(tuple(class_ids)) for question_id, class_ids in pairs or ()}


def write_choices(connection: Connection, by_event: Mapping[int, Choices]) -> None:
    rows = [
        {"event": event, "question_id": question_id, "place": place, "class_id": class_id}
        | {"newest_class": choice.newest_class, "is_given": choice.is_given}
        for event, own in by_event.items()
        for question_id, choice in own.items()
        for place, class_id in enumerate(choice.class_ids or [None])
    ]
    for batch in batches(rows):
        connection.execute(choices.insert(), batch)


def chosen_classes(question_id: int) -> ScalarSelect[str]:
    """For a row of `events`: its answer to the question, as `choice_in` reads it, or null without one."""
    listed = func.aggregate_strings(cast(func.coalesce(choices.c.class_id, 0), Text), ",")
    own = (choices.c.event == events.c.number) & (choices.c.question_id == question_id)
    answer = listed.concat("/").concat(cast(func.max(choices.c.newest_class), Text))
    return select(answer).where(own).correlate(events).scalar_subquery()


def ids_as_text(class_ids: Iterable[int]) -> str:
    return ",".join(map(str, class_ids)) or "0"


def choice_in(text: str) -> Choice:
    """
    >>> choice_in(ids_as_text([3, 7]))[:2], choice_in(ids_as_text([]) + "/9")[:2]
    (((3, 7), 0), ((), 9))
    """
    ids, _, newest_class = text.partition("/")
    return Choice(tuple(int(id) for id in ids.split(",") if id != "0"), int(newest_class or 0))
