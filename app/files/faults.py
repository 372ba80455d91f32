"""All that is wrong with one file, whichever stage finds it."""

from bisect import insort
from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from app.errors import SCREENFUL, Faults, Invalid, ServiceError
from app.wording.message import Message, Option, Place

# By a fault's code, what only those who bring a file can do about it.
_REMEDIES = {
    "class_not_allowed": Message(
        "map_classes", "If the file names classes otherwise, match them with {map}.", map=Option("map")
    )
}


class _Entry(NamedTuple):
    position: tuple[str, int, int]  # The member of a zip, the line, and the order in which faults were found.
    message: Message
    kind: type[ServiceError]


class FileFaults(Faults):
    """Lists faults in the file's order. Each kind gets its share of the screen, so that none hides another."""

    def __init__(self) -> None:
        super().__init__()
        self._by_code: dict[str, list[_Entry]] = defaultdict(list)

    def add(self, error: ServiceError, place: Place | None = None) -> None:
        for message in error.messages:
            self._count += 1
            at = message.place or place
            position = (at.member, at.number, self._count) if at else ("", 0, self._count)
            earliest = self._by_code[message.code]
            insort(earliest, _Entry(position, message.at(place), type(error)))
            del earliest[SCREENFUL:]
            if remedy := _REMEDIES.get(message.code):
                self.once(remedy, at)

    def note(self, message: Message, place: Place | None = None) -> None:
        self.add(Invalid.of(message), place)

    def once(self, message: Message, place: Place | None) -> None:
        """Note only the first fault with this code, since one option mends them all."""
        if message.code not in self._by_code:
            self.note(message, place)

    def refuse(self) -> None:
        in_turn = [fault for turn in zip_longest(*self._by_code.values()) for fault in turn if fault]
        if listed := sorted(in_turn[:SCREENFUL]):
            self._kind, self._listed = listed[0].kind, [fault.message for fault in listed]
        super().refuse()
