"""Hashed character and word n-grams, computed for a whole batch in NumPy.

The hash is part of the stored format. It is integer arithmetic modulo 2**32, the same on every platform; a change to
what this module returns needs a new VERSION.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cl_engine.features.base import Ints
from cl_engine.features.disguises import END, SPACE, TABLE_SIZE, UCD, Codes, reveal

VERSION = "ngrams1"
BITS = 18
BUCKETS = 1 << BITS
FIRST_WORD_BUCKET = BUCKETS // 2  # Character n-grams fall below it, words and pairs of words from it on.
_MOST_TEXTS = 1 << (32 - BITS)  # A text's row and a bucket share one 32-bit sort key.
_BASE, _MIX = np.uint32(0x01000193), np.uint32(0x9E3779B1)
_POWERS = np.cumprod(np.full(64, _BASE), dtype=np.uint32)


@cache
def _tables() -> tuple[Codes, NDArray[np.bool_]]:
    """For each code point: its lower-case form without accents, and whether it is part of a word."""
    folded = np.arange(TABLE_SIZE, dtype=np.uint32)
    in_word = np.array([UCD.category(chr(code))[0] in "LNM" for code in range(TABLE_SIZE)])
    for code in np.flatnonzero(in_word[:0x2000]).tolist():
        folded[code] = ord(UCD.normalize("NFD", chr(code).lower())[0])
    return folded, in_word


def hashed_ngrams(texts: Sequence[str]) -> tuple[NDArray[np.int32], Ints]:
    """Each text's distinct buckets in rising order, end to end, and how many each text has."""
    if len(texts) > _MOST_TEXTS:
        first, rest = hashed_ngrams(texts[:_MOST_TEXTS]), hashed_ngrams(texts[_MOST_TEXTS:])
        return np.concatenate([first[0], rest[0]]), np.concatenate([first[1], rest[1]])
    folded, in_word = _tables()
    codes = reveal(texts)
    ends = codes == END
    rows = (np.cumsum(ends, dtype=np.uint32) - np.uint32(1)) << BITS
    codes = folded.take(codes, mode="clip")
    codes[ends] = SPACE
    keys = np.concatenate([*_characters(codes, rows), *_words(codes, in_word.take(codes, mode="clip"), rows)])
    keys.sort()
    keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]]
    starts = np.searchsorted(keys, np.arange(len(texts), dtype=np.uint32) << BITS)
    return (keys & np.uint32(BUCKETS - 1)).view(np.int32), np.diff(starts, append=len(keys))


def _characters(codes: Codes, rows: Codes) -> list[Codes]:
    """Runs of 3 to 5 characters within a word, counting the blank on either side of it."""
    solid = codes != SPACE
    hashes, inside = codes[:-1] * _BASE + codes[1:], solid[1:]
    keys = []
    for size in 3, 4, 5:
        hashes = hashes[:-1] * _BASE + codes[size - 1 :]
        inside = inside[:-1] & solid[size - 2 : -1]
        keys.append((rows[: len(hashes)] | _bucket(hashes))[inside])
    return keys


def _words(codes: Codes, in_word: NDArray[np.bool_], rows: Codes) -> list[Codes]:
    """Words and pairs of neighbouring words. A punctuation mark or an emoji is a word of its own."""
    solid = codes != SPACE
    opens = solid.copy()
    opens[1:] &= ~(in_word[1:] & in_word[:-1])
    starts = np.flatnonzero(opens)
    places = np.arange(len(codes))
    offsets = places - np.maximum.accumulate(places * opens)
    words = np.add.reduceat(codes * solid * _POWERS.take(offsets, mode="wrap"), starts, dtype=np.uint32)
    rows = rows[starts] | np.uint32(FIRST_WORD_BUCKET)
    pairs = rows[1:] | _bucket(words[:-1] * _MIX + words[1:])
    return [rows | _bucket(words), pairs[rows[1:] == rows[:-1]]]


def _bucket(hashes: Codes) -> Codes:
    return (hashes * _MIX) >> (32 - (BITS - 1))
