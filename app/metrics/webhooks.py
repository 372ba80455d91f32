"""How each webhook is doing, for Prometheus."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy import Connection, func, select

from app.database.tables import deliveries, webhooks

_WAITING = select(func.count()).where(deliveries.c.webhook_id == webhooks.c.id, deliveries.c.due_at.is_not(None))
_GAUGES = {
    "failing": ("1 while a webhook's attempts fail.", webhooks.c.failing_since.is_not(None)),
    "disabled": ("1 after a 410 or a restore, until it is enabled.", webhooks.c.disabled_at.is_not(None)),
    "waiting": ("A webhook's messages that have not yet arrived.", _WAITING.scalar_subquery()),
}


def webhook_gauges(connection: Connection) -> bytes:
    """Nothing if there is no webhook. Each is named by its id, since a URL can hold credentials."""
    columns = (value.label(name) for name, (_, value) in _GAUGES.items())
    rows, registry = connection.execute(select(webhooks.c.id, *columns)).mappings().all(), CollectorRegistry()
    for name, (meaning, _) in _GAUGES.items():
        gauge = Gauge(f"replaydesk_webhook_{name}", meaning, ["webhook"], registry=registry)
        for row in rows:
            gauge.labels(row["id"]).set(row[name])
    return generate_latest(registry) if rows else b""
