"""Finding cases. Unless the doubtful ones are asked for, they are in the order of their latest events."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from app.database.batches import rows_in
from app.database.distinct import distinct_values
from app.database.search import contains, equals
from app.database.tables import automatic_decisions, cases, choices, doubts, events, opinions, reports, reviews, texts
from app.errors import Conflict, Invalid, NotFound
from app.labels.choices import (
    HAS_LABEL,
    IS_CURRENT_COPY,
    IS_DECISION,
    STANDS,
    Choices,
    choice_in,
    choices_after,
    read_choices,
)
from app.labels.form import Answer, Form, Question
from app.labels.notes import newest_notes, notes_contain
from app.labels.opinions import ReviewState, read_reviews
from app.labels.particulars import PARTICULARS, particulars_contain
from app.labels.queries import Paging
from app.labels.reports import already_erased
from app.labels.schemas import MAX_NUMBER, Split, Text
from app.labels.tallies import ANY, count_labelled
from app.labels.weights import APPEAL
from app.text import fold
from app.wording import message

MOST_CHOICES = 1000  # Entries in a list to choose from, such as the officers or the periods.
_PAGE = 1000
_ONLY_IF_PRESENT = {*PARTICULARS, "note", "model_version", "copy_of", "review", "original_waits"}


class Doubt(BaseModel):
    """What a model that has not learned the case makes of it."""

    probability: float = Field(description="Of the case's answer.")
    answer: Answer = Field(description="The model's own.")


class Case(BaseModel):
    """The fields from `link` on are there only if it has them."""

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
    link: str | None = None
    context: str | None = None
    details: dict[str, str] | None = None
    urgent: bool = False
    note: str | None = Field(None, description="The newest.")
    model_version: int | None = Field(None, description="The version that made the suggestion.")
    copy_of: str | None = Field(None, description="The case of its wave that is learned in its place.")
    review: ReviewState | None = Field(None, description="How its latest second opinion stands.")
    original_waits: bool = Field(False, description="The case of which it is a copy waits for a second opinion.")
    doubt: Doubt | None = Field(None, description="Only with order=doubtful.")


class Filters(BaseModel):
    q: Text | None = Field(None, description="A whole id, or part of the text, link, context, details or a note.")
    question: Text | None = Field(None, description="`label` means it. Without `after`, only cases that answer it.")
    label: Text | None = None
    officer: Text | None = Field(None, description="Someone who gave the case a label, the current one or another.")
    period: Text | None = None
    split: Split | None = None
    review: ReviewState | None = None
    import_id: int | None = Field(None, ge=1, le=MAX_NUMBER, description="An import that gave the case a label.")


class Search(Filters, Paging):
    """With `q`, withdrawn cases are found too."""

    after: int | None = Field(
        None, ge=0, le=MAX_NUMBER, description="Only cases changed after this event, withdrawn and erased ones too."
    )
    order: Literal["oldest", "newest", "doubtful"] = Field(
        "oldest", description="`doubtful` lists the least likely labels first, without confirmed and unjudged ones."
    )


class CaseList(BaseModel):
    items: list[Case]
    total: int = Field(description="Cases that match, on all pages.")
    after: int = Field(description="Pass this as `after` to go on from here.")
    unjudged: int = Field(0, description="Only with order=doubtful: labels that the search has not reached yet.")


_DECISION = *events.c["officer", "suggested", "suggestions", "model_version"], events.c.created_at.label("decided_at")
_CASES = (
    select(
        cases.c.id.label("number"),
        cases.c.public_id.label("id"),
        cases.c.last_event.label("event"),
        *cases.c["status", "split", "period", "occurred_at", "legal_hold", "weight", *PARTICULARS],
        texts.c.text,
        events.c.copy_of,
        *_DECISION,
    )
    .join_from(cases, events, events.c.number == cases.c.last_event)
    .outerjoin(texts, texts.c.id == cases.c.text_id)
)
_OFFICERS = distinct_values(events.c.officer, IS_DECISION)


def search_cases(connection: Connection, search: Search) -> CaseList:
    form = Form(connection)
    if search.order == "doubtful":
        return _most_doubtful(connection, form, search)
    # Whoever follows the changes must also hear of a case that has lost its answer, as an erased one has.
    follows_all = search.after is not None and not search.label
    selection = _Selection(form, search.model_copy(update={"question": None}) if follows_all else search)
    if search.after is not None:
        listed = selection.event > search.after
    else:
        listed = texts.c.text.is_not(None) if search.q else _has_label(search)
    matching = selection.query.where(listed)
    order = selection.event.desc() if search.order == "newest" else selection.event.asc()
    if search.q or search.officer or search.review or search.import_id or search.after is not None:
        total = connection.execute(matching.with_only_columns(func.count())).scalar_one()
    else:
        total = count_labelled(connection, selection.question_id, selection.class_id, **selection.having)
    page = matching.order_by(order).limit(search.limit).offset(search.offset)
    items = _as_cases(connection, form, form.get(search.question), connection.execute(page).all() if total else [])
    return CaseList(items=items, total=total, after=max((item.event for item in items), default=search.after or 0))


def _most_doubtful(connection: Connection, form: Form, search: Search) -> CaseList:
    if search.after is not None:
        raise Invalid(
            "after_doubtful",
            "The doubtful labels are not in the order of the log, so {field} cannot go with them.",
            hint="Turn the pages with offset.",
            field=message.Field("after"),
        )
    question = form.get(search.question)
    own, query = doubts.c.question_id == question.id, _Selection(form, search).query
    listed = own & doubts.c.probability.is_not(None)
    matching = query.join(doubts, doubts.c.case_id == cases.c.id).where(listed)
    page = matching.add_columns(*doubts.c["probability", "class_ids"]).order_by(doubts.c.probability, doubts.c.case_id)
    rows = connection.execute(page.limit(search.limit).offset(search.offset)).all()
    items = _as_cases(connection, form, question, rows)
    for item, row in zip(items, rows, strict=True):
        item.doubt = Doubt(probability=row.probability, answer=question.answer(choice_in(row.class_ids)))
    answers = (choices.c.event == events.c.number) & (choices.c.question_id == question.id)
    is_filtered = any(getattr(search, name) for name in Filters.model_fields if name != "question")
    total, judged, never_judged = (
        connection.execute(count).scalar_one()
        for count in (
            matching.with_only_columns(func.count()) if is_filtered else select(func.count()).where(listed),
            select(func.count()).where(own),
            select(func.count()).where(IS_CURRENT_COPY, exists().where(answers)),
        )
    )
    unjudged = max(0, count_labelled(connection, question.id) - judged - never_judged)
    return CaseList(items=items, total=total, after=0, unjudged=unjudged)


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


def labelled_case(connection: Connection, public_id: str, seen: int | None = None) -> Row[Any]:
    """Refuses a case that has no label, or whose latest event is not the one that was `seen`."""
    case = find_case(connection, public_id)
    if case.status == "erased":
        raise already_erased(public_id)
    if case.status == "withdrawn":
        raise Conflict("case_withdrawn", "The case {id!r} has no label, since that was withdrawn.", id=public_id)
    if seen not in {None, case.last_event}:
        raise Conflict("case_outdated", "The case {id!r} was changed meanwhile. Look at it again.", id=public_id)
    return case


def choices_of(connection: Connection, form: Form, public_id: str | None) -> Choices:
    """The case's answers, after merges. Empty if there is no such case."""
    event = connection.scalar(select(cases.c.last_event).where(cases.c.public_id == public_id)) or 0
    return form.merged(choices_after(connection, event))


