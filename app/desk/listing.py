"""Finding the reports that no person has decided. They have no case yet, so History does not list them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.database.search import contains, equals
from app.database.tables import automatic_decisions, reports, texts
from app.labels.form import Form
from app.labels.particulars import particulars_contain, particulars_of
from app.labels.queries import Paging
from app.labels.reports import AUTOMATIC, WAITING
from app.labels.schemas import Text

Status = Literal["queued", "automatic"]


class ListedReport(BaseModel):
    id: str
    text: str
    link: str | None
    received_at: datetime
    legal_hold: bool
    status: Status
    label: str | None = Field(None, description="Only for an automatic one, like `confidence`.")
    confidence: float | None = None
    occurred_at: datetime | None = Field(None, description="Only if it has one, like the fields after it.")
    context: str | None = None
    details: dict[str, str] | None = None
    urgent: bool = False


class ReportSearch(Paging):
    q: Text = Field("", description="A whole id, or part of the text, link, context or details.")
    status: Status | None = Field(None, description="By default the queued ones, and with `q` the automatic ones too.")


class ReportList(BaseModel):
    items: list[ListedReport]
    total: int = Field(description="Reports that match, on all pages.")


def search_reports(connection: Connection, search: ReportSearch) -> ReportList:
    """The one with that id comes first. Then the urgent and the oldest, or of automatic ones alone the newest."""
    status = search.status or (None if search.q else "queued")
    shown = reports.c.public_id.label("id"), texts.c.text, *reports.c["link", "received_at", "legal_hold"]
    which = {"queued": WAITING, "automatic": AUTOMATIC, None: WAITING | AUTOMATIC}[status]
    found, order = select(*shown).join_from(reports, texts).where(which), []
    if search.q:
        mentions = contains(texts.c.text, search.q) | particulars_contain(reports, search.q)
        found = found.where(equals(reports.c.public_id, search.q) | mentions)
        order.append((reports.c.public_id == search.q).desc())
    order += [reports.c.id.desc()] if status == "automatic" else [reports.c.urgent.desc(), reports.c.id.asc()]
    page = (
        found.add_columns(*reports.c["occurred_at", "context", "details", "urgent"])
        .add_columns(*automatic_decisions.c["class_id", "confidence"])
        .outerjoin(automatic_decisions, (automatic_decisions.c.report_id == reports.c.id) & reports.c.decided)
        .order_by(*order)
    )
    known, items = Form(connection).first.classes, []
    for row in connection.execute(page.limit(search.limit).offset(search.offset)):
        fields = {column.name: getattr(row, column.name) for column in shown} | particulars_of(row)
        fields |= {"occurred_at": row.occurred_at} if row.occurred_at else {}
        if row.class_id in known.current:
            fields |= {"status": "automatic", "label": known.name(row.class_id), "confidence": row.confidence}
        items.append(ListedReport.model_validate({"status": "queued"} | fields))
    return ReportList(items=items, total=connection.execute(found.with_only_columns(func.count())).scalar_one())
