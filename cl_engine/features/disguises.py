"""Undo the usual ways of hiding a word from a filter, on whole batches of code points at once.

Handled: compatibility forms (fullwidth, circled, mathematical letters), invisible characters, stacked accents,
Cyrillic and Greek look-alikes and digits inside Latin words, s p a c e d or d.o.t.t.e.d letters, and streeeetching.
What this module returns is part of the stored format: a change needs new feature versions.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

END = 0  # Stands before, between and after the texts of a batch.
SPACE = ord(" ")
TABLE_SIZE = 0x20000  # The two planes that hold alphabets and emoji. Later code points are left as they are.
UCD = unicodedata.ucd_3_2_0  # Frozen, so that every Python release classifies a character alike.

_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕкԁһАВЕКМНОРСТХІЈЅαορνικυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ013457",
        "aeopcyxijskdhABEKMHOPCTXIJSaopvikuABEZHIKMNOPTYXoieast",
        strict=True,
    )
)
_INNER_LOOK_ALIKES = {"@": "a", "$": "s", "!": "i", "€": "e"}  # At a word's edge these mean what they say.
_INVISIBLE = [(0x00AD, 0x00AD), (0x0300, 0x036F), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x206F),
              (0xFE00, 0xFE0F), (0xFEFF, 0xFEFF)]  # fmt: skip

_LATIN, _LETTER, _DIGIT, _GAP, _BLANK, _HIDDEN, _STAND_IN, _INNER = (np.uint8(1 << bit) for bit in range(8))


class _Tables(NamedTuple):
    kinds: NDArray[np.uint8]
    letters: Codes


@cache
def _tables() -> _Tables:
    kinds = np.zeros(TABLE_SIZE, np.uint8)
    kinds[[UCD.category(chr(code))[0] == "L" for code in range(TABLE_SIZE)]] = _LETTER
    kinds[:0x250] |= np.where(kinds[:0x250], _LATIN, 0).astype(np.uint8)
    kinds[ord("0") : ord("9") + 1] = _DIGIT
    kinds[[ord(gap) for gap in " .-_*"]] = _GAP
    kinds[[*range(1, SPACE), 0x85, 0x2028, 0x2029]] = _GAP | _BLANK
    for first, last in _INVISIBLE:
        kinds[first : last + 1] = _HIDDEN
    letters = np.zeros(TABLE_SIZE, np.uint32)
    for kind, stand_ins in (_STAND_IN, _LOOK_ALIKES), (_STAND_IN | _INNER, _INNER_LOOK_ALIKES):
        for stand_in, letter in stand_ins.items():
            kinds[ord(stand_in)] |= kind
            letters[ord(stand_in)] = ord(letter)
    return _Tables(kinds, letters)


def reveal(texts: Sequence[str]) -> Codes:
    """The texts' code points without disguises, with END around each text. Case and accents are kept."""
    joined = "\0".join(["", *[unicodedata.normalize("NFKC", text).replace("\0", " ") for text in texts], ""])
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
    tables = _tables()
    kinds = tables.kinds.take(codes, mode="clip")
    visible = kinds != _HIDDEN
    codes, kinds = codes[visible], kinds[visible]
    codes[kinds == _GAP | _BLANK] = SPACE

    places = ((kinds & _STAND_IN) > 0).nonzero()[0]
    if len(places):
        before, after = kinds[places - 1], kinds[places + 1]
        touching = np.where(kinds[places] & _INNER, before & after, before | after) & _LATIN
        in_number = (before == _DIGIT) | (after == _DIGIT)
        places = places[(touching > 0) & ~in_number]
        codes[places] = tables.letters[codes[places]]
        kinds[places] = _LATIN | _LETTER

    revealed: Codes = codes[~(_gaps_in_spelled_words(kinds) | _third_repeats(codes))]
    return revealed


def reveal_text(text: str) -> str:
    return reveal([text])[1:-1].tobytes().decode("utf-32-le").strip()


def _gaps_in_spelled_words(kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The gaps in a run of three or more letters that each stand alone."""
    latin, in_word = (kinds & _LATIN) > 0, (kinds & (_LETTER | _DIGIT)) > 0
    alone = latin[1:-1] & ~(in_word[:-2] | in_word[2:])
    between = alone[:-2] & alone[2:] & ((kinds[2:-2] & _GAP) > 0)
    pairs = between[:-2] & between[2:]
    gaps = np.zeros(len(kinds), np.bool_)
    gaps[2:-4] = pairs
    gaps[4:-2] |= pairs
    return gaps


def _third_repeats(codes: Codes) -> NDArray[np.bool_]:
    """Every repeat of a character after the second, except in numbers."""
    same = codes[1:] == codes[:-1]
    repeats = np.zeros(len(codes), np.bool_)
    places = (same[1:] & same[:-1]).nonzero()[0] + 2
    if len(places):
        repeated = codes[places]
        repeats[places] = (repeated > ord("9")) | ((repeated < ord("0")) & (repeated != END))
    return repeats
