"""From a claimed report to a label, and back."""

import uuid

from sqlalchemy import Connection, select

from app.database.tables import cases, events, reports
from app.desk.claims import Claimed, Seat, extend, held, release
from app.errors import Conflict
from app.labels.history import find_case
from app.labels.intake import submit
from app.labels.schemas import Label, Receipt
from app.labels.withdrawal import withdraw_case
from app.settings import LabelRules

NOT_YOURS = "This report has gone to another officer, or was decided or erased meanwhile. Go on to the next one."


def decide(connection: Connection, seat: Seat, number: int, label: str, rules: LabelRules) -> Receipt:
    """Queue the officer's label. What was suggested comes from our own record, never from the browser."""
    if (report := held(connection, seat, number)) is None:
        raise Conflict(NOT_YOURS)
    # A second try at a blind report measures nothing, since the model may have learned the first answer.
    second_try = report.blind and report.case_id is not None
    decision = Label(
        id=_case_name(connection, report),
        text=report.text,
        label=label,
        suggested=None if second_try else report.suggested,
        occurred_at=report.received_at,
    )
    [receipt] = submit(connection, seat.caller, [decision], rules, blind=bool(report.blind and not second_try))
    case_id = find_case(connection, receipt.id).id
    connection.execute(
        reports.update().where(reports.c.id == number).values(decided=True, case_id=case_id, claimed_by=seat.name)
    )
    return receipt


def undo(connection: Connection, seat: Seat, number: int) -> None:
    """Withdraw a decision that the seat made, and hand it the report again."""
    standing = (
        select(cases.c.public_id)
        .join_from(reports, cases, reports.c.case_id == cases.c.id)
        .join(events, events.c.number == cases.c.last_event)
        .where(reports.c.id == number, reports.c.decided, reports.c.claimed_by == seat.name, events.c.kind == "label")
    )
    if (public_id := connection.scalar(standing)) is None:
        raise Conflict("This decision was changed or erased meanwhile, or made elsewhere. Look it up in the history.")
    withdraw_case(connection, seat.caller, public_id)
    release(connection, seat)
    connection.execute(reports.update().where(reports.c.id == number).values(decided=False))
    extend(connection, seat, number)


def _case_name(connection: Connection, report: Claimed) -> str:
    """The report's id, unless a case with another text took that while the report waited."""
    same = cases.c.id == report.case_id if report.case_id else cases.c.public_id == report.public_id
    case = connection.execute(select(cases).where(same)).first()
    if case is None:
        return str(report.public_id)
    return str(case.public_id if case.text_id == report.text_id else uuid.uuid4())
