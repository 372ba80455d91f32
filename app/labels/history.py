"""Reading cases and what was decided about them. Cases are in the order of their latest events."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, func, select

from app.database.distinct import distinct_values
from app.database.search import contains, equals
from app.database.tables import cases, classes, events, texts
from app.errors import NotFound
from app.labels.classes import Classes
from app.labels.queries import Paging
from app.labels.schemas import MAX_NUMBER, Split, Text
from app.labels.tallies import count_labelled
from app.text import fold

MOST_CHOICES = 1000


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


class CaseEvent(BaseModel):
    event: int
    kind: str
    label: str | None
    officer: str | None
    decided_at: datetime


class CaseHistory(Case):
    history: list[CaseEvent]


class Filters(BaseModel):
    q: Text | None = Field(None, description="Part of the text, or a whole id, in any letter case.")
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
_OFFICERS = distinct_values(events.c.officer, events.c.class_id.is_not(None))


def search_cases(connection: Connection, search: Search) -> CaseList:
    having = _having(connection, search)
    if search.after is not None:
        listed = cases.c.last_event > search.after
    else:
        listed = texts.c.text.is_not(None) if search.q else _has_label(search)
    matching = _CASES.where(listed, *_conditions(search, having))
    order = cases.c.last_event.desc() if search.order == "newest" else cases.c.last_event.asc()
    rows = connection.execute(matching.order_by(order).limit(search.limit).offset(search.offset))
    items = [Case(**row._mapping) for row in rows]
    if search.q or search.officer or search.after is not None:
        total = connection.execute(matching.with_only_columns(func.count())).scalar_one()
    else:
        total = count_labelled(connection, **having)
    return CaseList(items=items, total=total, after=max((item.event for item in items), default=search.after or 0))


def labelled_cases(connection: Connection, filters: Filters | None = None) -> Iterator[Case]:
    filters = filters or Filters()
    matching = _CASES.where(_has_label(filters), *_conditions(filters, _having(connection, filters)))
    rows = connection.execute(matching.order_by(cases.c.last_event))
    return (Case(**row._mapping) for row in rows)


def find_case(connection: Connection, public_id: str) -> Row[Any]:
    row = connection.execute(select(cases).where(cases.c.public_id == public_id)).first()
    if row is None:
        raise NotFound("unknown_case", "No case has the id {id!r}.", hint="GET /labels lists them.", id=public_id)
    return row


def class_of(connection: Connection, public_id: str | None) -> int | None:
    class_id: int | None = connection.scalar(select(cases.c.class_id).where(cases.c.public_id == public_id))
    return class_id


def case_history(connection: Connection, public_id: str) -> CaseHistory:
    case_id = find_case(connection, public_id).id
    rows = connection.execute(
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
    history = [CaseEvent(**row._mapping) for row in rows]
    return CaseHistory(**connection.execute(_CASES.where(cases.c.id == case_id)).one()._mapping, history=history)


def list_officers(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(_OFFICERS).limit(MOST_CHOICES)), key=fold)


def list_periods(connection: Connection) -> list[str]:
    """The newest first."""
    period = distinct_values(cases.c.period).c.value
    newest = select(func.max(cases.c.occurred_at)).where(cases.c.period == period).scalar_subquery()
    return list(connection.scalars(select(period).order_by(newest.desc()).limit(MOST_CHOICES)))


def _has_label(filters: Filters) -> ColumnElement[bool]:
    """Both forms mean the same. SQLite could take the index of `status` where a narrower one serves the filter."""
    narrower = filters.label or filters.period or filters.officer
    return cases.c.class_id.is_not(None) if narrower else cases.c.status == "labelled"


def _having(connection: Connection, filters: Filters) -> dict[str, object]:
    """The values that the filters ask of a case's own columns."""
    having: dict[str, object] = {name: value for name in ("period", "split") if (value := getattr(filters, name))}
    if filters.label:
        having["class_id"] = Classes(connection).find(filters.label) or 0
    return having


def _conditions(filters: Filters, having: Mapping[str, object]) -> Iterator[ColumnElement[bool]]:
    yield from (cases.c[name] == value for name, value in having.items())
    if filters.q:
        yield contains(texts.c.text, filters.q) | equals(cases.c.public_id, filters.q)
    if filters.officer:
        given, spellings = events.alias(), select(_OFFICERS).where(equals(_OFFICERS.c.value, filters.officer))
        yield cases.c.id.in_(
            select(given.c.case_id).where(given.c.class_id.is_not(None), given.c.officer.in_(spellings))
        )
