"""Taking reports into the inbox."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.database.batches import batches
from app.database.search import contains, equals
from app.database.tables import now, reports, texts
from app.errors import Faults
from app.labels.queries import Paging
from app.labels.rules import check_id, check_length, check_text, erased_id, taken_id
from app.labels.schemas import Body, Text
from app.labels.texts import store_texts, texts_by_id
from app.settings import LabelRules
from app.wording.message import Place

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
    connection: Connection,
    new: Sequence[Report],
    rules: LabelRules,
    *,
    places: Sequence[Place] = (),
    faults: Faults | None = None,
) -> list[ReportReceipt]:
    """Add reports in a writing transaction, all or none. `places` and `faults` are as for labels, in `submit`."""
    found = Faults() if faults is None else faults
    sound = found.passing(new, places, lambda report: _check(report, rules))
    receipts = [receipt for batch in batches(sound) for receipt in _take(connection, batch, found)]
    if faults is None:
        found.refuse()
    return receipts


class WaitingReport(BaseModel):
    id: str
    text: str
    link: str | None
    received_at: datetime
    legal_hold: bool


class InboxSearch(Paging):
    q: Text = Field("", description="Part of the text, or a whole id, in any letter case.")


class Waiting(BaseModel):
    items: list[WaitingReport]
    total: int = Field(description="Reports that match, on all pages.")


def search_waiting(connection: Connection, search: InboxSearch) -> Waiting:
    """The one with that id, then the oldest with that in their text."""
    shown = reports.c.public_id.label("id"), texts.c.text, *reports.c["link", "received_at", "legal_hold"]
    found = select(*shown).join_from(reports, texts).where(WAITING)
    if search.q:
        found = found.where(equals(reports.c.public_id, search.q) | contains(texts.c.text, search.q))
    page = found.order_by((reports.c.public_id == search.q).desc(), reports.c.id).limit(search.limit)
    items = [WaitingReport(**row._mapping) for row in connection.execute(page.offset(search.offset))]
    return Waiting(items=items, total=connection.execute(found.with_only_columns(func.count())).scalar_one())


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(WAITING)).scalar_one()


def waiting_numbers(connection: Connection) -> set[int]:
    return set(connection.scalars(select(reports.c.id).where(WAITING)))


def change_link(connection: Connection, public_id: str, link: str) -> None:
    """Only while the report waits."""
    connection.execute(reports.update().where(reports.c.public_id == public_id, WAITING).values(link=link))


def _check(report: Report, rules: LabelRules) -> None:
    check_text("text", report.text, rules)
    check_id("id", report.id, rules)
    check_length("link", report.link or "", MAX_LINK_LENGTH)


def _take(connection: Connection, batch: Sequence[tuple[Place | None, Report]], faults: Faults) -> list[ReportReceipt]:
    text_ids = store_texts(connection, (report.text for _, report in batch))
    known = texts_by_id(connection, (report.id for _, report in batch if report.id), prefer="report")
    receipts, rows, received_at = [], [], now()
    for place, report in batch:
        public_id, text_id = report.id or str(uuid.uuid4()), text_ids[report.text]
        if public_id not in known:
            receipts.append(ReportReceipt(id=public_id, status="queued"))
            known[public_id] = report.text
            link = (report.link or "").strip() or None
            rows.append({"public_id": public_id, "text_id": text_id, "link": link, "received_at": received_at})
        elif known[public_id] is None:
            faults.add(erased_id(public_id), place)
        elif known[public_id] != report.text:
            faults.add(taken_id(public_id, from_file=place is not None and place.unit != "items"), place)
        else:
            receipts.append(ReportReceipt(id=public_id, status="duplicate"))
    if rows:
        connection.execute(reports.insert(), rows)
    return receipts
