"""Requests for a rebuild, kept in the database. Updates cannot follow a change to what was already learned."""

from enum import StrEnum

from sqlalchemy import Connection, bindparam, exists, func, select

from app.database.tables import erasures, now, rebuilds
from app.labels import log
from cl_engine import Settings

IS_OPEN = rebuilds.c.finished_at.is_(None)


class Reason(StrEnum):
    ORDER = "an operator asked for it"
    CANDIDATE = "an operator asked for a candidate"
    ERASURE = "cases were erased"
    WITHDRAWAL = "labels were withdrawn"
    MERGE = "classes were merged"
    DATES = "cases moved to another period"
    DAMAGE = "a checkpoint was damaged"
    REVOCATION = "a tuned encoder was revoked"
    PAUSE = "a pause ended"


_IS_DUE, _NEWEST = select(exists().where(IS_OPEN)), select(func.max(rebuilds.c.id))
_WITHDRAWAL_IS_DUE = select(
    exists().where(IS_OPEN, rebuilds.c.id > bindparam("after"), rebuilds.c.reason == Reason.WITHDRAWAL)
)
_ERASURE_COUNT = select(func.count()).select_from(erasures)


def request_rebuild(
    connection: Connection, reason: Reason, settings: Settings | None = None, *, by_date: bool = False
) -> int:
    """Call after the change is in the log. All the requests that are open when a rebuild starts share it."""
    added = rebuilds.insert().values(
        reason=reason,
        settings=settings and settings.model_dump(),
        by_date=by_date,
        last_event=log.head(connection),
        requested_at=now(),
    )
    return int(connection.execute(added.returning(rebuilds.c.id)).scalar_one())


def newest_rebuild(connection: Connection) -> int:
    return connection.scalar(_NEWEST) or 0


def rebuild_is_due(connection: Connection) -> bool:
    return bool(connection.scalar(_IS_DUE))


def withdrawal_is_due(connection: Connection, *, after: int = 0) -> bool:
    """Whether an open request with an id above `after` waits for withdrawn labels to be unlearned."""
    return bool(connection.scalar(_WITHDRAWAL_IS_DUE, {"after": after}))


def erasures_pending(connection: Connection) -> int:
    return connection.execute(_ERASURE_COUNT).scalar_one()
