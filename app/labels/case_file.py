"""All that is stored about one case."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from app.database.tables import doubts, events
from app.labels.choices import Choices, as_choices, read_choices
from app.labels.form import Answer, Form, Question
from app.labels.history import Case, find_case, read_case
from app.labels.notes import Note, read_notes
from app.labels.opinions import Opinion, Origin, read_opinions, read_review
from app.labels.waves import count_copies


class CaseEvent(BaseModel):
    """The fields from `suggested` on are there only if it has them."""

    event: int
    kind: str
    label: str | None
    officer: str | None
    decided_at: datetime
    answers: dict[str, Answer] = Field({}, description="Only with a form: all that the case had afterwards.")
    given: list[str] = Field([], description="Only with a form: the questions that it answered or took back.")
    suggested: str | None = None
    suggestions: dict[str, Answer] = Field({}, description="The desk's, with a form.")
    model_version: int | None = Field(None, description="The version that made the suggestion.")
    blind: bool = Field(False, description="The suggestion was held back.")
    import_id: int | None = None
    copy_of: str | None = None
    notes: list[Note] = []


class CaseOpinion(BaseModel):
    officer: str | None
    label: str | None
    answers: dict[str, Answer] = Field({}, description="Only with a form.")
    note: str | None
    given_at: datetime
    origin: Origin
    withdrawn: bool


class ReviewDetails(BaseModel):
    origin: Origin
    asked_at: datetime
    asked_by: str | None
    settled_at: datetime | None
    settled_by: str | None


class Confirmation(BaseModel):
    question: str
    officer: str | None
    confirmed_at: datetime


class CaseHistory(Case):
    """The fields after `history` are there only if it has them."""

    history: list[CaseEvent]
    opinions: list[CaseOpinion] = Field([], description="With the first officer's, once there is a second.")
    review_details: ReviewDetails | None = None
    confirmations: list[Confirmation] = Field([], description="Of answers that were checked, and still stand.")
    copies: int = Field(0, description="Cases that were decided in a wave with this one, and follow its corrections.")


def case_history(connection: Connection, public_id: str, key: str | None = None) -> CaseHistory:
    """Each `label` is that of the question with this key, or of the first."""
    form, case_id = Form(connection), find_case(connection, public_id).id
    question, review = form.get(key), read_review(connection, case_id)
    rows = connection.execute(select(events).where(events.c.case_id == case_id).order_by(events.c.number)).all()
    numbers = [row.number for row in rows]
    stored, notes = read_choices(connection, numbers), read_notes(connection, numbers)
    return CaseHistory(
        **read_case(connection, form, case_id, question).model_dump(exclude_unset=True),
        history=[_as_event(form, question, row, stored[row.number], notes[row.number]) for row in rows],
        **_present(
            opinions=[_as_opinion(form, question, each) for each in read_opinions(connection, [case_id])[case_id]],
            review_details=review and ReviewDetails(**review._asdict()),
            confirmations=_confirmations(connection, form, case_id),
            copies=count_copies(connection, numbers[-1]),
        ),
    )


def _present(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _as_event(form: Form, question: Question, row: Row[Any], after: Choices, notes: list[Note]) -> CaseEvent:
    suggestions = as_choices(row.suggestions)
    event = CaseEvent(
        event=row.number,
        kind=row.kind,
        label=question.label(after, as_given=True),
        officer=row.officer,
        decided_at=row.created_at,
        **_present(
            suggested=row.suggested if question.is_first else question.label(suggestions, as_given=True),
            suggestions=form.answers(suggestions, as_given=True),
            model_version=row.model_version,
            blind=row.blind,
            import_id=row.import_id,
            copy_of=row.copy_of,
            notes=notes,
        ),
    )
    if not form.is_plain:
        applying = {each.id for each in form.questions if each.applies(form.merged(after))}
        given = applying.intersection(row.taken_back or ()) | {id for id, choice in after.items() if choice.is_given}
        event.answers = form.answers(after, as_given=True)
        event.given = [each.key for each in form.questions if each.id in given]
    return event


def _as_opinion(form: Form, question: Question, opinion: Opinion) -> CaseOpinion:
    label = question.label(opinion.choices, as_given=True)
    shown = CaseOpinion(**opinion._asdict(), label=label, given_at=opinion.created_at)
    if not form.is_plain:
        shown.answers = form.answers(opinion.choices, as_given=True)
    return shown


def _confirmations(connection: Connection, form: Form, case_id: int) -> list[Confirmation]:
    confirmed = select(doubts).where(doubts.c.case_id == case_id, doubts.c.confirmed_at.is_not(None))
    return [
        Confirmation(question=form.by_id[row.question_id].key, officer=row.confirmed_by, confirmed_at=row.confirmed_at)
        for row in connection.execute(confirmed.order_by(doubts.c.question_id))
        if row.question_id in form.by_id
    ]
