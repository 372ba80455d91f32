"""The states of a report, and what a label or an appeal does to them."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from app.database.tables import automatic_decisions, cases, choices, now, questions, reports
from app.errors import Conflict, NotFound
from app.labels.choices import HAS_LABEL
from app.labels.weights import APPEAL

WAITING = ~reports.c.decided & reports.c.text_id.is_not(None)
AUTOMATIC = reports.c.decided & reports.c.case_id.is_(None) & reports.c.text_id.is_not(None)
AUDIT_WAITS = ~reports.c.decided & (reports.c.weight > APPEAL)

_OWN_CASE = (cases.c.public_id == reports.c.public_id) & (cases.c.text_id == reports.c.text_id) & HAS_LABEL
_ANSWERS_FIRST = (
    exists()
    .where(choices.c.event == cases.c.last_event, choices.c.question_id == questions.c.id, questions.c.place == 0)
    .correlate(cases)
)


def take_labels(connection: Connection, ids: Collection[str]) -> None:
    """Close the reports that these cases answer, and pass their weights on.

    An answer to an automatic report's first question is an appeal. One to another question leaves the decision
    standing, but was no more drawn at random.
    """
    named, weight = reports.c.public_id.in_(ids), func.coalesce(reports.c.weight, APPEAL).label("weight")
    passed = select(cases.c.id.label("case"), weight).join_from(reports, automatic_decisions).join(cases, _OWN_CASE)
    if weights := connection.execute(passed.where(named)).mappings().all():
        connection.execute(cases.update().where(cases.c.id == bindparam("case")), list(map(dict, weights)))
        appeal_reports(connection, named, exists().where(_OWN_CASE, _ANSWERS_FIRST).correlate(reports))
    close_labelled_reports(connection, named)


def appeal_reports(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Put the automatic ones into the inbox, where the model's answer is not shown."""
    # Not `AUTOMATIC` in SQL, since SQLite would take the index of `case_id` for the narrower one.
    found = connection.execute(select(*reports.c["id", "case_id"]).where(reports.c.decided, *among))
    if numbers := [row.id for row in found if row.case_id is None]:
        appealed = reports.update().where(reports.c.id.in_(numbers))
        connection.execute(appealed.values(decided=False, weight=APPEAL, blind=True))
        own = automatic_decisions.c.report_id.in_(numbers)
        connection.execute(automatic_decisions.update().where(own).values(appealed_at=now()))


def close_labelled_reports(connection: Connection, *among: ColumnElement[bool]) -> None:
    """Take the reports whose id and text have a label out of the inbox. A report's legal hold passes to its case.

    An audit or an appeal waits on until the first question is answered.
    """
    labelled = select(reports.c.id.label("report"), cases.c.id.label("case"), reports.c.legal_hold)
    rows = connection.execute(
        labelled.join_from(reports, cases, _OWN_CASE).where(
            ~reports.c.decided, reports.c.weight.is_(None) | _ANSWERS_FIRST, *among
        )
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


def unknown_report(public_id: str) -> NotFound:
    return NotFound("unknown_report", "No report has the id {id!r}.", id=public_id)


def already_erased(public_id: str) -> Conflict:
    return Conflict("already_erased", "The case or report {id!r} is already erased.", id=public_id)
