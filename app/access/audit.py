"""The record of who did what. Its subjects are ids and numbers, never reported text."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, RowMapping, select

from app.access.roles import Caller
from app.database.tables import audit, now
from app.wording.message import translatable

# The actors that are parts of the service.
ERASURE, RETENTION, RECEIVER = translatable("erasure"), translatable("retention"), translatable("receiver")
TRAINER = translatable("trainer")


def actor(caller: Caller, officer: str | None) -> str:
    """The name to record. Where a case system acts for an officer, it names both."""
    return caller.name if officer in {None, "", caller.name} else f"{officer} (through {caller.name})"


def record(connection: Connection, actor: str, action: str, subject: object = None) -> None:
    record_many(connection, [(actor, action, None if subject is None else str(subject))])


def record_many(connection: Connection, entries: Iterable[tuple[str, str, str | None]]) -> None:
    """Each entry is an actor, an action and a subject. An action is marked as `translatable` where it is written."""
    at = now()
    if rows := [{"at": at, "actor": actor, "action": action, "subject": subject} for actor, action, subject in entries]:
        connection.execute(audit.insert(), rows)


def list_entries(connection: Connection, before: int, limit: int) -> Iterable[RowMapping]:
    newest = select(audit).where(audit.c.id < before).order_by(audit.c.id.desc())
    return connection.execute(newest.limit(limit)).mappings()


def last_time(connection: Connection, action: str) -> datetime | None:
    newest = select(audit).where(audit.c.action == action).order_by(audit.c.id.desc()).limit(1)
    return next((entry.at for entry in connection.execute(newest)), None)
