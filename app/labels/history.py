"""Reading cases and what was decided about them. Cases are in the order of their latest events."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from app.database.batches import rows_in
from app.database.distinct import distinct_values
from app.database.search import contains, equals
from app.database.tables import automatic_decisions, cases, choices, events, reports, texts
from app.errors import NotFound
from app.labels.choices import HAS_LABEL, IS_LABEL, STANDS, Choices, read_choices
from app.labels.form import Answer, Form, Question
from app.labels.queries import Paging
from app.labels.schemas import MAX_NUMBER, Split, Text
from app.labels.tallies import ANY, count_labelled
from app.labels.weights import APPEAL
from app.text import fold

MOST_CHOICES = 1000
_PAGE = 1000


class Case(BaseModel):
    id: str
    event: int = Field(description="The number of its latest event.")
    status: Literal["labelled", "withdrawn", "erased"]
    text: str | None
    label: str | None
    officer: str | None
    suggested: str | None
    split: Split | None
    period: str | None
    occurred_at: datetime | None
    decided_at: datetime
    legal_hold: bool
    answers: dict[str, Answer] = Field({}, description="Only with a form. An unanswered question is left out.")
    review_weight: float | None = Field(None, description="Only for an audit (1 / its chance) or an appeal (0).")
    automatic_label: str | None = Field(None, description="Only for an appeal: the decision that was appealed.")


class CaseEvent(BaseModel):
    event: int
    kind: str
    label: str | None
    officer: str | None
    decided_at: datetime
    answers: dict[str, Answer] = Field({}, description="Only with a form: all that the case had afterwards.")
    given: list[str] = Field([], description="Only with a form: the questions that it answered or took back.")


class CaseHistory(Case):
    history: list[CaseEvent]


class Filters(BaseModel):
    q: Text | None = Field(None, description="Part of the text, or a whole id, in any letter case.")
    question: Text | None = Field(None, description="`label` means it. Without `after`, only cases that answer it.")
    label: Text | None = None
    officer: Text | None = Field(None, description="Someone who gave the case a label, the current one or another.")
    period: Text | None = None
    split: Split | None = None


class Search(Filters, Paging):
    """With `q`, withdrawn cases are found too."""

    after: int | None = Field(
        None, ge=0, le=MAX_NUMBER, description="Only cases changed after this event, withdrawn and erased ones too."
    )
    order: Literal["oldest", "newest"] = "oldest"


class CaseList(BaseModel):
    items: list[Case]
    total: int = Field(description="Cases that match, on all pages.")
    after: int = Field(description="Pass this as `after` to go on from here.")


_DECISION = *events.c["officer", "suggested", "suggestions"], events.c.created_at.label("decided_at")
_CASES = (
    select(
        cases.c.id.label("number"),
        cases.c.public_id.label("id"),
        cases.c.last_event.label("event"),
        *cases.c["status", "split", "period", "occurred_at", "legal_hold", "weight"],
        texts.c.text,
        *_DECISION,
    )
    .join_from(cases, events, events.c.number == cases.c.last_event)
    .outerjoin(texts, texts.c.id == cases.c.text_id)
)
_OFFICERS = distinct_values(events.c.officer, IS_LABEL)


def search_cases(connection: Connection, search: Search) -> CaseList:
    form = Form(connection)
    # Whoever follows the changes must also hear of a case that has lost its answer, as an erased one has.
    follows_all = search.after is not None and not search.label
    selection = _Selection(form, search.model_copy(update={"question": None}) if follows_all else search)
    if search.after is not None:
        listed = selection.event > search.after
    else:
        listed = texts.c.text.is_not(None) if search.q else _has_label(search)
    matching = selection.query.where(listed)
    order = selection.event.desc() if search.order == "newest" else selection.event.asc()
    if search.q or search.officer or search.after is not None:
        total = connection.execute(matching.with_only_columns(func.count())).scalar_one()
    else:
        total = count_labelled(connection, selection.question_id, selection.class_id, **selection.having)
    page = matching.order_by(order).limit(search.limit).offset(search.offset)
    items = _as_cases(connection, form, form.get(search.question), connection.execute(page).all() if total else [])
    return CaseList(items=items, total=total, after=max((item.event for item in items), default=search.after or 0))


def labelled_cases(connection: Connection, filters: Filters | None = None) -> Iterator[Case]:
    """`label` is always the first question's."""
    form, filters = Form(connection), filters or Filters()
    selection = _Selection(form, filters)
    rows = connection.execute(selection.query.where(_has_label(filters)).order_by(selection.event))
    return (case for page in rows.partitions(_PAGE) for case in _as_cases(connection, form, form.first, page))


def find_case(connection: Connection, public_id: str) -> Row[Any]:
    row = connection.execute(select(cases).where(cases.c.public_id == public_id)).first()
    if row is None:
        raise NotFound("unknown_case", "No case has the id {id!r}.", hint="GET /labels lists them.", id=public_id)
    return row


def choices_of(connection: Connection, form: Form, public_id: str | None) -> Choices:
    """The case's answers, after merges. Empty if there is no such case."""
    event = connection.scalar(select(cases.c.last_event).where(cases.c.public_id == public_id)) or 0
    return form.merged(read_choices(connection, [event])[event])


