"""Putting messages into the outbox. Each is written in its cause's transaction, so that a crash cannot lose it."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.tables import deliveries, now, webhooks
from app.labels.choices import Choice, Choices
from app.labels.form import Form

AUTOMATIC_SEQUENCE = 0  # An automatic decision precedes all of its report's events, whose numbers start at 1.


class Notification(NamedTuple):
    type: str
    occurred_at: datetime
    data: Mapping[str, object]
    report: int | None = None  # The number of the report whose erasure deletes it.


def enqueue(connection: Connection, webhook_ids: Iterable[int], notifications: Sequence[Notification]) -> None:
    """Add a delivery of each notification for each of the addresses, in a writing transaction."""
    queued_at = now()
    rows = [
        {
            "webhook_id": webhook_id,
            "message_id": f"msg_{uuid.uuid4().hex}",
            "report_id": each.report,
            "payload": {"type": each.type, "timestamp": each.occurred_at.isoformat(), "data": each.data},
            "created_at": queued_at,
            "due_at": queued_at,
        }
        for webhook_id in webhook_ids
        for each in notifications
    ]
    for batch in batches(rows):
        connection.execute(deliveries.insert(), batch)


def all_addresses(connection: Connection) -> Sequence[int]:
    """Disabled ones too, so that they have missed nothing if they are enabled again."""
    return connection.scalars(select(webhooks.c.id)).all()


def outcome(
    form: Form, public_id: str, status: Literal["automatic", "decided", "queued"], choices: Choices, sequence: int
) -> dict[str, object]:
    """The `data` of a message about a report. It leaves the office, so it holds no text, link or officer's name."""
    answers = {} if form.is_plain else {"answers": form.answers(choices)}
    return {"id": public_id, "status": status, "label": form.first.label(choices), **answers, "sequence": sequence}


def announce_automatic(connection: Connection, form: Form, decisions: Sequence[tuple[int, str, int]]) -> None:
    """Each decision is a report's number, its public id, and a class of the first question. Leave audits out."""
    if not (decisions and (addresses := all_addresses(connection))):
        return
    made_at, notifications = now(), []
    for number, public_id, class_id in decisions:
        data = outcome(form, public_id, "automatic", {form.first.id: Choice((class_id,))}, AUTOMATIC_SEQUENCE)
        notifications.append(Notification("report.decided", made_at, data, number))
    enqueue(connection, addresses, notifications)


def forget_reports(connection: Connection, numbers: Sequence[int]) -> None:
    """Delete the deliveries about reports that are being erased, whether or not they were sent."""
    for batch in batches(numbers):
        connection.execute(deliveries.delete().where(deliveries.c.report_id.in_(batch)))