def read_case(connection: Connection, form: Form, case_id: int, question: Question | None = None) -> Case:
    rows = connection.execute(_CASES.where(cases.c.id == case_id)).all()
    return _as_cases(connection, form, question or form.first, rows)[0]


def list_officers(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(_OFFICERS).limit(MOST_CHOICES)), key=fold)


def list_periods(connection: Connection) -> list[str]:
    """The newest first."""
    period = distinct_values(cases.c.period).c.value
    newest = select(func.max(cases.c.occurred_at)).where(cases.c.period == period).scalar_subquery()
    return list(connection.scalars(select(period).order_by(newest.desc()).limit(MOST_CHOICES)))


def _as_cases(connection: Connection, form: Form, question: Question, rows: Sequence[Any]) -> list[Case]:
    """The officer, time and suggestion are those of the event that answered this question, even if others followed."""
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
    numbers = [row.number for row in rows]
    notes, reviewed = newest_notes(connection, numbers), read_reviews(connection, numbers)
    originals = select(cases.c.public_id).join(reviews).where(reviews.c.state == "waiting")
    awaited = {
        id for (id,) in rows_in(connection, originals, cases.c.public_id, {row.copy_of for row in rows} - {None})
    }
    for row in rows:
        decision = earlier.get(row.number, row)
        fields = {**row._mapping, **decision._mapping, "note": notes.get(row.number)}
        fields["review"] = reviewed[row.number].state if row.number in reviewed else None
        fields["original_waits"] = row.copy_of in awaited
        present = {name: value for name, value in fields.items() if value or name not in _ONLY_IF_PRESENT}
        case = Case(**present, label=question.label(stored[row.event]))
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


