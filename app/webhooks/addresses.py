"""The addresses that messages are sent to."""

import base64
import secrets
from datetime import datetime, timedelta
from typing import Any

import httpx
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import deliveries, now, webhooks
from app.errors import Conflict, Invalid, NotFound
from app.labels import log
from app.labels.rules import check_length
from app.wording.message import translatable

MOST_ADDRESSES = 10
MAX_URL_LENGTH = 2000
SECRET_BYTES = 32  # The specification asks for 24 to 64.
REPEATABLE_FOR = timedelta(minutes=15)


class Webhook(BaseModel):
    id: int
    url: str = Field(description="A password in it is masked.")
    created_at: datetime
    failing_since: datetime | None = Field(description="No attempt has succeeded since.")
    disabled_at: datetime | None = Field(description="When it answered 410, or was restored from a backup.")
    waiting: int = Field(description="Messages that have not yet arrived.")


class NewWebhook(BaseModel):
    id: int
    url: str
    secret: str = Field(description="The receiver verifies signatures with it. No other route shows it.")


def add_webhook(connection: Connection, caller: Caller, url: str) -> NewWebhook:
    """It gets the outcomes from now on. A prompt repeat gives the same answer, in case the first one was lost."""
    _check_url(url := url.strip())
    known = connection.execute(select(webhooks)).all()
    row = next((each for each in known if httpx.URL(each.url) == httpx.URL(url)), None)
    if row is None:
        if len(known) >= MOST_ADDRESSES:
            raise Conflict(
                "too_many_webhooks", "There can be at most {most} webhooks. Delete one first.", most=MOST_ADDRESSES
            )
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()
        adding = webhooks.insert().values(url=url, secret=secret, created_at=now(), last_event=log.head(connection))
        row = connection.execute(adding.returning(webhooks)).one()
        audit.record(connection, caller.name, translatable("added webhook"), log_name(row))
    elif now() - row.created_at > REPEATABLE_FOR:
        raise Conflict(
            "webhook_exists",
            "Webhook {id} already has this address. For a new secret, delete it and add it again.",
            id=str(row.id),
        )
    return NewWebhook(id=row.id, url=_masked(row.url), secret=row.secret)


def list_webhooks(connection: Connection) -> list[Webhook]:
    waiting = select(func.count()).where(deliveries.c.webhook_id == webhooks.c.id, deliveries.c.due_at.is_not(None))
    rows = connection.execute(select(webhooks, waiting.scalar_subquery().label("waiting")).order_by(webhooks.c.id))
    return [Webhook(**{**row._mapping, "url": _masked(row.url)}) for row in rows]


def find_webhook(connection: Connection, webhook_id: int) -> Row[Any]:
    if (row := connection.execute(select(webhooks).where(webhooks.c.id == webhook_id)).first()) is None:
        raise NotFound("unknown_webhook", "No webhook has the id {id}.", id=str(webhook_id))
    return row


def delete_webhook(connection: Connection, caller: Caller, webhook_id: int) -> None:
    """With its deliveries, sent or not."""
    row = find_webhook(connection, webhook_id)
    connection.execute(webhooks.delete().where(webhooks.c.id == webhook_id))
    audit.record(connection, caller.name, translatable("deleted webhook"), log_name(row))


def enable_webhook(connection: Connection, caller: Caller, webhook_id: int) -> None:
    row = find_webhook(connection, webhook_id)
    if row.disabled_at:
        enabling = webhooks.update().values(disabled_at=None, failing_since=None, paused_until=None)
        connection.execute(enabling.where(webhooks.c.id == webhook_id))
        audit.record(connection, caller.name, translatable("enabled webhook"), log_name(row))


def log_name(webhook: Row[Any]) -> str:
    """Its id, scheme, host and port. Any other part of a URL can be a credential."""
    url = httpx.URL(webhook.url)
    return f"{webhook.id}: {url.scheme}://{url.netloc.decode()}"


def _masked(url: str) -> str:
    parsed = httpx.URL(url)
    return str(parsed.copy_with(username=parsed.username, password="***")) if parsed.password else url


def _check_url(url: str) -> None:
    """With the parser that will send to it. The refusal does not repeat the URL, which may hold a password."""
    check_length("url", url, MAX_URL_LENGTH)
    try:
        parsed = httpx.URL(url)
        parsed.raw_host.decode().encode("idna")  # As the resolver will. It refuses an empty or overlong label.
        is_sound = (
            parsed.scheme in {"http", "https"} and parsed.host and (parsed.port is None or 0 < parsed.port < 2**16)
        )
    except (httpx.InvalidURL, UnicodeError):
        is_sound = False
    if not is_sound or any(map(str.isspace, url)):
        raise Invalid(
            "bad_webhook_url", "The address must begin with https:// or http://, name a host, and have no spaces."
        )
