from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from app.labels.schemas import MAX_NUMBER, Body, Text
from app.web.context import Administering
from app.webhooks.addresses import NewWebhook, Webhook, add_webhook, delete_webhook, enable_webhook, list_webhooks
from app.webhooks.deliveries import Delivery, DeliverySearch, list_deliveries, resend, send_test

router = APIRouter(tags=["webhooks"])

Id = Annotated[int, Path(ge=1, le=MAX_NUMBER)]


class Address(Body):
    url: Text = Field(description="With http or https. A user and password in it are sent as basic authentication.")


class Webhooks(BaseModel):
    items: list[Webhook]


class Deliveries(BaseModel):
    items: list[Delivery]


@router.post("/webhooks", status_code=201)
def add(address: Address, context: Administering) -> NewWebhook:
    """Send the outcomes of reports to this address from now on. A repeat within 15 minutes gives the same answer."""
    with context.writing() as connection:
        return add_webhook(connection, context.caller, address.url)


@router.get("/webhooks")
def webhooks(context: Administering) -> Webhooks:
    with context.reading() as connection:
        return Webhooks(items=list_webhooks(connection))


@router.delete("/webhooks/{id}", status_code=204)
def delete(id: Id, context: Administering) -> None:
    """Messages that still wait for it are dropped."""
    with context.writing() as connection:
        delete_webhook(connection, context.caller, id)


@router.post("/webhooks/{id}/test", status_code=204)
def test(id: Id, context: Administering) -> None:
    """Queue a message of the type `test`. GET /webhooks/deliveries shows what becomes of it."""
    with context.writing() as connection:
        send_test(connection, context.caller, id)


@router.post("/webhooks/{id}/enable", status_code=204)
def enable(id: Id, context: Administering) -> None:
    """Go on sending after a 410 or a restore, with the messages that have waited."""
    with context.writing() as connection:
        enable_webhook(connection, context.caller, id)


@router.get("/webhooks/deliveries")
def deliveries(search: Annotated[DeliverySearch, Query()], context: Administering) -> Deliveries:
    """The messages of the last 30 days and what became of them, newest first."""
    with context.reading() as connection:
        return Deliveries(items=list_deliveries(connection, search))


@router.post("/webhooks/deliveries/{id}/resend", status_code=204)
def send_again(id: Id, context: Administering) -> None:
    """Queue the message again, with the same `webhook-id` and body."""
    with context.writing() as connection:
        resend(connection, context.caller, id)
