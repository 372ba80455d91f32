"""Putting a new form in the place of the stored one, without losing any answer, and writing the stored one out."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, exists, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import choices, questions
from app.errors import Conflict, Faults
from app.labels.choices import STANDS
from app.labels.form import Form, Question, admit_fixed_classes
from app.labels.form_schema import FormSpec, QuestionSpec, repeated_key
from app.labels.tallies import count_labelled
from app.settings import LabelRules
from app.wording.message import translatable


def written_out(form: Form) -> dict[str, Any]:
    """As `FormSpec` reads it, without the fields that say nothing."""
    return {"questions": [_written_out(form, question) for question in form.questions]}


def replace_form(connection: Connection, caller: Caller, spec: FormSpec, rules: LabelRules) -> Form:
    """In a writing transaction. Applying the same form again changes nothing."""
    before, wanted = Form(connection), spec.checked(rules).questions
    kept = _kept(connection, before, wanted)
    connection.execute(questions.update().values(place=None))
    for place, (question, old) in enumerate(zip(wanted, kept, strict=True)):
        _store(connection, place, question, old)
    _store_lists(connection, wanted, rules)
    admit_fixed_classes(connection, rules)
    _store_conditions(connection, wanted, rules)
    after = Form(connection)
    if written_out(after) != written_out(before):
        keys = ", ".join(question.key for question in after.questions)
        audit.record(connection, caller.name, translatable("changed the form"), keys)
    return after


def has_answers(connection: Connection, question: Question) -> bool:
    """Also one that was corrected or taken back, which its case's history still shows. Withdrawn ones do not count."""
    given = select(exists().where(choices.c.question_id == question.id, STANDS))
    return bool(count_labelled(connection, question_id=question.id) or connection.scalar(given))


def _kept(connection: Connection, form: Form, wanted: Sequence[QuestionSpec]) -> list[Question | None]:
    """For each question of the new form, the stored one that it goes on from."""
    answered, faults = [each for each in form.questions if has_answers(connection, each)], Faults()
    matches: list[Question | None] = []
    for question in wanted:
        found = [each for each in dict.fromkeys(map(form.find, reversed(question.keys))) if each]
        if len(found) > 1 or (found and found[0] in matches):
            raise repeated_key(question.key)
        matches.append(found[0] if found else None)
    for old in answered:
        with faults.at():
            _check_kept(old, matches, wanted)
    faults.refuse()
    return [old if old and old.kind == new.kind else None for old, new in zip(matches, wanted, strict=True)]


def _check_kept(old: Question, matches: list[Question | None], wanted: Sequence[QuestionSpec]) -> None:
    if old.is_first and matches[0] is not old:
        raise Conflict(
            "first_fixed",
            "The first question, {key!r}, has answers, so it stays first. Keep it or rename it. A form about something "
            "else needs a new data folder.",
            hint='"was": "{key}" on the first question renames it.',
            key=old.key,
        )
    if old not in matches:
        raise Conflict(
            "question_has_answers",
            "The question {key!r} has answers, so it cannot be removed. Keep it, rename it or retire it.",
            hint='"was": "{key}" on a question renames it, and "retired": true retires it.',
            key=old.key,
        )
    if old.kind != wanted[matches.index(old)].kind:
        raise Conflict(
            "kind_fixed",
            "The question {key!r} has answers, so it keeps its kind. Add a new question instead.",
            key=old.key,
        )


def _store(connection: Connection, place: int, question: QuestionSpec, old: Question | None) -> None:
    """Without its classes and conditions, which can be stored only once all questions have their ids."""
    former = [*old.aliases, old.key] if old else []
    row = {
        "place": place,
        "key": question.key,
        "aliases": [key for key in dict.fromkeys([*former, *question.keys]) if key != question.key],
        "kind": question.kind,
        "title": (question.title or "").strip() or None,
        "retired": question.retired,
        "listed": [],
        "conditions": [],
    }
    connection.execute((questions.update().where(questions.c.id == old.id) if old else questions.insert()).values(row))


def _store_lists(connection: Connection, wanted: Sequence[QuestionSpec], rules: LabelRules) -> None:
    for stored, question in zip(Form(connection).questions, wanted, strict=True):
        listed = [
            (stored.classes.admit(connection, "classes", each.name, rules), (each.description or "").strip() or None)
            for each in question.classes or ()
        ]
        connection.execute(questions.update().where(questions.c.id == stored.id).values(listed=listed))


def _store_conditions(connection: Connection, wanted: Sequence[QuestionSpec], rules: LabelRules) -> None:
    form = Form(connection)
    for place, (stored, question) in enumerate(zip(form.questions, wanted, strict=True)):
        conditions = []
        for key, names in (question.when or {}).items():
            earlier, field = form.get(key), f"questions.{place}.when.{key}"
            conditions.append((earlier.id, [earlier.admit(connection, field, name, rules) for name in names]))
        connection.execute(questions.update().where(questions.c.id == stored.id).values(conditions=conditions))


def _written_out(form: Form, question: Question) -> dict[str, Any]:
    listed = [(question.classes.name(id), description) for id, description in question.listed.items()]
    fields = {
        "key": question.key,
        "kind": question.kind,
        "title": question.title,
        "classes": [
            {"name": name, "description": description} if description else name for name, description in listed
        ],
        "when": form.conditions(question),
        "retired": question.retired,
    }
    return {name: value for name, value in fields.items() if value}
