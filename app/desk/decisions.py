"""From a report to a label, and back, and from one label to another.

Each action names the latest event of the case as the officer saw it. If the next event is that very action, the
request is a repeat and changes nothing. If any other followed, the request is stale and is refused with the reason.
"""

import uuid
from typing import Any

from sqlalchemy import Connection, Row, select

from app.access.roles import Caller
from app.database.tables import cases, events, reports
from app.desk.claims import Claimed, Seat, available, keep
from app.errors import Conflict
from app.labels.choices import read_choices
from app.labels.form import Form
from app.labels.history import case_history, find_case
from app.labels.intake import submit
from app.labels.schemas import Decided, Label
from app.labels.withdrawal import withdraw_case
from app.settings import LabelRules


def decide(connection: Connection, seat: Seat, number: int, seen: int, label: str, rules: LabelRules) -> int:
    """Queue the officer's label and return its event. What was suggested comes from our record, not the browser."""
    done = _event_after(connection, _own_case(connection, seat, number), seen)
    if done and done.kind == "label" and _names(connection, done, label):
        return int(done.number)
    report = available(connection, seat, number, lock=True)
    if report is None or report.event != seen:
        raise why_gone(connection, number)
    # A second try at a blind report measures nothing, since the model may have learned the first answer.
    second_try = report.blind and report.case_id is not None
    decision = Decided(
        id=_case_name(connection, report),
        text=report.text,
        label=label,
        suggested=None if second_try else report.suggested,
        occurred_at=None if report.case_id else report.received_at,  # A case keeps its own, perhaps mended, date.
        legal_hold=report.legal_hold,
    )
    [receipt] = submit(connection, seat.caller, [decision], rules, blind=bool(report.blind and not second_try))
    case = find_case(connection, receipt.id)
    decided = reports.update().where(reports.c.id == number)
    connection.execute(decided.values(decided=True, case_id=case.id, claimed_by=seat.name))
    return int(case.last_event)


def undo(connection: Connection, seat: Seat, number: int, decision: int) -> None:
    """Withdraw the decision with that event, if the seat made it, and hand the seat the report again."""
    case = connection.execute(
        select(cases).join(reports, reports.c.case_id == cases.c.id).where(reports.c.id == number)
    ).first()
    done = _event_after(connection, case.id if case else None, decision)
    if case and case.status != "erased" and done and done.kind == "withdrawal":
        return
    if case is None or case.last_event != decision or _own_case(connection, seat, number) is None:
        raise why_gone(connection, number)
    withdraw_case(connection, seat.caller, case.public_id)
    connection.execute(reports.update().where(reports.c.id == number).values(decided=False))
    keep(connection, seat, number)


def correct(connection: Connection, caller: Caller, public_id: str, seen: int, label: str, rules: LabelRules) -> None:
    case = case_history(connection, public_id)
    if case.event == seen and case.text is not None:
        submit(connection, caller, [Label(id=public_id, text=case.text, label=label)], rules)
        return
    done = _event_after(connection, find_case(connection, public_id).id, seen)
    if not (done and done.officer == caller.officer(None) and _names(connection, done, label)):
        raise _why_changed(connection, public_id)


def why_gone(connection: Connection, number: int) -> Conflict:
    """Why a report is not as a seat saw it."""
    query = select(reports.c.text_id, reports.c.decided, cases.c.public_id, reports.c.claimed_by)
    report = connection.execute(
        query.outerjoin_from(reports, cases, reports.c.case_id == cases.c.id).where(reports.c.id == number)
    ).first()
    if report is None or report.text_id is None:
        return Conflict("report_erased", "This report was erased meanwhile.")
    if report.decided or (report.public_id and not report.claimed_by):
        return _why_changed(connection, report.public_id)
    return Conflict("report_taken", "This report has gone to another officer meanwhile.")


def _why_changed(connection: Connection, public_id: str) -> Conflict:
    case = case_history(connection, public_id)
    if case.status == "erased":
        return Conflict("case_erased_meanwhile", "This case was erased meanwhile.")
    if case.label is None:
        return Conflict("case_withdrawn_meanwhile", "This case's label was withdrawn meanwhile.")
    if case.officer is None:
        return Conflict("case_changed", "This case was given the label {label!r} meanwhile.", label=case.label)
    return Conflict(
        "case_changed_by",
        "{officer!r} gave this case the label {label!r} meanwhile.",
        officer=case.officer,
        label=case.label,
    )


def _own_case(connection: Connection, seat: Seat, number: int) -> int | None:
    """The case of a report that was last with this seat."""
    case_id: int | None = connection.scalar(
        select(reports.c.case_id).where(reports.c.id == number, reports.c.claimed_by == seat.name)
    )
    return case_id


def _event_after(connection: Connection, case_id: int | None, seen: int) -> Row[Any] | None:
    later = select(events).where(events.c.case_id == (case_id or 0), events.c.number > seen)
    return connection.execute(later.order_by(events.c.number).limit(1)).first()


def _names(connection: Connection, event: Row[Any], label: str) -> bool:
    first, choices = Form(connection).first, read_choices(connection, [event.number])[event.number]
    return first.id in choices and first.classes.merged(choices[first.id].class_ids) == (first.classes.find(label),)


def _case_name(connection: Connection, report: Claimed) -> str:
    """The report's id, unless a case with another text took that while the report waited."""
    same = cases.c.id == report.case_id if report.case_id else cases.c.public_id == report.public_id
    case = connection.execute(select(cases).where(same)).first()
    if case is None:
        return str(report.public_id)
    return str(case.public_id if case.text_id == report.text_id else uuid.uuid4())
