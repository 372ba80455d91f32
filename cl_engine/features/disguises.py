"""Undo the usual ways of hiding a word from a filter.

Handled: compatibility forms (fullwidth, circled, mathematical letters), invisible characters, stacked accents,
Cyrillic and Greek look-alikes and digits inside Latin words, s p a c e d or d.o.t.t.e.d letters, and streeeetching.
What this module returns is part of the stored format: a change needs new feature versions.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cl_engine.compiled import array, compiled

Codes = NDArray[np.uint32]
Kinds = NDArray[np.uint8]

END = 0  # Stands before, between and after the texts of a batch.
SPACE = ord(" ")
TABLE_SIZE = 0x20000  # The two planes that hold alphabets and emoji. Later code points are left as they are.
UCD = unicodedata.ucd_3_2_0  # Frozen, so that every Python release classifies a character alike.
CATEGORIES = np.array([UCD.category(chr(code)) for code in range(TABLE_SIZE)], "U1")  # Their first letters.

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


def _tables() -> tuple[Kinds, Codes]:
    """For each code point: its kinds, as bits, and the letter that it may stand in for."""
    kinds = np.zeros(TABLE_SIZE, np.uint8)
    kinds[CATEGORIES == "L"] = _LETTER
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
    return kinds, letters


_TABLES = _tables()
_ZERO, _NINE = ord("0"), ord("9")


def reveal(texts: Sequence[str]) -> Codes:
    """The texts' code points without disguises, with END around each text. Case and accents are kept."""
    joined = "\0".join(["", *[unicodedata.normalize("NFKC", text).replace("\0", " ") for text in texts], ""])
    return _revealed(np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32), *_TABLES)


def reveal_text(text: str) -> str:
    return reveal([text])[1:-1].tobytes().decode("utf-32-le").strip()


@compiled(array(np.uint32), array(np.uint8))
def _visible(given: Codes, kind_of: Kinds) -> tuple[Codes, Kinds]:
    """Without invisible characters, and with a plain blank for every other."""
    codes, kinds, count = np.empty(len(given), np.uint32), np.empty(len(given), np.uint8), 0
    for code in given:
        kind = kind_of[min(code, TABLE_SIZE - 1)]
        codes[count], kinds[count] = SPACE if kind == _GAP | _BLANK else code, kind
        count += kind != _HIDDEN
    return codes[:count], kinds[:count]


@compiled(array(np.uint32, written=True), array(np.uint8, written=True), array(np.uint32))
def _replace_stand_ins(codes: Codes, kinds: Kinds, letter_for: Codes) -> None:
    """Those that touch a Latin letter and are not part of a number. One that was replaced counts for no neighbour."""
    before = kinds[0]
    for place in range(1, len(codes) - 1):
        kind, after = kinds[place], kinds[place + 1]
        if kind & _STAND_IN and before != _DIGIT and after != _DIGIT:
            touching = before & after if kind & _INNER else before | after
            if touching & _LATIN:
                codes[place], kinds[place] = letter_for[codes[place]], _LATIN | _LETTER
        before = kind


@compiled(array(np.uint8))
def _gaps_in_spelled_words(kinds: Kinds) -> NDArray[np.bool_]:
    """The gaps in a run of three or more letters that each stand alone."""
    alone, gaps = np.zeros(len(kinds), np.bool_), np.zeros(len(kinds), np.bool_)
    for place in range(1, len(kinds) - 1):
        alone[place] = (kinds[place] & _LATIN != 0) & ((kinds[place - 1] | kinds[place + 1]) & (_LETTER | _DIGIT) == 0)
    for place in range(3, len(kinds) - 3):
        if alone[place] and alone[place - 2] and alone[place + 2] and kinds[place - 1] & kinds[place + 1] & _GAP:
            gaps[place - 1] = gaps[place + 1] = True
    return gaps


@compiled(array(np.uint32), array(np.uint8), array(np.uint32))
def _revealed(given: Codes, kind_of: Kinds, letter_for: Codes) -> Codes:
    """Also drops every repeat of a character after the second, except in numbers."""
    codes, kinds = _visible(given, kind_of)
    _replace_stand_ins(codes, kinds, letter_for)
    gaps, count, last, repeats = _gaps_in_spelled_words(kinds), 0, END, 0
    for place, code in enumerate(codes):
        repeats = repeats + 1 if code == last else 0
        is_stretched = repeats >= 2 and code != END and not _ZERO <= code <= _NINE
        codes[count] = last = code
        count += not (gaps[place] or is_stretched)
    return codes[:count]
