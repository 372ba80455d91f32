"""Finding a text's copies: the texts that differ from it at most in white space and in Unicode composition."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from app.database.batches import batches
from app.database.tables import cases, reports, texts

MOST_SIEVED = 60  # Characters in the pattern. A longer one would hardly rule out more texts.


class Targets(BaseModel):
    """Cases and undecided reports, by their ids."""

    cases: list[str] = []
    reports: list[str] = []


class Copies:
    """The search reads every text, so it begins in a reading transaction and only catches up under the write lock."""

    def __init__(self, connection: Connection, text_id: int | None) -> None:
        self._bare = bare(connection.scalar(select(texts.c.text).where(texts.c.id == text_id)) or "")
        self._text_ids: list[int] = [text_id] if text_id else []
        self._searched_through = 0
        self._search(connection)

    def holders(self, connection: Connection) -> Targets:
        """The cases and undecided reports that hold a copy now."""
        self._search(connection)
        found = Targets()
        for batch in batches(sorted(set(self._text_ids))):
            with_text = select(cases.c.public_id).where(cases.c.text_id.in_(batch)).order_by(cases.c.id)
            found.cases += connection.scalars(with_text)
            # `case_id` is checked in Python. In SQL, SQLite would use its index instead of that of `text_id`.
            rows = connection.execute(select(reports).where(reports.c.text_id.in_(batch)).order_by(reports.c.id))
            found.reports += [row.public_id for row in rows if row.case_id is None]
        return found

    def _search(self, connection: Connection) -> None:
        """Texts are numbered in the order of their commits, so none is passed over."""
        if self._text_ids:
            unsearched = texts.c.id > self._searched_through
            candidates = select(*texts.c["id", "text"]).where(unsearched, texts.c.text.like(sieve(self._bare)))
            rows = connection.execute(candidates.execution_options(yield_per=500))
            self._text_ids += [row.id for row in rows if bare(row.text) == self._bare]
            self._searched_through = connection.scalar(select(func.max(texts.c.id))) or 0


def other_holders(connection: Connection, public_id: str, *, of_report: bool) -> Targets:
    """What else holds a copy of a case's or a report's text. A case's own report is erased with it, so is left out."""
    case_text, report_text = (
        connection.scalar(select(table.c.text_id).where(table.c.public_id == public_id)) for table in (cases, reports)
    )
    text_id = report_text if of_report else case_text
    found = Copies(connection, text_id).holders(connection)
    return Targets(
        cases=[each for each in found.cases if each != public_id or of_report],
        reports=[each for each in found.reports if each != public_id or report_text != text_id],
    )


def bare(text: str) -> str:
    """The form in which copies are equal. Words stay apart, since joining two can change what a text says."""
    spaced = unicodedata.normalize("NFC", " ".join(text.replace("\u200b", "").replace("\ufeff", "").split()))
    return re.sub(r"(?<!\w) | (?!\w)", "", spaced)


def sieve(bare_text: str) -> str:
    """A LIKE pattern that every copy matches: those letters and digits, in order, that have only one spelling.

    >>> sieve(bare("Grüße, 5 % Köln"))
    '%G%r%ß%e%5%l%n%'
    """
    fixed = [
        letter
        for letter, following in pairwise(f"{bare_text} ")
        if letter.isalnum()
        and unicodedata.is_normalized("NFD", letter)
        and not unicodedata.category(following).startswith("M")  # A mark may be one character with its letter.
        and letter not in _letters_with_twins()
    ]
    return "%".join(["", *fixed[:MOST_SIEVED], ""])


@cache
def _letters_with_twins() -> frozenset[str]:
    """Such as K, which the Kelvin sign stands for. No character past the third plane has a decomposition."""
    decomposed = {letter: unicodedata.normalize("NFD", letter) for letter in map(chr, range(0x30000))}
    return frozenset(plain for letter, plain in decomposed.items() if len(plain) == 1 and plain != letter)
