"""Erasing what is older than the retention period, once a month so that it costs one rebuild a month."""

import time
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, false, select

from app.access import audit
from app.access.roles import Caller, Role
from app.database.connection import Database
from app.database.stored import Stored
from app.database.tables import cases, now, reports
from app.erasure.erasing import erase_cases, erase_reports
from app.erasure.holds import CASE_IS_HELD, REPORT_IS_HELD
from app.errors import Conflict
from app.labels.rules import period_of
from app.metrics.decisions import keep_groups
from app.metrics.past import ask_for_scores, keep_scores
from app.text import digest
from app.wording.message import translatable

RETENTION = Caller(audit.RETENTION, Role.ADMIN, has_key=False)
PATIENCE_SECONDS = 20  # How long a request waits for its cases to be scored.


class Policy(BaseModel):
    days: int | None = None
    ran_in: str = ""  # The last month in which it was applied.


POLICY = Stored("retention", Policy())


class Expired(BaseModel):
    cases: int
    reports: int


class Expiry:
    """The cases and undecided reports from before a time, but for those on hold, as one transaction sees them."""

    def __init__(self, connection: Connection, before: datetime) -> None:
        self.old_cases = (cases.c.occurred_at < before) & ~CASE_IS_HELD
        undecided = reports.c.case_id.is_(None) & reports.c.text_id.is_not(None)
        self.old_reports = (reports.c.received_at < before) & undecided & ~REPORT_IS_HELD
        self.cases = connection.scalars(select(cases.c.id).where(self.old_cases).order_by(cases.c.id)).all()
        self.reports = connection.scalars(select(reports.c.id).where(self.old_reports).order_by(reports.c.id)).all()
        self.counts = Expired(cases=len(self.cases), reports=len(self.reports))

    def awaits_scores(self, connection: Connection) -> bool:
        """Whether old cases have yet to be scored. If so, this asks the trainer to learn the waiting labels."""
        return bool(self.cases) and ask_for_scores(connection, self.old_cases)

    @property
    def fingerprint(self) -> str:
        """Differs as soon as one case or report does."""
        return digest(f"{self.cases} {self.reports}")


def set_retention(connection: Connection, caller: Caller, days: int | None) -> None:
    """It first runs by itself next month, so that a mistyped number erases nothing at once."""
    if POLICY.read(connection).days != days:
        POLICY.write(connection, Policy(days=days, ran_in=period_of(now(), "month")))
        audit.record(connection, caller.name, translatable("set retention"), f"{days} days" if days else "none")


def cutoff(days: int) -> datetime:
    return now() - timedelta(days=days)


def expires_soon(connection: Connection) -> ColumnElement[bool]:
    """Selects the cases that next month's run will erase, if at least half of their time is over."""
    if (days := POLICY.read(connection).days) is None:
        return false()
    next_run = (now().replace(day=1) + timedelta(days=32)).replace(day=2)  # It may take until the second to begin.
    return (cases.c.occurred_at < cutoff(days) + min(next_run - now(), timedelta(days=days) / 2)) & ~CASE_IS_HELD


def saved_cutoff(connection: Connection) -> datetime:
    if (days := POLICY.read(connection).days) is None:
        raise Conflict("no_retention_period", "No retention period is set.", hint="Set one with PUT /retention.")
    return cutoff(days)


def run_retention(database: Database, caller: Caller, before: datetime, fingerprint: str | None = None) -> Expired:
    """With a `fingerprint`, erase exactly the expiry that had it. A repeat finds nothing left and does nothing.

    If the scores take too long, a person who has counted is asked to try again, and a program's request is carried out.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with database.writing() as connection:
            expiry = Expiry(connection, before)
            if fingerprint and not (expiry.cases or expiry.reports):
                return expiry.counts
            if fingerprint not in {None, expiry.fingerprint}:
                raise Conflict(
                    "expiry_changed",
                    "The cases and reports of that age have changed since they were counted. Nothing was erased. "
                    "Try again to see the new numbers.",
                )
            late = time.monotonic() > deadline
            if not expiry.awaits_scores(connection) or (late and not fingerprint):
                _erase(connection, caller, expiry)
                return expiry.counts
        if late:
            raise Conflict(
                "scores_not_ready",
                "The old cases are still being learned and scored, and their periods' scores would be lost. "
                "Try again shortly.",
            )
        time.sleep(0.5)


def run_retention_if_due(database: Database) -> None:
    with database.reading() as connection:
        if not _is_due(connection):
            return
    with database.writing() as connection:
        if not _is_due(connection):  # Retention may have been turned off since the first look.
            return
        expiry = Expiry(connection, saved_cutoff(connection))
        if not expiry.awaits_scores(connection):
            _erase(connection, RETENTION, expiry)
            POLICY.write(connection, Policy(days=POLICY.read(connection).days, ran_in=period_of(now(), "month")))


def _is_due(connection: Connection) -> bool:
    policy = POLICY.read(connection)
    return bool(policy.days and policy.ran_in != period_of(now(), "month"))


def _erase(connection: Connection, caller: Caller, expiry: Expiry) -> None:
    keep_scores(connection, expiry.old_cases)
    keep_groups(connection, expiry.old_cases | expiry.old_reports)
    erase_cases(connection, expiry.cases)
    erase_reports(connection, expiry.reports)
    subject = f"{len(expiry.cases)} cases and {len(expiry.reports)} reports by age"
    audit.record(connection, caller.name, translatable("erased"), subject)
