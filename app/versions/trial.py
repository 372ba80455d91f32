"""Facts about a candidate that its comparison, its report and its promotion share."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from app.database.tables import rebuilds, versions
from app.labels.rebuilds import Reason
from app.versions.lineages import Lineage, Status, live_lineages
from cl_engine import Settings

_REQUESTS = select(*rebuilds.c["id", "by_date"]).where(rebuilds.c.reason == Reason.CANDIDATE)


class Request(NamedTuple):
    number: int
    by_date: bool


def candidate_request(connection: Connection) -> Request:
    """The request that asked for the candidate. Unlike the lineage, it stays when the candidate starts over."""
    return Request(*connection.execute(_REQUESTS.order_by(rebuilds.c.id.desc()).limit(1)).one())


def is_on_trial(connection: Connection, request: int) -> bool:
    """Whether the candidate that this request asked for is still there."""
    return Status.CANDIDATE in live_lineages(connection) and candidate_request(connection).number == request


def has_learned(connection: Connection, lineage: Lineage) -> bool:
    """Whether its head can answer. Held-out labels make updates too, but only a trained one opens a period."""
    return bool(connection.scalar(select(versions.c.periods).where(versions.c.version == lineage.head_version)))


def differing_names(settings: Settings, other: Settings) -> list[str]:
    theirs = other.flat()
    return [name for name, value in settings.flat().items() if value != theirs[name]]
