"""The two ways in which an administrator ends the alert about a source."""

from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import reports, sources
from app.errors import NotFound
from app.labels.reports import WAITING
from app.labels.withdrawal import Traced, Withdrawal, withdraw_labels
from app.versions.published import read_pointer, resume_serving, roll_back
from app.versions.source_alert import Finding, can_roll_back, raised_source
from app.wording.message import translatable

_INBOX_SIZE = select(func.count()).select_from(reports).where(WAITING)


class Remedied(BaseModel):
    rolled_back: bool = Field(description="False if the last good version is no longer kept.")
    ends_rollback: bool = Field(description="Whether an administrator's own rollback stood, which the remedy ends.")
    model_version: int = Field(description="The version that is served when the rebuild begins.")
    labels: int = Field(description="Those withdrawn.")
    opinions: int = Field(description="The source's opinions of that time, which are withdrawn too.")
    reports: int = Field(description="Those that return to the inbox.")


def remedy(connection: Connection, caller: Caller, alert_id: int, *, dry_run: bool = False) -> Remedied:
    """Serve the last good version until the model is rebuilt without the source's labels since then.

    A dry run does the same and rolls the transaction back, so that its figures are exact.
    """
    row, inbox_size = _end_alert(connection, alert_id), connection.execute(_INBOX_SIZE).scalar_one()
    before = read_pointer(connection)
    audit.record(connection, caller.name, translatable("remedied the source alert"), alert_id)
    if rolled_back := can_roll_back(connection, row):
        roll_back(connection, caller, row.baseline_version)
    withdrawal = Withdrawal(officer=row.officer, import_id=row.import_id)
    withdrawn = withdraw_labels(
        connection, caller, withdrawal, Traced(alert_id, Finding.model_validate(row.evidence).first_event)
    )
    resume_serving(connection, caller)
    done = Remedied(
        rolled_back=rolled_back,
        ends_rollback=bool(before.pinned_version) and not before.resuming,
        model_version=read_pointer(connection).served,
        labels=withdrawn.labels,
        opinions=withdrawn.opinions,
        reports=connection.execute(_INBOX_SIZE).scalar_one() - inbox_size,
    )
    if dry_run:
        connection.rollback()
    return done


def dismiss(connection: Connection, caller: Caller, alert_id: int) -> None:
    """The labels stay. An officer is watched afresh, and the rest of an import not at all."""
    _end_alert(connection, alert_id)
    audit.record(connection, caller.name, translatable("dismissed the source alert"), alert_id)


def _end_alert(connection: Connection, alert_id: int) -> Row[Any]:
    row = raised_source(connection)
    if row is None or row.id != alert_id:
        raise NotFound(
            "unknown_source_alert",
            "No alert with the id {id} stands. It may have been remedied or dismissed already.",
            hint="GET /metrics has the one that stands, as source_alert.",
            id=str(alert_id),
        )
    connection.execute(sources.delete().where(sources.c.id == alert_id))
    return row
