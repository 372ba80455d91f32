"""How much of each period's wording is new (Demus, 2023, figure 5.4): a sign of drift that needs no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

_WORD = re.compile(r"\w+")


class Vocabulary:
    """Counts the tokens of each period. Texts may be added in any order, and between questions.

    >>> vocabulary = Vocabulary()
    >>> vocabulary.add("May", "Red roses, red tulips")
    >>> vocabulary.add("April", "Roses")
    >>> vocabulary.new_shares(["April", "May", "June"])
    {'April': None, 'May': 0.75, 'June': None}
    """

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, period: str, text: str) -> None:
        self._counts[period].update(_WORD.findall(text.casefold()))

    def new_shares(self, periods: Iterable[str]) -> dict[str, float | None]:
        """For each period in order, the share of its running tokens that no earlier one had.

        None where the period has no tokens, or there is nothing earlier to compare with.
        """
        known: set[str] = set()
        shares: dict[str, float | None] = {}
        for period in periods:
            counts = self._counts.get(period, Counter())
            new = counts.keys() - known
            shares[period] = sum(counts[token] for token in new) / counts.total() if known and counts else None
            known |= new
        return shares