def _has_label(filters: Filters) -> ColumnElement[bool]:
    """Both forms mean the same. SQLite could take the index of `status` where a narrower one serves the filter."""
    narrower = filters.label or filters.period or filters.officer or filters.question or filters.review
    return HAS_LABEL if narrower else cases.c.status == "labelled"


def _mentions(needle: str) -> ColumnElement[bool]:
    in_opinion = select(opinions.c.case_id).where(opinions.c.note.is_not(None), contains(opinions.c.note, needle))
    in_report = contains(texts.c.text, needle) | equals(cases.c.public_id, needle) | particulars_contain(cases, needle)
    return in_report | notes_contain(needle) | cases.c.id.in_(in_opinion)


class _Selection:
    """The cases that pass the filters. `question_id`, `class_id` and `having` are for `count_labelled`."""

    def __init__(self, form: Form, filters: Filters) -> None:
        self.having = {name: value for name in ("period", "split") if (value := getattr(filters, name))}
        self.query = _CASES.where(*(cases.c[name] == value for name, value in self.having.items()))
        self.event, self.question_id, self.class_id = cases.c.last_event, ANY, ANY
        if filters.question or filters.label:
            self._answering(form.get(filters.question), filters.label)
        if filters.q:
            self.query = self.query.where(_mentions(filters.q))
        if filters.review:
            reviewed = select(reviews.c.case_id).where(reviews.c.state == filters.review)
            self.query = self.query.where(cases.c.id.in_(reviewed))
        if filters.import_id:
            imported = select(events.c.case_id).where(events.c.import_id == filters.import_id).correlate(None)
            self.query = self.query.where(cases.c.id.in_(imported))
        if filters.officer:
            spellings = select(_OFFICERS).where(equals(_OFFICERS.c.value, filters.officer))
            given = select(events.c.case_id).where(IS_DECISION, events.c.officer.in_(spellings)).correlate(None)
            self.query = self.query.where(cases.c.id.in_(given))

    def _answering(self, question: Question, label: str | None) -> None:
        """Keep the cases with that answer. Ordering by `choices.event` lets the database read a page from its index."""
        self.question_id, self.event = question.id, choices.c.event
        chosen = (choices.c.question_id == question.id) & (choices.c.place == 0)
        if label:
            self.class_id = question.classes.find(label) or -1
            same = question.classes.with_merged([self.class_id])
            other = choices.alias()  # One answer may hold two classes that were merged since.
            twice = (other.c.event == choices.c.event) & (other.c.place < choices.c.place) & other.c.class_id.in_(same)
            chosen = choices.c.class_id.in_(same) & ~exists().where(twice)
        self.query = self.query.join(choices, choices.c.event == cases.c.last_event).where(chosen)
