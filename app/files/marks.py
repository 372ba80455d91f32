"""Cells that say yes or no: in a word, with a cross, or as the share of votes for yes."""

import re

from app.errors import Invalid
from app.text import fold
from app.wording.message import Option

THRESHOLD = 0.5
YES_OR_NO = {
    **dict.fromkeys(("true", "wahr", "yes", "ja", "1"), True),
    **dict.fromkeys(("false", "falsch", "no", "nein", "0"), False),
}
DASHES = "-", "–"
_MARKS = YES_OR_NO | dict.fromkeys("xyj✓✔☑☒", True) | dict.fromkeys(("n", "☐", *DASHES), False)
_SHARE = re.compile(r"([0-9]*[.,]?[0-9]+(?:e-[0-9]+)?)\s*(%?)")


def share_of(cell: str) -> float | None:
    """From 0 to 1. None if the cell says neither yes nor no.

    >>> [share_of(cell) for cell in ("Ja", "0,25", "50 %", "2")]
    [1.0, 0.25, 0.5, None]
    """
    if (text := fold(cell)) in _MARKS:
        return float(_MARKS[text])
    if match := _SHARE.fullmatch(text):
        share = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
        return share if share <= 1 else None
    return None


def reaches(cell: str, threshold: float) -> bool | None:
    return None if (share := share_of(cell)) is None else share >= threshold


def read_threshold(given: str | None) -> float:
    if given is None:
        return THRESHOLD
    if not (_SHARE.fullmatch(fold(given)) and (threshold := share_of(given))):
        raise Invalid(
            "bad_threshold",
            "{option} is {value!r}. Give a share above 0 and up to 1, such as 0.5.",
            option=Option("threshold"),
            value=given,
        )
    return threshold