def case_history(connection: Connection, public_id: str, key: str | None = None) -> CaseHistory:
    """Each `label` is that of the question with this key, or of the first."""
    form, case_id = Form(connection), find_case(connection, public_id).id
    question = form.get(key)
    rows = connection.execute(select(events).where(events.c.case_id == case_id).order_by(events.c.number)).all()
    stored = read_choices(connection, (row.number for row in rows))
    history = [_as_event(form, question, row, stored[row.number]) for row in rows]
    [case] = _as_cases(connection, form, question, connection.execute(_CASES.where(cases.c.id == case_id)).all())
    return CaseHistory(**case.model_dump(exclude_unset=True), history=history)


def list_officers(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(_OFFICERS).limit(MOST_CHOICES)), key=fold)


def list_periods(connection: Connection) -> list[str]:
    """The newest first."""
    period = distinct_values(cases.c.period).c.value
    newest = select(func.max(cases.c.occurred_at)).where(cases.c.period == period).scalar_subquery()
    return list(connection.scalars(select(period).order_by(newest.desc()).limit(MOST_CHOICES)))


def _as_cases(connection: Connection, form: Form, question: Question, rows: Sequence[Any]) -> list[Case]:
    """Who decided, when and on what suggestion is told of the answer to this question, even if others came since."""
    stored, found = read_choices(connection, (row.event for row in rows)), []
    carried = (row.number for row in rows if (own := stored[row.event].get(question.id)) and not own.is_given)
    giving = select(events.c.case_id, *_DECISION).where(STANDS, choices.c.question_id == question.id)
    earlier = {
        row.case_id: row for row in rows_in(connection, giving.order_by(events.c.number), events.c.case_id, carried)
    }
    appealed = select(reports.c.case_id, automatic_decisions.c.class_id).join_from(reports, automatic_decisions)
    automatic = dict(
        rows_in(connection, appealed, reports.c.case_id, (row.number for row in rows if row.weight == APPEAL))
    )
    for row in rows:
        decision = earlier.get(row.number, row)
        case = Case(**{**row._mapping, **decision._mapping}, label=question.label(stored[row.event]))
        if not question.is_first:
            suggested = dict(decision.suggestions or ()).get(question.id)
            case.suggested = question.classes.name(suggested[0]) if suggested else None
        if not form.is_plain:
            case.answers = form.answers(stored[row.event])
        if row.weight is not None:
            case.review_weight = row.weight
        if automatic.get(row.number) in form.first.classes.current:
            case.automatic_label = form.first.classes.name(automatic[row.number])
        found.append(case)
    return found


def _as_event(form: Form, question: Question, row: Row[Any], after: Choices) -> CaseEvent:
    label = question.label(after, as_given=True)
    event = CaseEvent(event=row.number, kind=row.kind, label=label, officer=row.officer, decided_at=row.created_at)
    if not form.is_plain:
        applying = {each.id for each in form.questions if each.applies(form.merged(after))}
        given = applying.intersection(row.taken_back or ()) | {id for id, choice in after.items() if choice.is_given}
        event.answers = form.answers(after, as_given=True)
        event.given = [each.key for each in form.questions if each.id in given]
    return event


def _has_label(filters: Filters) -> ColumnElement[bool]:
    """Both forms mean the same. SQLite could take the index of `status` where a narrower one serves the filter."""
    narrower = filters.label or filters.period or filters.officer or filters.question
    return HAS_LABEL if narrower else cases.c.status == "labelled"


class _Selection:
    """The cases that pass the filters: as a query, and as far as they can say it in the tallies' terms."""

    def __init__(self, form: Form, filters: Filters) -> None:
        self.having = {name: value for name in ("period", "split") if (value := getattr(filters, name))}
        self.query = _CASES.where(*(cases.c[name] == value for name, value in self.having.items()))
        self.event, self.question_id, self.class_id = cases.c.last_event, ANY, ANY
        if filters.question or filters.label:
            self._answering(form.get(filters.question), filters.label)
        if filters.q:
            self.query = self.query.where(contains(texts.c.text, filters.q) | equals(cases.c.public_id, filters.q))
        if filters.officer:
            spellings = select(_OFFICERS).where(equals(_OFFICERS.c.value, filters.officer))
            given = select(events.c.case_id).where(IS_LABEL, events.c.officer.in_(spellings)).correlate(None)
            self.query = self.query.where(cases.c.id.in_(given))

    def _answering(self, question: Question, label: str | None) -> None:
        """Ordered by the choices' own column, the database reads a page from their index."""
        self.question_id, self.event = question.id, choices.c.event
        chosen = (choices.c.question_id == question.id) & (choices.c.place == 0)
        if label:
            self.class_id = question.classes.find(label) or -1
            same = [id for id, current in question.classes.current.items() if current == self.class_id]
            other = choices.alias()  # One answer may hold two classes that were merged since.
            twice = (other.c.event == choices.c.event) & (other.c.place < choices.c.place) & other.c.class_id.in_(same)
            chosen = choices.c.class_id.in_(same) & ~exists().where(twice)
        self.query = self.query.join(choices, choices.c.event == cases.c.last_event).where(chosen)
