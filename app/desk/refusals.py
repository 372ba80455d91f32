"""Why a report or case is no longer as an officer saw it."""

from sqlalchemy import Connection, select

from app.database.tables import cases, reports
from app.desk.piles import INBOX, Pile
from app.errors import Conflict
from app.labels.case_file import case_history
from app.labels.form import Form


def why_gone(connection: Connection, pile: Pile, number: int) -> Conflict:
    return _why_report_left(connection, number) if pile is INBOX else _why_case_left(connection, pile, number)


def why_changed(connection: Connection, public_id: str) -> Conflict:
    case = case_history(connection, public_id)
    if case.status == "erased":
        return _case_erased()
    if case.status == "withdrawn":
        return Conflict("case_withdrawn_meanwhile", "This case's label was withdrawn meanwhile.")
    if case.answers and (officer := case.history[-1].officer):
        return Conflict("answers_changed_by", "{officer!r} changed this case's answers meanwhile.", officer=officer)
    if case.answers:
        return Conflict("answers_changed", "This case's answers were changed meanwhile.")
    if case.officer is None:
        return Conflict("case_changed", "This case was given the label {label!r} meanwhile.", label=case.label)
    return Conflict(
        "case_changed_by",
        "{officer!r} gave this case the label {label!r} meanwhile.",
        officer=case.officer,
        label=case.label,
    )


def _why_report_left(connection: Connection, number: int) -> Conflict:
    query = select(reports.c.text_id, reports.c.decided, cases.c.public_id, reports.c.claimed_by)
    report = connection.execute(
        query.outerjoin_from(reports, cases, reports.c.case_id == cases.c.id).where(reports.c.id == number)
    ).first()
    if report is None or report.text_id is None:
        return Conflict("report_erased", "This report was erased meanwhile.")
    if report.decided or (report.public_id and not report.claimed_by):
        return why_changed(connection, report.public_id)
    return Conflict("report_taken", "This report has gone to another officer meanwhile.")


def _why_case_left(connection: Connection, pile: Pile, number: int) -> Conflict:
    case = connection.execute(pile.rows.add_columns(pile.waiting.label("waits")).where(cases.c.id == number)).first()
    if case is None:
        return _case_erased()
    if not pile.asked(Form(connection)):
        return Conflict("question_not_asked", "This question is no longer asked.")
    if case.waits:
        return Conflict("case_taken", "This case has changed or gone to another officer meanwhile.")
    return Conflict("answer_not_needed", "This case no longer needs this answer.")


def _case_erased() -> Conflict:
    return Conflict("case_erased_meanwhile", "This case was erased meanwhile.")
