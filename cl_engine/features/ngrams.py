"""Hashed character 4-grams, words and pairs of words, computed for a whole batch in NumPy.

The hash is part of the stored format. It is integer arithmetic modulo 2**32, the same on every platform; a change to
what this module returns needs a new VERSION.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cl_engine.features.base import Ints, Words
from cl_engine.features.disguises import END, SPACE, TABLE_SIZE, UCD, Codes, reveal

VERSION = "ngrams2"
BITS = 18
BUCKETS = 1 << BITS
_MOST_TEXTS = (1 << (32 - BITS)) - 1  # A text's row and a bucket share one 32-bit sort key.
_THAI = 0xE00  # The first script that puts no blanks between words.
_BASE, _MIX = np.uint32(0x01000193), np.uint32(0x9E3779B1)


def _powers(count: int) -> Codes:
    """(2, count): the powers of an odd number, and their inverses."""
    base = 0x2C9277B5
    return np.full((2, count), [[base], [pow(base, -1, 1 << 32)]], np.uint32).cumprod(axis=1, dtype=np.uint32)


_POWERS = _powers(1 << 16)


@cache
def _tables() -> tuple[Codes, NDArray[np.bool_]]:
    """For each code point: its lower-case form without accents, and whether it is part of a word."""
    folded = np.arange(TABLE_SIZE, dtype=np.uint32)
    in_word = np.array([UCD.category(chr(code))[0] in "LNM" for code in range(TABLE_SIZE)])
    for code in np.flatnonzero(in_word[:0x2000]).tolist():
        folded[code] = ord(UCD.normalize("NFD", chr(code).lower())[0])
    folded[END] = SPACE
    return folded, in_word


def hashed_ngrams(texts: Sequence[str]) -> tuple[NDArray[np.int32], Ints]:
    """Each text's distinct buckets in rising order, end to end, and how many each text has."""
    return ngrams_and_words(texts)[:2]


def ngrams_and_words(texts: Sequence[str]) -> tuple[NDArray[np.int32], Ints, Words]:
    if len(texts) > _MOST_TEXTS:
        (*first, early), (*rest, late) = ngrams_and_words(texts[:_MOST_TEXTS]), ngrams_and_words(texts[_MOST_TEXTS:])
        joined = Words(*map(np.append, early, late._replace(texts=late.texts + _MOST_TEXTS)))
        return np.concatenate([first[0], rest[0]]), np.concatenate([first[1], rest[1]]), joined
    folded, in_word = _tables()
    revealed = reveal(texts).astype(np.intp)
    ends = (revealed == END).nonzero()[0]
    firsts = np.arange(len(ends), dtype=np.uint32) << np.uint32(
        BITS
    )  # Each text's lowest key, and one past the last text.
    rows = firsts[:-1].repeat(ends[1:] - ends[:-1])
    codes = folded.take(revealed, mode="clip")
    solid = codes != SPACE
    is_letter = in_word.take(revealed, mode="clip")
    words, pairs, starts = _words(codes, solid, is_letter, rows)
    is_spelled = is_letter.take(starts)
    keys, spelled = np.concatenate([_characters(codes, solid, rows), words, pairs]), words[is_spelled]
    keys.sort()
    keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
    bounds = keys.searchsorted(firsts)
    return (
        (keys & np.uint32(BUCKETS - 1)).view(np.int32),
        bounds[1:] - bounds[:-1],
        Words(spelled & np.uint32(BUCKETS - 1), spelled >> np.uint32(BITS), codes.take(starts[is_spelled]) < _THAI),
    )


def _characters(codes: Codes, solid: NDArray[np.bool_], rows: Codes) -> Codes:
    """Runs of four characters within a word, counting the blank on either side of it."""
    twos = codes[:-1] * _BASE + codes[1:]
    keys = rows[:-2] | _bucket(twos[:-2] * _BASE * _BASE + twos[2:])
    return keys.compress(solid[1:-2] & solid[2:-1])


def _words(
    codes: Codes, solid: NDArray[np.bool_], in_word: NDArray[np.bool_], rows: Codes
) -> tuple[Codes, Codes, Ints]:
    """Words, pairs of neighbouring words, and where each word starts. A mark or an emoji is a word of its own."""
    opens = solid.copy()
    opens[1:] &= ~(in_word[1:] & in_word[:-1])
    starts = opens.nonzero()[0]
    # Weigh each character by a power that rises along the batch, then divide each word's sum by its first power.
    powers, inverses = _POWERS if len(codes) <= _POWERS.shape[1] else _powers(len(codes))
    sums = (codes * solid * powers[: len(codes)]).cumsum(dtype=np.uint32)
    before = np.concatenate([sums.take(starts - 1), sums[-1:]])
    words = (before[1:] - before[:-1]) * inverses.take(starts)
    rows = rows.take(starts)
    pairs = rows[1:] | _bucket(words[:-1] * _MIX + words[1:])
    return rows | _bucket(words), pairs[rows[1:] == rows[:-1]], starts


def _bucket(hashes: Codes) -> Codes:
    return (hashes * _MIX) >> np.uint32(32 - BITS)
