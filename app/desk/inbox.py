"""Taking reports into the inbox."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select

from app.database.batches import batches
from app.database.tables import cases, now, reports, texts
from app.errors import Conflict, Invalid
from app.labels.intake import Place
from app.labels.rules import check_id, check_text
from app.labels.schemas import Body, Text
from app.labels.texts import store_texts
from app.settings import LabelRules

MAX_LINK_LENGTH = 2000

WAITING = ~reports.c.decided & reports.c.text_id.is_not(None)


class Report(Body):
    text: Text
    id: Text | None = Field(None, description="Your name for the report, and for its case. Safe retries need one.")
    link: Text | None = Field(None, description="Where the text was found. It is shown as text and never fetched.")


class ReportReceipt(BaseModel):
    id: str
    status: Literal["queued", "duplicate"]


def receive(
    connection: Connection, new: Sequence[Report], rules: LabelRules, place: Place = lambda _: ""
) -> list[ReportReceipt]:
    """Add reports in a writing transaction. Raises at the first bad one, so that the transaction takes all or none."""
    for index, report in enumerate(new):
        _check(report, rules, place(index))
    return [receipt for batch in batches(list(enumerate(new))) for receipt in _take(connection, batch, place)]


class WaitingReport(BaseModel):
    id: str
    text: str
    link: str | None
    received_at: datetime


def search_waiting(connection: Connection, q: str, limit: int) -> list[WaitingReport]:
    """The one with that id, then the oldest with that in their text."""
    named = reports.c.public_id == q
    query = select(reports.c.public_id.label("id"), texts.c.text, reports.c.link, reports.c.received_at).join(texts)
    found = query.where(WAITING, named | texts.c.text.icontains(q, autoescape=True)).order_by(
        named.desc(), reports.c.id
    )
    return [WaitingReport(**row._mapping) for row in connection.execute(found.limit(limit))]


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(WAITING)).scalar_one()


def close_decided_elsewhere(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Take out the reports whose id and text have since been labelled without the desk, say by a case system."""
    labelled = select(cases.c.id).where(cases.c.public_id == reports.c.public_id, cases.c.text_id == reports.c.text_id)
    case_id = labelled.where(cases.c.class_id.is_not(None)).scalar_subquery()
    closed = reports.update().where(WAITING, *among, case_id.is_not(None))
    connection.execute(closed.values(decided=True, case_id=case_id, claimed_by=None))


def _check(report: Report, rules: LabelRules, place: str) -> None:
    check_text(f"{place}text", report.text, rules)
    check_id(f"{place}id", report.id, rules)
    if report.link and len(report.link) > MAX_LINK_LENGTH:
        raise Invalid(f"{place}link has {len(report.link):,} characters. Shorten it to {MAX_LINK_LENGTH:,}.")


def _take(connection: Connection, batch: Sequence[tuple[int, Report]], place: Place) -> list[ReportReceipt]:
    text_ids = store_texts(connection, (report.text for _, report in batch))
    ids = [report.id for _, report in batch if report.id]
    # Reports and cases share their ids, since a decided report is the case of the same id.
    known = {
        row.public_id: row.text_id
        for table in (cases, reports)
        for row in connection.execute(select(*table.c["public_id", "text_id"]).where(table.c.public_id.in_(ids)))
    }
    receipts, rows, received_at = [], [], now()
    for index, report in batch:
        public_id, text_id = report.id or str(uuid.uuid4()), text_ids[report.text]
        receipts.append(ReportReceipt(id=public_id, status="duplicate" if public_id in known else "queued"))
        if public_id not in known:
            known[public_id] = text_id
            link = (report.link or "").strip() or None
            rows.append({"public_id": public_id, "text_id": text_id, "link": link, "received_at": received_at})
        elif known[public_id] is None:
            raise Conflict(f"{place(index)}id {public_id!r} was erased and stays refused.")
        elif known[public_id] != text_id:
            raise Conflict(f"{place(index)}id {public_id!r} already belongs to another text. Use a new id.")
    if rows:
        connection.execute(reports.insert(), rows)
    return receipts
