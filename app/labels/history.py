"""Reading cases and what was decided about them. Cases are in the order of their latest events."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, func, select

from app.database.tables import MAX_NUMBER, cases, classes, events, texts
from app.errors import NotFound
from app.labels.classes import Classes
from app.labels.schemas import Split, Text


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


class Decision(BaseModel):
    event: int
    kind: str
    label: str | None
    officer: str | None
    decided_at: datetime


class CaseHistory(Case):
    history: list[Decision]


class Search(BaseModel):
    after: int | None = Field(
        None, ge=0, le=MAX_NUMBER, description="Only cases changed after this event, withdrawn and erased ones too."
    )
    q: Text | None = Field(None, description="Part of the text, or a whole id. Finds withdrawn cases too.")
    label: Text | None = None
    officer: Text | None = None
    period: Text | None = None
    split: Split | None = None
    order: Literal["oldest", "newest"] = "oldest"
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=MAX_NUMBER)


class Page(BaseModel):
    items: list[Case]
    total: int = Field(description="Cases that match, on all pages.")
    after: int = Field(description="Pass this as `after` to go on from here.")


_CASES = (
    select(
        cases.c.public_id.label("id"),
        cases.c.last_event.label("event"),
        *cases.c["status", "split", "period", "occurred_at", "legal_hold"],
        texts.c.text,
        classes.c.name.label("label"),
        *events.c["officer", "suggested"],
        events.c.created_at.label("decided_at"),
    )
    .join_from(cases, events, events.c.number == cases.c.last_event)
    .outerjoin(texts, texts.c.id == cases.c.text_id)
    .outerjoin(classes, classes.c.id == cases.c.class_id)
)


def search_cases(connection: Connection, search: Search) -> Page:
    matching = _CASES.where(*_conditions(connection, search))
    order = cases.c.last_event.desc() if search.order == "newest" else cases.c.last_event.asc()
    rows = connection.execute(matching.order_by(order).limit(search.limit).offset(search.offset))
    items = [Case(**row._mapping) for row in rows]
    total = connection.execute(matching.with_only_columns(func.count())).scalar_one()
    return Page(items=items, total=total, after=max((item.event for item in items), default=search.after or 0))


def labelled_cases(connection: Connection) -> Iterator[Case]:
    rows = connection.execute(_CASES.where(cases.c.status == "labelled").order_by(cases.c.last_event))
    return (Case(**row._mapping) for row in rows)


def find_case(connection: Connection, public_id: str) -> Row[Any]:
    row = connection.execute(select(cases).where(cases.c.public_id == public_id)).first()
    if row is None:
        raise NotFound(f"No case has the id {public_id!r}. GET /labels lists them.")
    return row


def case_history(connection: Connection, public_id: str) -> CaseHistory:
    case_id = find_case(connection, public_id).id
    decisions = connection.execute(
        select(
            events.c.number.label("event"),
            *events.c["kind", "officer"],
            classes.c.name.label("label"),
            events.c.created_at.label("decided_at"),
        )
        .outerjoin_from(events, classes)
        .where(events.c.case_id == case_id)
        .order_by(events.c.number)
    )
    history = [Decision(**row._mapping) for row in decisions]
    return CaseHistory(**connection.execute(_CASES.where(cases.c.id == case_id)).one()._mapping, history=history)


def _conditions(connection: Connection, search: Search) -> Iterator[ColumnElement[bool]]:
    if search.after is not None:
        yield cases.c.last_event > search.after
    else:  # Not by `status`, whose index would make SQLite sort every case instead of walking them in order.
        yield (texts.c.text if search.q else cases.c.class_id).is_not(None)
    if search.q:
        yield texts.c.text.icontains(search.q, autoescape=True) | (cases.c.public_id == search.q)
    if search.label:
        yield cases.c.class_id == (Classes(connection).find(search.label) or 0)
    for column, value in (
        (events.c.officer, search.officer),
        (cases.c.period, search.period),
        (cases.c.split, search.split),
    ):
        if value:
            yield column == value
