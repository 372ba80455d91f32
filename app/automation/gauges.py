"""Whether automatic decisions are being made, for Prometheus."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy import Connection

from app.automation.policy import POLICY, is_on
from app.automation.stops import waiting_audits, why_stopped
from cl_engine import Settings


def automation_gauges(connection: Connection, served: Settings) -> bytes:
    """Nothing while they are off."""
    if not is_on(connection):
        return b""
    registry, is_stopped = CollectorRegistry(), why_stopped(connection, POLICY.read(connection), served) is not None
    for name, meaning, value in [
        ("stopped", "1 while all automatic decisions have stopped by themselves.", is_stopped),
        ("waiting_audits", "Audits in the inbox.", waiting_audits(connection).number),
    ]:
        Gauge(f"replaydesk_automation_{name}", meaning, registry=registry).set(value)
    return generate_latest(registry)
