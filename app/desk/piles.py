"""What an officer works through: the inbox, the cases that lack one answer, or those that await a second opinion."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Table, exists, false, func, select

from app.database.tables import cases, choices, reports, texts
from app.labels.choices import HAS_LABEL, IS_COPY
from app.labels.form import Form, Question
from app.labels.opinions import IS_COVERED
from app.labels.reports import WAITING
from app.labels.reviews import awaits_opinion_of


@dataclass(frozen=True, eq=False)
class Pile:
    kind: Literal["inbox", "gaps", "reviews"]
    table: Table  # `reports` or `cases`. Both have the columns of a claim.
    waiting: ColumnElement[bool]  # Selects the rows that are in the pile.
    rows: Select[Any]  # The table's rows, each with its `text`, `received_at` and its case's latest `event`.
    question_id: int | None = None  # For gaps: the only question that is asked.

    def asked(self, form: Form) -> list[Question]:
        return [each for each in form.questions if self.question_id in {None, each.id} and not each.retired]


INBOX = Pile(
    "inbox",
    reports,
    WAITING,
    select(reports, texts.c.text, func.coalesce(cases.c.last_event, 0).label("event"))
    .join_from(reports, texts)
    .outerjoin(cases, cases.c.id == reports.c.case_id),
)

_CASES = select(
    cases, texts.c.text, cases.c.last_event.label("event"), cases.c.occurred_at.label("received_at")
).join_from(cases, texts)


def cases_lacking(form: Form, question_id: int) -> Pile:
    """Those whose answers make the question apply. There are none if it was retired or removed meanwhile.

    A copy gets the answer with the case that it follows.
    """
    question = form.by_id.get(question_id)
    if question is None or question.retired:
        return Pile("gaps", cases, false(), _CASES, question_id)
    waiting = HAS_LABEL & ~IS_COPY & ~IS_COVERED & ~_has_choice(question_id)
    for earlier, wanted in question.when.items():
        merged = form.by_id[earlier].classes.with_merged(wanted)
        waiting &= _has_choice(earlier, choices.c.class_id.in_(merged))
    return Pile("gaps", cases, waiting, _CASES, question_id)


def cases_to_review(officer: str | None) -> Pile:
    return Pile("reviews", cases, awaits_opinion_of(officer), _CASES)


def _has_choice(question_id: int, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    own = choices.c.event == cases.c.last_event, choices.c.question_id == question_id
    return exists().where(*own, *conditions).correlate(cases)
