"""The states of a report, and what a label or an appeal does to them."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, select

from app.database.tables import automatic_decisions, cases, now, reports
from app.errors import Conflict, NotFound
from app.labels.choices import HAS_LABEL
from app.labels.particulars import NO_PARTICULARS
from app.labels.weights import APPEAL

WAITING = ~reports.c.decided & reports.c.text_id.is_not(None)
AUTOMATIC = reports.c.decided & reports.c.case_id.is_(None) & reports.c.text_id.is_not(None)
AUDIT_WAITS = ~reports.c.decided & (reports.c.weight > APPEAL)

_PASSED_ON = {"legal_hold": False, "weight": None} | NO_PARTICULARS  # From a report to its case, unless empty as here.
_OWN_CASE = (cases.c.public_id == reports.c.public_id) & (cases.c.text_id == reports.c.text_id) & HAS_LABEL


class Reported(NamedTuple):
    text_id: int | None
    occurred_at: datetime | None
    was_sure: bool  # The model's confidence reached its threshold, so it is automatic, an appeal or an audit.


def reports_named(connection: Connection, ids: Collection[str]) -> dict[str, Reported]:
    query = select(*reports.c["public_id", "text_id", "occurred_at"], automatic_decisions.c.report_id)
    rows = connection.execute(query.outerjoin_from(reports, automatic_decisions).where(reports.c.public_id.in_(ids)))
    return {row.public_id: Reported(row.text_id, row.occurred_at, row.report_id is not None) for row in rows}


def close_or_appeal_reports(connection: Connection, labelled: Mapping[str, Reported]) -> None:
    """Close the reports whose cases have just been labelled. A label for an automatic report counts as an appeal."""
    if sure := [id for id, report in labelled.items() if report.was_sure]:
        appeal_reports(connection, reports.c.public_id.in_(sure), exists().where(_OWN_CASE))
    if labelled:
        close_labelled_reports(connection, reports.c.public_id.in_(labelled))


def appeal_reports(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Put the automatic ones into the inbox, where the model's answer is not shown."""
    # `case_id` is checked in Python. With `AUTOMATIC` in SQL, SQLite would use its index instead of a narrower one.
    found = connection.execute(select(*reports.c["id", "case_id"]).where(reports.c.decided, *among))
    if numbers := [row.id for row in found if row.case_id is None]:
        appealed = reports.update().where(reports.c.id.in_(numbers))
        connection.execute(appealed.values(decided=False, decided_at=None, weight=APPEAL, blind=True))
        own = automatic_decisions.c.report_id.in_(numbers)
        connection.execute(automatic_decisions.update().where(own).values(appealed_at=now()))


def close_labelled_reports(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Take each report whose id and text have a label out of the inbox. Its case gets what the report says."""
    labelled = select(reports.c.id.label("report"), cases.c.id.label("case"), *reports.c[*_PASSED_ON])
    rows = connection.execute(labelled.join_from(reports, cases, _OWN_CASE).where(~reports.c.decided, *among)).all()
    if not rows:
        return
    closing = reports.update().where(reports.c.id == bindparam("report"))
    connection.execute(
        closing.values(decided=True, decided_at=now(), case_id=bindparam("case"), claimed_by=None),
        [{"report": row.report, "case": row.case} for row in rows],
    )
    for name, absent in _PASSED_ON.items():
        if changes := [{"case": row.case, name: own} for row in rows if (own := getattr(row, name)) != absent]:
            connection.execute(cases.update().where(cases.c.id == bindparam("case")), changes)


def reopen_reports(connection: Connection, case_ids: Collection[int]) -> None:
    """Put the reports of these cases, which have lost their last answer, back into the inbox."""
    if case_ids:
        reopening = reports.update().where(reports.c.case_id.in_(case_ids))
        connection.execute(reopening.values(decided=False, decided_at=None, claimed_by=None))


def unknown_report(public_id: str) -> NotFound:
    return NotFound("unknown_report", "No report has the id {id!r}.", id=public_id)


def already_erased(public_id: str) -> Conflict:
    return Conflict("already_erased", "The case or report {id!r} is already erased.", id=public_id)
