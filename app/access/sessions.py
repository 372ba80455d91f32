"""A browser's sign-in. Its cookie holds a token of its own, never the key."""

import secrets
from datetime import timedelta

from sqlalchemy import select

from app.access.roles import Caller, Role
from app.database.connection import Database
from app.database.tables import keys, now, sessions
from app.text import clean, digest

LIFETIME = timedelta(hours=12)


def sign_in(database: Database, key: str) -> str | None:
    """A token for the cookie, or None if the key is not valid."""
    with database.reading() as connection:
        valid = select(keys.c.id).where(keys.c.digest == digest(clean(key)), keys.c.revoked_at.is_(None))
        if (key_id := connection.scalar(valid)) is None:
            return None
    token = secrets.token_urlsafe(32)
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at < now()))
        connection.execute(sessions.insert().values(digest=digest(token), key_id=key_id, expires_at=now() + LIFETIME))
    return token


def sign_out(database: Database, token: str) -> None:
    with database.writing() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == digest(token)))


def session_caller(database: Database, token: str) -> Caller | None:
    with database.reading() as connection:
        row = connection.execute(
            select(keys.c.name, keys.c.role)
            .join(sessions)
            .where(sessions.c.digest == digest(token), sessions.c.expires_at > now(), keys.c.revoked_at.is_(None))
        ).first()
    return Caller(row.name, Role(row.role)) if row else None
