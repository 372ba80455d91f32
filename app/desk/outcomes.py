"""What has become of a report, and the appeal against an automatic decision."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from app.access import audit
from app.access.roles import Caller, Right
from app.database.batches import rows_in
from app.database.tables import automatic_decisions, cases, events, reports
from app.errors import Conflict
from app.labels.choices import Choice, Choices, read_choices
from app.labels.form import Answer, Form
from app.labels.reports import already_erased, appeal_reports, unknown_report
from app.wording.message import translatable

_REPORTS = (
    select(reports, cases.c.last_event, events.c.created_at)
    .add_columns(*automatic_decisions.c["class_id", "confidence", "version", "made_at", "appealed_at"])
    .outerjoin_from(reports, cases, cases.c.id == reports.c.case_id)
    .outerjoin(events, events.c.number == cases.c.last_event)
    .outerjoin(automatic_decisions, (automatic_decisions.c.report_id == reports.c.id) & ~automatic_decisions.c.is_audit)
)


class AutomaticDecision(BaseModel):
    label: str
    confidence: float
    model_version: int
    decided_at: datetime
    appealed_at: datetime | None


class Outcome(BaseModel):
    id: str
    status: Literal["queued", "automatic", "decided", "erased"] = Field(description="`decided` means by a person.")
    label: str | None = Field(description="Null while it is queued, also after an appeal.")
    answers: dict[str, Answer] = Field({}, description="Only with a form.")
    received_at: datetime
    decided_at: datetime | None
    automatic: AutomaticDecision | None = Field(description="It stays after an appeal. An audit has none.")


def read_outcomes(connection: Connection, caller: Caller, ids: Iterable[str]) -> dict[str, Outcome]:
    """Of those reports that the caller may see. A key that may not read labels sees those that it has sent."""
    seen = _REPORTS if caller.may(Right.READ) else _REPORTS.where(reports.c.sent_by == caller.name)
    if not (rows := list(rows_in(connection, seen, reports.c.public_id, ids))):
        return {}
    form, stored = Form(connection), read_choices(connection, (row.last_event for row in rows if row.last_event))
    return {row.public_id: _outcome(form, row, stored[row.last_event]) for row in rows}


def read_outcome(connection: Connection, caller: Caller, public_id: str) -> Outcome:
    if outcome := read_outcomes(connection, caller, [public_id]).get(public_id):
        return outcome
    raise unknown_report(public_id)


def appeal(connection: Connection, caller: Caller, public_id: str) -> Outcome:
    """Put an automatic report into the inbox. A repeat changes nothing, and nor does it for a report that waits."""
    outcome = read_outcome(connection, caller, public_id)
    if outcome.status == "erased":
        raise already_erased(public_id)
    if outcome.status == "decided" and not outcome.automatic:
        raise Conflict(
            "decided_by_a_person", "The report {id!r} was decided by a person, not automatically.", id=public_id
        )
    if outcome.status == "automatic":
        appeal_reports(connection, reports.c.public_id == public_id)
        audit.record(connection, caller.name, translatable("appealed"), public_id)
    return read_outcome(connection, caller, public_id)


def _outcome(form: Form, row: Row[Any], labelled: Choices) -> Outcome:
    automatic = None
    if row.class_id in form.first.classes.current:
        automatic = AutomaticDecision(
            label=form.first.classes.name(row.class_id),
            confidence=row.confidence,
            model_version=row.version,
            decided_at=row.made_at,
            appealed_at=row.appealed_at,
        )
    fields: dict[str, Any] = {"status": "queued" if row.text_id else "erased", "decided_at": None}
    choices: Choices = {}
    if row.text_id and row.decided and row.case_id:
        fields, choices = {"status": "decided", "decided_at": row.created_at}, labelled
    elif automatic and row.decided:
        fields, choices = {"status": "automatic", "decided_at": row.made_at}, {form.first.id: Choice((row.class_id,))}
    if not form.is_plain:
        fields["answers"] = form.answers(choices)
    label = form.first.label(choices)
    return Outcome(id=row.public_id, label=label, received_at=row.received_at, automatic=automatic, **fields)
