"""Erasing what is older than the retention period, once a month so that it costs one rebuild a month."""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller, Role
from app.database.connection import Database, read_state, set_state
from app.database.tables import cases, now, reports
from app.erasure.erasing import erase_cases, erase_reports
from app.errors import Conflict
from app.labels.rules import period_of
from app.metrics.past import keep_scores

RETENTION = Caller("retention", Role.ADMIN, has_key=False)


class Expired(BaseModel):
    cases: int
    reports: int


def set_retention(connection: Connection, caller: Caller, days: int | None) -> None:
    """It first runs by itself next month, so that a mistyped number erases nothing at once."""
    set_state(connection, retention_days=days, retention_month=period_of(now(), "month"))
    audit.record(connection, caller.name, "set retention", f"{days} days" if days else "none")


def run_retention(connection: Connection, caller: Caller, *, dry_run: bool = False) -> Expired:
    days = read_state(connection).retention_days
    if days is None:
        raise Conflict("No retention period is set. Set one with PUT /retention.")
    cutoff = now() - timedelta(days=days)
    old = select(cases.c.id, cases.c.period).where(cases.c.occurred_at < cutoff, ~cases.c.legal_hold)
    old_cases = connection.execute(old).all()
    old_reports = (reports.c.received_at < cutoff) & reports.c.case_id.is_(None) & reports.c.text_id.is_not(None)
    expired = Expired(
        cases=len(old_cases), reports=len(connection.execute(select(reports.c.id).where(old_reports)).all())
    )
    if not dry_run:
        keep_scores(connection, {case.period for case in old_cases})
        erase_cases(connection, [case.id for case in old_cases])
        erase_reports(connection, old_reports)
        set_state(connection, retention_month=period_of(now(), "month"))
        audit.record(connection, caller.name, "erased", f"{expired.cases} cases and {expired.reports} reports by age")
    return expired


def run_retention_if_due(database: Database) -> None:
    with database.reading() as connection:
        current = read_state(connection)
    if current.retention_days and current.retention_month != period_of(now(), "month"):
        with database.writing() as connection:
            run_retention(connection, RETENTION)
