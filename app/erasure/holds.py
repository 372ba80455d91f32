"""Legal holds. A case and its report are held, and released, together."""

from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import cases, reports
from app.erasure.copies import Targets
from app.errors import Conflict, NotFound
from app.labels.reports import already_erased
from app.wording.message import translatable

# A case and its report hold the same text, so a hold on either protects both. Release 1.0 set it on the case alone.
_held_cases, _held_reports = cases.alias(), reports.alias()
_report_holds = select(_held_reports).where(_held_reports.c.legal_hold).subquery()
CASE_IS_HELD = (
    cases.c.legal_hold
    | cases.c.public_id.in_(select(_report_holds.c.public_id))
    | cases.c.id.in_(select(_report_holds.c.case_id).where(_report_holds.c.case_id.is_not(None)))
)
REPORT_IS_HELD = reports.c.legal_hold | reports.c.public_id.in_(
    select(_held_cases.c.public_id).where(_held_cases.c.legal_hold)
)


def set_legal_hold(connection: Connection, caller: Caller, public_id: str, held: bool) -> None:
    """The id is a case's or a report's. The two differ where another text took the report's id while it waited."""
    case_of_report = select(reports.c.case_id).where(reports.c.public_id == public_id).scalar_subquery()
    named = select(cases).where((cases.c.public_id == public_id) | (cases.c.id == case_of_report))
    its_cases = connection.execute(named).all()
    tied = (reports.c.public_id == public_id) | reports.c.case_id.in_([case.id for case in its_cases])
    its_reports = connection.execute(select(reports).where(tied))
    found = [(cases, row) for row in its_cases] + [(reports, row) for row in its_reports]
    if not found:
        raise NotFound("unknown_case_or_report", "No case and no report has the id {id!r}.", id=public_id)
    if not any(row.text_id for _, row in found):
        raise already_erased(public_id)
    changing = [(table, row) for table, row in found if row.text_id and row.legal_hold != held]
    for table, row in changing:
        connection.execute(table.update().where(table.c.id == row.id).values(legal_hold=held))
    if changing:
        action = translatable("set a legal hold") if held else translatable("lifted a legal hold")
        audit.record(connection, caller.name, action, public_id)


def list_holds(connection: Connection, limit: int) -> Targets:
    """A report that is held with its case is listed only as that case."""
    own_case = (cases.c.id == reports.c.case_id) | (cases.c.public_id == reports.c.public_id)
    held_cases = select(cases.c.public_id).where(cases.c.legal_hold)
    held_reports = select(reports.c.public_id).where(reports.c.legal_hold, ~held_cases.where(own_case).exists())
    return Targets(
        cases=list(connection.scalars(held_cases.order_by(cases.c.id).limit(limit))),
        reports=list(connection.scalars(held_reports.order_by(reports.c.id).limit(limit))),
    )


def on_hold(public_id: str) -> Conflict:
    return Conflict(
        "on_legal_hold",
        "The case or report {id!r} is on legal hold. Lift that first.",
        hint="Use DELETE /holds/{{id}}.",
        id=public_id,
    )
