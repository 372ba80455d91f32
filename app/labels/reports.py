"""What a label does to the report of its case."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, bindparam, select

from app.database.tables import cases, reports
from app.labels.choices import HAS_LABEL


def close_labelled_reports(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Take the reports whose id and text have a label out of the inbox. A report's legal hold passes to its case."""
    same = (cases.c.public_id == reports.c.public_id) & (cases.c.text_id == reports.c.text_id)
    labelled = select(reports.c.id.label("report"), cases.c.id.label("case"), reports.c.legal_hold)
    rows = connection.execute(
        labelled.join_from(reports, cases, same).where(~reports.c.decided, HAS_LABEL, *among)
    ).all()
    if not rows:
        return
    closing = reports.update().where(reports.c.id == bindparam("report"))
    connection.execute(
        closing.values(decided=True, case_id=bindparam("case"), claimed_by=None),
        [{"report": row.report, "case": row.case} for row in rows],
    )
    if held := [row.case for row in rows if row.legal_hold]:
        connection.execute(cases.update().where(cases.c.id.in_(held)).values(legal_hold=True))


def reopen_reports(connection: Connection, case_ids: Collection[int]) -> None:
    """Put the reports of these cases, which have lost their last answer, back into the inbox."""
    if case_ids:
        connection.execute(
            reports.update().where(reports.c.case_id.in_(case_ids)).values(decided=False, claimed_by=None)
        )
