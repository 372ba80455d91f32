"""Listing, renaming and merging the classes of a question."""

import pydantic
from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import cases, choices, class_names, classes, doubts
from app.errors import Conflict
from app.labels.conflicts import reconsider_conflicts
from app.labels.form import Form, Question
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.rules import check_name
from app.labels.tallies import count_by_class, tallying
from app.settings import LabelRules
from app.wording.message import Field, translatable


class ClassSummary(pydantic.BaseModel):
    name: str
    spellings: list[str] = pydantic.Field(description="Every name that means this class, in folded form.")
    cases: int


class ClassList(pydantic.BaseModel):
    items: list[ClassSummary]


def summarise_classes(connection: Connection, rules: LabelRules, key: str | None = None) -> ClassList:
    question = Form(connection).get(key)
    known, counts = question.classes, count_by_class(connection, question.id)
    listed = known.with_labels(connection) | set(question.allowed(rules))

    def summary(class_id: int) -> ClassSummary:
        spellings = sorted(spelling for spelling, owner in known.spellings.items() if owner == class_id)
        return ClassSummary(name=known.names[class_id], spellings=spellings, cases=counts[class_id])

    return ClassList(items=[summary(class_id) for class_id in known.names if class_id in listed])


def rename_class(
    connection: Connection, caller: Caller, name: str, to: str, rules: LabelRules, key: str | None = None
) -> None:
    """The old name stays as an alias."""
    check_name("to", to, rules)
    question = Form(connection).get(key)
    known = question.classes
    class_id, owner = known.get("name", name), known.find(to)
    if owner and owner != class_id:
        raise Conflict(
            "name_taken",
            "{field} {name!r} already means the class {other!r}. Merge the two, or pick another name.",
            field=Field("to"),
            name=to,
            other=known.name(owner),
        )
    known.add_spelling(connection, class_id, to)
    connection.execute(classes.update().where(classes.c.id == class_id).values(name=to.strip()))
    audit.record(connection, caller.name, translatable("renamed class"), _change(question, class_id, to.strip()))


def merge_classes(connection: Connection, caller: Caller, name: str, into: str, key: str | None = None) -> None:
    """The model is rebuilt. The log keeps the class that each label named."""
    question = Form(connection).get(key)
    known = question.classes
    source, target = known.get("name", name), known.get("into", into)
    if source == target:
        raise Conflict("same_class", "{name!r} and {other!r} are already the same class.", name=name, other=into)
    moved = known.with_merged([source])
    with tallying(connection, cases.c.last_event.in_(select(choices.c.event).where(choices.c.class_id.in_(moved)))):
        connection.execute(classes.update().where(classes.c.id.in_(moved)).values(merged_into=target))
    connection.execute(class_names.update().where(class_names.c.class_id == source).values(class_id=target))
    reconsider_conflicts(connection)
    connection.execute(doubts.delete().filter_by(question_id=question.id, confirmed_at=None))
    audit.record(connection, caller.name, translatable("merged class"), _change(question, source, known.name(target)))
    request_rebuild(connection, Reason.MERGE)


def _change(question: Question, class_id: int, to: str) -> str:
    return ("" if question.is_first else f"{question.key}: ") + f"{question.classes.name(class_id)} → {to}"
