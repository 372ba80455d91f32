"""Keys, stored as hashes. They are 256 random bits, so a fast hash is enough."""

import secrets
import threading
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from app.access import audit
from app.access.roles import Caller, Role
from app.database.connection import Database
from app.database.tables import keys, now
from app.errors import CommandError
from app.text import clean, digest
from app.wording.message import translatable

MAX_NAME_LENGTH = 100

_KEYS = select(keys).order_by(keys.c.id)


def create_key(connection: Connection, caller: Caller, name: str, role: Role) -> str:
    name = clean(name).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise CommandError("bad_key_name", "A key's name must have 1 to {limit} characters.", limit=MAX_NAME_LENGTH)
    if connection.scalar(select(keys.c.id).where(keys.c.name == name, keys.c.revoked_at.is_(None))):
        raise CommandError(
            "key_exists", "There is already a key named {name!r}. Revoke it first, or choose another name.", name=name
        )
    key = f"rd_{secrets.token_hex(32)}"
    connection.execute(keys.insert().values(name=name, role=role.value, digest=digest(key), created_at=now()))
    audit.record(connection, caller.name, translatable("created key"), name)
    return key


def list_keys(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(_KEYS).all()


def revoke_key(connection: Connection, caller: Caller, name: str) -> None:
    revoke = keys.update().where(keys.c.name == clean(name), keys.c.revoked_at.is_(None)).values(revoked_at=now())
    if not connection.execute(revoke).rowcount:
        raise CommandError(
            "unknown_key_name",
            "There is no key in use named {name!r}. `replaydesk keys list` shows the names.",
            name=name,
        )
    audit.record(connection, caller.name, translatable("revoked key"), name)


class Keyring:
    """A server's copy of the keys, so that a request needs no query and predictions outlive the database."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self.refresh()

    def refresh(self) -> None:
        with self._lock:  # Held from the read on, so that an older list never replaces a newer one.
            with self._database.reading() as connection:
                rows = list_keys(connection)
            self._callers = {row.digest: Caller(row.name, Role(row.role)) for row in rows if not row.revoked_at}
            self.required = bool(rows)  # Revoked keys count: revoking the last one must not open the service.

    def caller(self, key: str) -> Caller | None:
        return self._callers.get(digest(clean(key)))
