"""Taking reports into the inbox."""

import heapq
import uuid
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, bindparam, func, select

from app.access.roles import Caller, Right
from app.automation.automator import Screening
from app.automation.deciding import decide_sure
from app.database.batches import batches
from app.database.tables import now, reports
from app.desk.outcomes import read_outcomes
from app.errors import Faults
from app.labels.particulars import NO_PARTICULARS, as_columns, check_particulars
from app.labels.reports import AUDIT_WAITS, WAITING
from app.labels.rules import check_date, check_id, check_text, erased_id, taken_id
from app.labels.schemas import Particulars, Text, Time
from app.labels.texts import store_texts, texts_by_id
from app.settings import LabelRules
from app.wording.message import Place


class Report(Particulars):
    text: Text
    id: Text | None = Field(None, description="Your name for the report, and for its case. Safe retries need one.")
    occurred_at: Time | None = Field(None, description="The date of its case. By default, when it is received.")
    automate: bool = Field(False, description="Let the model decide it, if it is sure enough. See PUT /automation.")

    @property
    def may_be_automatic(self) -> bool:
        return self.automate and not self.urgent


class ReportReceipt(BaseModel):
    id: str
    status: Literal["queued", "duplicate", "automatic"]
    label: str | None = Field(None, description="Only with `automate`: the outcome, if it has one, also on a repeat.")


def texts_to_screen(new: Sequence[Report], rules: LabelRules) -> list[str]:
    """Empty if a report is past a limit, since all will be refused."""
    if not (asking := list(dict.fromkeys(report.text for report in new if report.may_be_automatic))):
        return []
    faults = Faults()
    faults.passing(new, (), lambda report: _check(report, rules))
    return [] if faults else asking


def receive(
    connection: Connection,
    caller: Caller,
    new: Sequence[Report],
    rules: LabelRules,
    *,
    screening: Screening | None = None,
    places: Sequence[Place] = (),
    faults: Faults | None = None,
) -> list[ReportReceipt]:
    """Add reports in a writing transaction, all or none. `places` and `faults` are as for labels, in `submit`."""
    found = Faults() if faults is None else faults
    sound = found.passing(new, places, lambda report: _check(report, rules))
    receipts = [receipt for batch in batches(sound) for receipt in _take(connection, caller, batch, found)]
    if faults is None:
        found.refuse()
    if found:
        return receipts
    asking = [receipt for report, receipt in zip(new, receipts, strict=True) if report.automate]
    urgent = {receipt.id for report, receipt in zip(new, receipts, strict=True) if report.urgent}
    added = [receipt.id for receipt in asking if receipt.status == "queued" and receipt.id not in urgent]
    labels = decide_sure(connection, added, screening or Screening(), rules)
    for receipt in asking:
        if receipt.status == "queued" and receipt.id in labels:
            receipt.status, receipt.label = "automatic", labels[receipt.id]
    repeat_outcomes(connection, caller, asking)
    return receipts


def repeat_outcomes(connection: Connection, caller: Caller, receipts: Sequence[ReportReceipt]) -> None:
    """Give the duplicates among them their reports' labels, as far as the caller may see those."""
    repeats = [receipt for receipt in receipts if receipt.status == "duplicate"]
    outcomes = read_outcomes(connection, caller, {receipt.id for receipt in repeats})
    for receipt in repeats:
        if (outcome := outcomes.get(receipt.id)) and outcome.label:
            receipt.label = outcome.label


def count_waiting(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(WAITING)).scalar_one()


def waiting_numbers(connection: Connection) -> set[int]:
    return set(connection.scalars(select(reports.c.id).where(WAITING)))


def urgent_numbers(connection: Connection) -> list[int]:
    """The oldest first."""
    return sorted(connection.scalars(select(reports.c.id).where(~reports.c.decided, reports.c.urgent)))


def oldest_audits(connection: Connection, count: int) -> list[int]:
    return heapq.nsmallest(count, connection.scalars(select(reports.c.id).where(AUDIT_WAITS)))


def change_link(connection: Connection, public_id: str, link: str) -> None:
    """Only while the report waits."""
    connection.execute(reports.update().where(reports.c.public_id == public_id, WAITING).values(link=link))


def _check(report: Report, rules: LabelRules) -> None:
    check_text("text", report.text, rules)
    check_id("id", report.id, rules)
    check_date("occurred_at", report.occurred_at)
    check_particulars(report)


def _take(
    connection: Connection, caller: Caller, batch: Sequence[tuple[Place | None, Report]], faults: Faults
) -> list[ReportReceipt]:
    text_ids = store_texts(connection, (report.text for _, report in batch))
    known = texts_by_id(connection, (report.id for _, report in batch if report.id), prefer="report")
    receipts, rows, repeats = [], [], []
    for place, report in batch:
        public_id, text_id = report.id or str(uuid.uuid4()), text_ids[report.text]
        if public_id not in known:
            receipts.append(ReportReceipt(id=public_id, status="queued"))
            known[public_id] = report.text
            row = {"public_id": public_id, "text_id": text_id, "occurred_at": report.occurred_at}
            rows.append(row | as_columns(report))
        elif known[public_id] is None:
            faults.add(erased_id(public_id), place)
        elif known[public_id] != report.text:
            faults.add(taken_id(public_id, from_file=place is not None and place.unit != "items"), place)
        else:
            receipts.append(ReportReceipt(id=public_id, status="duplicate"))
            repeats.append(as_columns(report) | {"report": public_id})
    if rows:
        moment = now()
        connection.execute(reports.insert().values(sent_by=caller.name, received_at=moment, arrived_at=moment), rows)
    _fill_in(connection, caller, repeats)
    return receipts


def _fill_in(connection: Connection, caller: Caller, repeats: Sequence[dict[str, Any]]) -> None:
    """Give waiting reports the particulars that they lack. A client's key reaches only those that it has sent."""
    own = reports.update().where(reports.c.public_id == bindparam("report"), WAITING)
    own = own if caller.may(Right.LABEL) else own.where(reports.c.sent_by == caller.name)
    for name, absent in NO_PARTICULARS.items():
        if changes := [{"report": sent["report"], name: sent[name]} for sent in repeats if sent[name]]:
            connection.execute(own.where(reports.c[name] == absent), changes)
