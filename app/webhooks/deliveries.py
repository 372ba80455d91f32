"""What an administrator sees of the outbox, and can do with it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, case, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import deliveries, now, webhooks
from app.errors import Conflict, NotFound
from app.labels.queries import Paging
from app.labels.schemas import MAX_NUMBER
from app.webhooks.addresses import find_webhook, log_name
from app.webhooks.attempts import Failure
from app.webhooks.outbox import Notification, enqueue
from app.wording.message import translatable

State = Literal["waiting", "delivered", "abandoned"]

_STATE = case(
    (deliveries.c.due_at.is_not(None), "waiting"),
    (deliveries.c.status.between(200, 299), "delivered"),
    else_="abandoned",
)


class Delivery(BaseModel):
    id: int
    webhook_id: int
    message_id: str = Field(description="The header `webhook-id`, the same in every attempt.")
    payload: dict[str, Any]
    state: State
    created_at: datetime = Field(description="When it was queued, or last sent again.")
    attempts: int
    attempted_at: datetime | None
    status: int | None = Field(description="The receiver's, in the last attempt.")
    failure: Failure | None = Field(description="Why the last attempt got no status.")


class DeliverySearch(Paging):
    webhook_id: int | None = Field(None, ge=1, le=MAX_NUMBER)
    state: State | None = None


def list_deliveries(connection: Connection, search: DeliverySearch) -> list[Delivery]:
    """Newest first."""
    found = select(deliveries, _STATE.label("state")).order_by(deliveries.c.created_at.desc(), deliveries.c.id.desc())
    if search.webhook_id:
        found = found.where(deliveries.c.webhook_id == find_webhook(connection, search.webhook_id).id)
    if search.state:
        found = found.where(_STATE.in_([search.state]))
    return [Delivery(**row) for row in connection.execute(found.limit(search.limit).offset(search.offset)).mappings()]


def send_test(connection: Connection, caller: Caller, webhook_id: int) -> None:
    webhook = _end_pause(connection, webhook_id)
    enqueue(connection, [webhook_id], [Notification("test", now(), {})])
    audit.record(connection, caller.name, translatable("tested webhook"), log_name(webhook))


def resend(connection: Connection, caller: Caller, delivery_id: int) -> None:
    """Queue the message as if it were new, under its old id."""
    chosen = deliveries.c.id == delivery_id
    if (delivery := connection.execute(select(deliveries).where(chosen)).first()) is None:
        raise NotFound("unknown_delivery", "No delivery has the id {id}.", id=str(delivery_id))
    _end_pause(connection, delivery.webhook_id)
    untried = {"attempts": 0, "attempted_at": None, "status": None, "failure": None}
    connection.execute(deliveries.update().where(chosen).values(created_at=now(), due_at=now(), **untried))
    audit.record(connection, caller.name, translatable("resent message"), delivery.message_id)


def _end_pause(connection: Connection, webhook_id: int) -> Row[Any]:
    """Whoever has just mended a receiver wants to see the result now."""
    webhook = find_webhook(connection, webhook_id)
    if webhook.disabled_at:
        raise Conflict(
            "webhook_disabled",
            "Webhook {id} is disabled. Enable it first.",
            hint="Use POST /webhooks/{id}/enable.",
            id=str(webhook_id),
        )
    connection.execute(webhooks.update().where(webhooks.c.id == webhook_id).values(paused_until=None))
    return webhook
