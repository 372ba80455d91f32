"""Settings that the database keeps, so that all processes and commands share them."""

from typing import Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from app.database.tables import stored_settings

T = TypeVar("T")


class Stored(Generic[T]):
    def __init__(self, name: str, default: T) -> None:
        self._name, self._default, self._kind = name, default, TypeAdapter(type(default))
        self._query = select(stored_settings.c.value).where(stored_settings.c.name == name)

    def read(self, connection: Connection) -> T:
        value = connection.scalar(self._query)
        return self._default if value is None else self._kind.validate_python(value)

    def write(self, connection: Connection, value: T) -> None:
        connection.execute(stored_settings.delete().where(stored_settings.c.name == self._name))
        connection.execute(
            stored_settings.insert().values(name=self._name, value=self._kind.dump_python(value, mode="json"))
        )
