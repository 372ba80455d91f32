"""How each webhook is doing, for Prometheus."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy import Connection

from app.webhooks.addresses import list_webhooks


def webhook_gauges(connection: Connection) -> bytes:
    """Nothing if there is no webhook. Each is named by its id, since a URL can hold credentials."""
    if not (webhooks := list_webhooks(connection)):
        return b""
    registry = CollectorRegistry()
    failing, disabled, waiting = (
        Gauge(f"replaydesk_webhook_{name}", meaning, ["webhook"], registry=registry)
        for name, meaning in [
            ("failing", "1 while a webhook's attempts fail."),
            ("disabled", "1 after a 410 or a restore, until it is enabled."),
            ("waiting", "A webhook's messages that have not yet arrived."),
        ]
    )
    for each in webhooks:
        failing.labels(each.id).set(each.failing_since is not None)
        disabled.labels(each.id).set(each.disabled_at is not None)
        waiting.labels(each.id).set(each.waiting)
    return generate_latest(registry)
