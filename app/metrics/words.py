"""The share of each period's words that no earlier period had, as `cl_engine.evaluation.vocabulary` defines it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.database.batches import rows_in
from app.database.tables import cases, texts

CHARACTERS_PER_PERIOD = 100_000  # Of text whose words are counted. It bounds memory.
_READ_AT_ONCE = 200
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Words:
    """The words in the texts of a period's first cases."""

    case_ids: list[int] = field(default_factory=list)
    characters: int = 0
    counts: Counter[str] = field(default_factory=Counter)

    def following(self, connection: Connection, case_ids: NDArray[np.int32]) -> "Words":
        """The words of a period that now has these cases. It reads on from here if they begin with the same ones."""
        words = self if case_ids[: len(self.case_ids)].tolist() == self.case_ids else Words()
        while words.characters < CHARACTERS_PER_PERIOD and len(unread := case_ids[len(words.case_ids) :]):
            words = words._with(connection, unread[:_READ_AT_ONCE].tolist())
        return words

    def _with(self, connection: Connection, case_ids: Sequence[int]) -> "Words":
        rows = rows_in(connection, select(cases.c.id, texts.c.text).join(texts), cases.c.id, case_ids)
        text_of = {row.id: row.text for row in rows}
        read, characters, counts = self.case_ids.copy(), self.characters, self.counts.copy()
        for case_id in case_ids:
            if characters < CHARACTERS_PER_PERIOD:
                text = text_of.get(case_id, "")  # It may have been erased since the version was saved.
                read.append(case_id)
                characters += len(text)
                counts.update(_WORD.findall(text.casefold()))
        return Words(read, characters, counts)


class _Compared(NamedTuple):
    words: Words
    new: list[str]
    share: float | None


class NewWords:
    """Compares the periods again only from the first one whose words have changed."""

    def __init__(self) -> None:
        self._periods: list[_Compared] = []
        self._known: set[str] = set()

    def shares(self, periods: Sequence[Words]) -> list[float | None]:
        """None where a period has no words, or there is nothing earlier to compare with."""
        same = [each.words is words for each, words in zip(self._periods, periods, strict=False)]
        unchanged = [*same, False].index(False)
        while len(self._periods) > unchanged:
            self._known.difference_update(self._periods.pop().new)
        for words in periods[unchanged:]:
            counts = words.counts
            new = [word for word in counts if word not in self._known]
            share = sum(counts[word] for word in new) / counts.total() if self._known and counts else None
            self._periods.append(_Compared(words, new, share))
            self._known.update(new)
        return [each.share for each in self._periods]
