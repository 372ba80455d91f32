"""Erasure. The rows go at once; the trainer then rebuilds the model without them and scrubs the files."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, erasures, events, prequential, reports, state, versions
from app.errors import Conflict, NotFound
from app.labels import log
from app.labels.history import find_case
from app.labels.texts import delete_unused_texts
from app.training.requests import request_rebuild


class Erased(BaseModel):
    erased: list[str] = Field(description="The cases erased by this request.")
    same_text: list[str] = Field(description="Other cases that still hold the text.")
    same_text_reports: list[str] = Field(description="Undecided reports that still hold the text.")
    ends_rollback: bool = Field(description="The version being served saw an erased case, so the rebuild replaces it.")
    erasures_pending: int


def erase_case(connection: Connection, caller: Caller, public_id: str, *, same_text: bool = False) -> Erased:
    """With `same_text`, also every other case and undecided report that has its text."""
    case = find_case(connection, public_id)
    if same_text and case.status == "erased":
        raise Conflict(
            f"The case {public_id!r} is already erased, and with it its text. Erase the others by their ids."
        )
    text_id = case.text_id or 0
    sharing = connection.execute(select(cases).where(cases.c.text_id == text_id).order_by(cases.c.id)).all()
    chosen = [row for row in sharing if same_text or row.id == case.id]
    if held := [row.public_id for row in chosen if row.legal_hold]:
        raise Conflict(f"The case {held[0]!r} is on legal hold. Lift that first, with DELETE /holds/{{id}}.")
    erase_cases(connection, [row.id for row in chosen])
    audit.record_many(connection, ((caller.name, "erased", row.public_id) for row in chosen))
    undecided = (reports.c.text_id == text_id) & reports.c.case_id.is_(None)
    if same_text:
        audit.record_many(
            connection, ((caller.name, "erased report", id) for id in erase_reports(connection, undecided))
        )
    pinned = connection.scalar(select(versions.c.last_event).join(state, state.c.pinned_version == versions.c.version))
    return Erased(
        erased=[row.public_id for row in chosen],
        same_text=[row.public_id for row in sharing if row not in chosen],
        same_text_reports=list(connection.scalars(select(reports.c.public_id).where(undecided))),
        ends_rollback=any(row.id <= (pinned or 0) for row in chosen),
        erasures_pending=erasures_pending(connection),
    )


def erase_report(connection: Connection, caller: Caller, public_id: str) -> None:
    report = connection.execute(select(reports).where(reports.c.public_id == public_id)).first()
    if report is None:
        raise NotFound(f"No report has the id {public_id!r}.")
    if report.case_id and report.text_id:
        case_id = connection.scalar(select(cases.c.public_id).where(cases.c.id == report.case_id))
        raise Conflict(f"This report was decided. Erase its case {case_id!r} with DELETE /labels/{{id}}.")
    if erase_reports(connection, reports.c.id == report.id):
        audit.record(connection, caller.name, "erased report", public_id)


def erase_cases(connection: Connection, case_ids: Sequence[int]) -> None:
    for batch in batches(case_ids):
        text_ids = connection.scalars(select(cases.c.text_id).where(cases.c.id.in_(batch))).all()
        # A report that a case system has labelled under the same id may not have been tied to its case yet.
        namesakes = select(reports.c.id).join(cases, cases.c.public_id == reports.c.public_id)
        own = namesakes.where(cases.c.id.in_(batch), cases.c.text_id == reports.c.text_id)
        _blank_reports(connection, reports.c.case_id.in_(batch) | reports.c.id.in_(connection.scalars(own).all()))
        for table in events, prequential:
            connection.execute(table.delete().where(table.c.case_id.in_(batch)))
        log.append(connection, [log.Event("withdrawal", case_id) for case_id in batch])  # For those who follow the log.
        blank = {"status": "erased", "text_id": None, "split": None, "period": None, "occurred_at": None}
        connection.execute(cases.update().where(cases.c.id.in_(batch)).values(blank))
        delete_unused_texts(connection, text_ids)
        connection.execute(erasures.insert(), [{"case_id": case_id} for case_id in batch])
    if case_ids:
        request_rebuild(connection, "cases were erased")


def erase_reports(connection: Connection, condition: ColumnElement[bool]) -> list[str]:
    """Erase undecided reports, which the model never saw. Returns their ids."""
    erased = _blank_reports(connection, condition)
    if erased:
        connection.execute(erasures.insert(), [{"case_id": None}] * len(erased))
    return erased


def _blank_reports(connection: Connection, condition: ColumnElement[bool]) -> list[str]:
    condition &= reports.c.text_id.is_not(None)
    rows = connection.execute(select(reports.c.public_id, reports.c.text_id).where(condition)).all()
    connection.execute(reports.update().where(condition).values(text_id=None, link=None))
    delete_unused_texts(connection, [row.text_id for row in rows])
    return [row.public_id for row in rows]


def set_legal_hold(connection: Connection, caller: Caller, public_id: str, held: bool) -> None:
    case = find_case(connection, public_id)
    if case.status == "erased":
        raise Conflict(f"The case {public_id!r} is already erased.")
    connection.execute(cases.update().where(cases.c.id == case.id).values(legal_hold=held))
    audit.record(connection, caller.name, "set a legal hold" if held else "lifted a legal hold", public_id)


def erasures_pending(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(erasures)).scalar_one()
