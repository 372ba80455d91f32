"""What to send next, and what follows from an attempt.

The specification backs off for each message. With thousands waiting for a receiver that is down, that would try every
one of them, and leave them for hours after it is back. So a failing address is paused as a whole, and probed with one
message at a time. Only a message that fails where others arrive backs off by itself.
"""

import logging
import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from app.access import audit
from app.database.connection import Database
from app.database.tables import deliveries, now, webhooks
from app.webhooks.addresses import log_name
from app.webhooks.attempts import Attempt
from app.wording.message import translatable

logger = logging.getLogger(__name__)

ROUND_SIZE = 500
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(minutes=1)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=5), timedelta(hours=1)
PROMPT_RETRIES = 2  # After these, a failure at an address that takes other messages is put down to the message.
LONGEST_RETRY_AFTER = timedelta(days=1)
TRIED_FOR = timedelta(days=7)
FEWEST_ATTEMPTS = 10  # So that a message that grew old while the service was stopped is still given its chance.
KEPT_FOR = timedelta(days=30)
PRUNED_AT_ONCE = 5000

_UNAVAILABLE = {None, 408, 410, 429, 502, 503, 504}  # These speak of the receiver, and not of the message.
_EARLIEST = select(func.min(deliveries.c.due_at)).where(deliveries.c.webhook_id == webhooks.c.id)
_ADDRESSES = select(webhooks, _EARLIEST.scalar_subquery().label("due_at"))


def read_addresses(connection: Connection) -> Sequence[Row[Any]]:
    """Each with the `due_at` of its earliest waiting message."""
    return connection.execute(_ADDRESSES).all()


def next_round_at(webhook: Row[Any]) -> datetime | None:
    if webhook.disabled_at or not webhook.due_at:
        return None
    moment: datetime = max(webhook.due_at, webhook.paused_until or webhook.due_at)
    return moment


def read_round(connection: Connection, webhook: Row[Any]) -> Sequence[Row[Any]]:
    due = select(deliveries).where(deliveries.c.webhook_id == webhook.id, deliveries.c.due_at <= now())
    if webhook.failing_since:  # The newest untried one, so that a run of refused messages cannot hide a recovery.
        return connection.execute(due.order_by(deliveries.c.attempts, deliveries.c.due_at.desc()).limit(1)).all()
    return connection.execute(due.order_by(deliveries.c.due_at, deliveries.c.id).limit(ROUND_SIZE)).all()


def record_round(connection: Connection, webhook_id: int, attempts: Sequence[Attempt], rng: random.Random) -> None:
    """In a writing transaction. The address or its deliveries may have been deleted meanwhile."""
    webhook = connection.execute(select(webhooks).where(webhooks.c.id == webhook_id)).first()
    if not (webhook and attempts):
        return
    # A delivery that was queued anew meanwhile, or that another sender has finished, stays as it is.
    unchanged = (deliveries.c.id == bindparam("delivery")) & (deliveries.c.due_at == bindparam("was_due_at"))
    results = [
        {"delivery": each.delivery.id, "was_due_at": each.delivery.due_at, "due_at": _due_again(each, webhook, rng)}
        | {"attempts": each.delivery.attempts + 1, "attempted_at": each.at}
        | {"status": each.status, "failure": each.failure}
        for each in attempts
    ]
    connection.execute(deliveries.update().where(unchanged), results)
    _record_health(connection, webhook, attempts, rng)


def _due_again(attempt: Attempt, webhook: Row[Any], rng: random.Random) -> datetime | None:
    earlier = attempt.delivery.attempts
    if attempt.succeeded or (earlier + 1 >= FEWEST_ATTEMPTS and attempt.at - attempt.delivery.created_at > TRIED_FOR):
        return None
    if attempt.status in _UNAVAILABLE and (webhook.failing_since or earlier < PROMPT_RETRIES):
        return now()
    return now() + _jittered(min(FIRST_RETRY * 3 ** min(earlier, FEWEST_ATTEMPTS), LONGEST_RETRY), rng)


def _record_health(connection: Connection, webhook: Row[Any], attempts: Sequence[Attempt], rng: random.Random) -> None:
    name, last = log_name(webhook), attempts[-1]
    failing_since = None if any(each.succeeded for each in attempts) else webhook.failing_since or attempts[0].at
    pause = timedelta(seconds=min(max(each.retry_after for each in attempts), LONGEST_RETRY_AFTER.total_seconds()))
    if failing_since:  # A tenth of the outage so far, so that a short one is not followed by a long wait.
        pause = max(pause, _jittered(min(max((now() - failing_since) / 10, SHORTEST_PAUSE), LONGEST_PAUSE), rng))
    if failing_since and not webhook.failing_since:
        logger.warning("Webhook %s is failing (%s). Its messages wait.", name, last.failure or last.status)
    elif webhook.failing_since and not failing_since:
        logger.info("Webhook %s works again.", name)
    health = {"failing_since": failing_since, "paused_until": now() + pause if pause else None}
    if any(each.status == HTTPStatus.GONE for each in attempts):
        health["disabled_at"] = now()
        logger.warning("Webhook %s answered 410, and is disabled.", name)
        audit.record(connection, audit.RECEIVER, translatable("disabled webhook"), name)
    connection.execute(webhooks.update().where(webhooks.c.id == webhook.id).values(health))


def _jittered(wait: timedelta, rng: random.Random) -> timedelta:
    return wait * rng.uniform(0.8, 1.0)


def prune(database: Database) -> bool:
    """Abandon what has waited too long for a dead address, and delete old deliveries. True if more are left."""
    tried_since = now() - TRIED_FOR
    dead = select(webhooks.c.id).where(
        (webhooks.c.failing_since < tried_since) | (webhooks.c.disabled_at < tried_since)
    )
    waits, some = deliveries.c.due_at.is_not(None), select(deliveries.c.id).limit(PRUNED_AT_ONCE)
    hopeless = some.where(waits, deliveries.c.created_at < tried_since, deliveries.c.webhook_id.in_(dead))
    old = some.where(~waits, deliveries.c.created_at < now() - KEPT_FOR)
    with database.reading() as connection:
        if not any(connection.scalar(each.limit(1)) for each in (hopeless, old)):
            return False
    with database.writing() as connection:
        abandoned = connection.execute(deliveries.update().where(deliveries.c.id.in_(hopeless)).values(due_at=None))
        deleted = connection.execute(deliveries.delete().where(deliveries.c.id.in_(old)))
        return PRUNED_AT_ONCE in {abandoned.rowcount, deleted.rowcount}
