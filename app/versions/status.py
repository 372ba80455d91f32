"""Which version is served, and how learning is going."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from app.database.tables import learning, serving


class Pointer(NamedTuple):
    latest_version: int
    pinned_version: int | None
    rebuilt_version: int
    highest_number: int
    dated_through: int

    @property
    def served(self) -> int:
        return self.pinned_version or self.latest_version


class Learning(NamedTuple):
    paused: bool
    error: str | None
    notice: str | None


def read_pointer(connection: Connection) -> Pointer:
    return Pointer(*connection.execute(select(*serving.c[Pointer._fields])).one())


def read_learning(connection: Connection) -> Learning:
    return Learning(*connection.execute(select(*learning.c[Learning._fields])).one())
