"""Failures that a user can act on. Each holds messages that name the cause and the remedy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Self, TypeVar

from app.wording.audiences import COMMAND
from app.wording.message import Message, Place

SCREENFUL = 20

T = TypeVar("T")


class ServiceError(Exception):
    """Takes the arguments of a `Message`. As a string, it is worded for the command line and the log."""

    status = 500

    def __init__(self, code: str, text: str, /, *, hint: str = "", **values: object) -> None:
        self.messages: Sequence[Message] = [Message(code, text, hint=hint, **values)]

    @classmethod
    def of(cls, *messages: Message) -> Self:
        self = cls.__new__(cls)
        self.messages = messages
        return self

    @property
    def code(self) -> str:
        return self.messages[0].code

    def __str__(self) -> str:
        return COMMAND.lines(self.messages)


class CommandError(ServiceError):
    """One that only a command can meet, such as a bad flag. No page shows it, so it needs no translation."""


class Unauthorized(ServiceError):
    status = 401


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class Invalid(ServiceError):
    status = 422


class Unavailable(ServiceError):
    status = 503


class Faults:
    """Gathers what is wrong with one input, so that a refusal lists it all at once, up to a screenful."""

    def __init__(self) -> None:
        self._kind: type[ServiceError] = Invalid
        self._listed: list[Message] = []
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._count)

    def add(self, error: ServiceError, place: Place | None = None) -> None:
        if not self:
            self._kind = type(error)
        self._listed += [message.at(place) for message in error.messages[: SCREENFUL - len(self._listed)]]
        self._count += len(error.messages)

    @contextmanager
    def at(self, place: Place | None = None) -> Iterator[None]:
        """Note a fault that the block raises, and go on after the block."""
        try:
            yield
        except (Invalid, Conflict) as error:
            self.add(error, place)

    def passing(
        self, items: Sequence[T], places: Sequence[Place], check: Callable[[T], object]
    ) -> list[tuple[Place | None, T]]:
        """The items that pass a check, each with its place if places are given."""
        sound: list[tuple[Place | None, T]] = []
        for item, place in zip_longest(items, places):
            with self.at(place):
                check(item)
                sound.append((place, item))
        return sound

    def refuse(self) -> None:
        """Raise the faults, if there are any, with the status of the first."""
        if self._count > SCREENFUL:
            more = Message("more_faults", "… and {count} more.", count=self._count - SCREENFUL)
            raise self._kind.of(*self._listed, more)
        if self:
            raise self._kind.of(*self._listed)
