"""Ids for the rows of one file. Stored cases carry those made here: a change would import old files a second time."""

import json
import re
import unicodedata
from datetime import datetime

from app.errors import Invalid
from app.text import digest, fold
from app.wording.message import Option, Place

MADE_ID = re.compile(r"(.*:)?[0-9a-f]{24}-[0-9]+")


def as_saved_anywhere(text: str) -> str:
    """Saving a file again on another system can change its line ends and how it spells accents."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


class Ids:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._first: dict[str, tuple[Place, str, str]] = {}
        self._made: dict[str, int] = {}  # How often each content has come, under the id of its first row.

    def given(self, case_id: str, text: str, place: Place, label: str = "") -> str:
        """An id from the file. It may come again with the same text, as a duplicate or a correction."""
        first, first_text, first_label = self._first.setdefault(case_id, (place, text, label))
        if text != first_text:
            raise Invalid(
                "id_repeated",
                "The id {id!r} is also on {first}, with another text. "
                "Mend it, or choose another column, or none, with {option}.",
                id=case_id,
                first=first,
                option=Option("id_column"),
            )
        if place.member != first.member and fold(label) != fold(first_label):
            raise Invalid(
                "files_disagree",
                "The id {id!r} has another label in {first}, and a case has only one. Choose one file with {option}.",
                id=case_id,
                first=first,
                option=Option("sheet"),
            )
        return self._prefix + case_id

    def of_label(self, text: str, label: str, occurred_at: datetime | None) -> str:
        return self._of([as_saved_anywhere(text), fold(label), occurred_at and occurred_at.isoformat()])

    def of_report(self, text: str, link: str | None, day: datetime | None) -> str:
        """The id ignores the time, and the order of day and month, which may be read otherwise once a sheet grows."""
        return self._of(["report", as_saved_anywhere(text), link, day and [day.year, *sorted((day.day, day.month))]])

    def _of(self, content: list[object]) -> str:
        first = f"{self._prefix}{digest(json.dumps(content))[:24]}-1"
        self._made[first] = count = self._made.get(first, 0) + 1
        return first if count == 1 else f"{first[:-1]}{count}"
