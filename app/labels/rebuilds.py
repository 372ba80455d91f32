"""Changes to the past, which learning on cannot follow. Each asks for a rebuild, through the database."""

from sqlalchemy import Connection, exists, func, select

from app.database.tables import erasures, now, rebuilds
from cl_engine import Settings


def request_rebuild(
    connection: Connection, reason: str, settings: Settings | None = None, *, by_date: bool = False
) -> int:
    """All the requests that are open when a rebuild starts share it."""
    values = {"reason": reason, "settings": settings and settings.model_dump(), "by_date": by_date}
    added = rebuilds.insert().values(**values, requested_at=now()).returning(rebuilds.c.id)
    return int(connection.execute(added).scalar_one())


def rebuild_is_due(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(rebuilds.c.finished_at.is_(None)))))


def erasures_pending(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(erasures)).scalar_one()
