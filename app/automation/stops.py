"""What stops all automatic decisions for as long as it lasts."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, exists, func, select

from app.automation.policy import Policy
from app.database.tables import automatic_decisions, evaluations, now, reports
from app.labels.rebuilds import withdrawal_is_due
from app.labels.reports import AUDIT_WAITS
from app.versions.source_alert import raised_source
from cl_engine import Settings

Stop = Literal["alert", "source_alert", "audits_overdue", "withdrawal", "no_ngrams"]

_HAS_ALERT = evaluations.c.figures["alert", "version"].as_integer().is_not(None)
_ALERT_STANDS = select(exists().where(_HAS_ALERT, evaluations.c.baseline_version.is_not(None)))


class WaitingAudits(NamedTuple):
    number: int
    since: datetime | None  # When the oldest was drawn.


def waiting_audits(connection: Connection) -> WaitingAudits:
    query = select(func.count(), func.min(automatic_decisions.c.made_at)).join_from(reports, automatic_decisions)
    return WaitingAudits(*connection.execute(query.where(AUDIT_WAITS)).one())


def why_stopped(connection: Connection, policy: Policy, settings: Settings) -> Stop | None:
    """`settings` are the served model's."""
    if not settings.counts_ngrams:
        return "no_ngrams"
    if connection.scalar(_ALERT_STANDS):
        return "alert"
    if raised_source(connection):
        return "source_alert"
    if withdrawal_is_due(connection):
        return "withdrawal"
    number, since = waiting_audits(connection)
    if number > policy.max_waiting_audits or (since and since < now() - timedelta(days=policy.audit_days)):
        return "audits_overdue"
    return None
