"""A message is a stable code, an English text with blanks, and the values for those blanks."""

from copy import copy
from dataclasses import dataclass
from typing import Literal, Self


def translatable(text: str) -> str:
    """Marks a text for the catalogue, where it is translated later than it is written."""
    return text


@dataclass(frozen=True, slots=True)
class Field:
    """A value that names a field of a request or of a file's row, such as `text` or `items.3.text`."""

    path: str


@dataclass(frozen=True, slots=True)
class Option:
    """A value that names a choice which is a flag of a command, a form field of a route and a control on a page."""

    name: str
    value: str | bool | None = None


@dataclass(frozen=True, slots=True)
class Place:
    """Where in the input something stands. A file's units count from 1, and a request's `items` from 0."""

    unit: Literal["line", "row", "item", "items"]
    number: int
    member: str = ""  # The file's name, within a zip.


class Message:
    """In `text`, `{name}` is a value and `{name!r}` is a user's words, which are shortened and quoted.

    A value may be a string, a number, a date, a `Field`, an `Option`, a `Place`, a `Message` or a list of those.
    `hint` is a further sentence for the API and the command line alone. Routes, settings and commands are named there,
    since a page names only remedies that it has a control for.
    """

    def __init__(self, code: str, text: str, /, *, hint: str = "", **values: object) -> None:
        self.code, self.text, self.hint, self.values = code, text, hint, values
        self.plural: str | None = None
        self.place: Place | None = None

    def at(self, place: Place | None) -> Self:
        placed = copy(self)
        placed.place = self.place or place
        return placed


class Plural(Message):
    """A message whose text depends on the value `count`."""

    def __init__(self, code: str, one: str, many: str, /, *, count: int, hint: str = "", **values: object) -> None:
        super().__init__(code, one, hint=hint, count=count, **values)
        self.plural = many
