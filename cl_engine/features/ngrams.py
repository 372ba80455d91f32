"""Hashed character 4-grams, words and pairs of words.

The hash is part of the stored format. It is integer arithmetic modulo 2**32, the same on every platform; a change to
what this module returns needs a new VERSION.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cl_engine.compiled import INTEGER, array, compiled
from cl_engine.features.base import Ints, Words
from cl_engine.features.disguises import END, SPACE, TABLE_SIZE, UCD, Codes, reveal

Buckets = NDArray[np.int32]
Flags = NDArray[np.bool_]

VERSION = "ngrams2"
BITS = 18
BUCKETS = 1 << BITS
_THAI = 0xE00  # The first script that puts no blanks between words.
_RUN_BASE, _WORD_BASE, _MIX = 0x01000193, 0x2C9277B5, 0x9E3779B1
_DIGIT_BITS = BITS // 2  # Buckets are sorted as numbers of two digits.
_DIGIT = (1 << _DIGIT_BITS) - 1


def _tables() -> tuple[Codes, Flags]:
    """For each code point: its lower-case form without accents, and whether it is part of a word."""
    folded = np.arange(TABLE_SIZE, dtype=np.uint32)
    in_word = np.array([UCD.category(chr(code))[0] in "LNM" for code in range(TABLE_SIZE)])
    for code in np.flatnonzero(in_word[:0x2000]).tolist():
        folded[code] = ord(UCD.normalize("NFD", chr(code).lower())[0])
    folded[END] = SPACE
    return folded, in_word


_TABLES = _tables()


def hashed_ngrams(texts: Sequence[str]) -> tuple[Buckets, Ints]:
    """Each text's distinct buckets in rising order, end to end, and how many each text has."""
    return ngrams_and_words(texts)[:2]


def ngrams_and_words(texts: Sequence[str]) -> tuple[Buckets, Ints, Words]:
    revealed = reveal(texts)
    buckets, lengths, words = _hashed(revealed, (revealed == END).nonzero()[0], *_TABLES)
    return buckets, lengths, Words(*words)


@compiled(INTEGER)
def _bucket(number: int) -> int:
    return (number * _MIX & 0xFFFFFFFF) >> (32 - BITS)


@compiled(array(np.uint32), array(np.int32, written=True))
def _write_runs(codes: Codes, buckets: Buckets) -> int:
    """Runs of four characters within a word, counting the blank on either side of it. Returns how many."""
    count = 0
    for start in range(len(codes) - 3):
        first, second, third, fourth = codes[start], codes[start + 1], codes[start + 2], codes[start + 3]
        buckets[count] = _bucket(((first * _RUN_BASE + second) * _RUN_BASE + third) * _RUN_BASE + fourth)
        count += (second != SPACE) & (third != SPACE)
    return count


@compiled(array(np.uint32), array(np.bool_), array(np.int64, written=True), array(np.int64, written=True))
def _write_words(codes: Codes, in_word: Flags, hashes: Ints, starts: Ints) -> int:
    """Each word's hash and where it starts. A mark or an emoji is a word of its own. Returns how many."""
    count, place = 0, 1
    while place < len(codes):
        if codes[place] != SPACE:
            starts[count], word, power = place, np.int64(codes[place]), 1
            while in_word[place] & in_word[place + 1]:
                place, power = place + 1, power * _WORD_BASE
                word += codes[place] * power
            hashes[count] = word
            count += 1
        place += 1
    return count


@compiled(array(np.int32, written=True), array(np.int32, written=True))
def _sort_distinct(buckets: Buckets, spare: Buckets) -> int:
    """Moves the distinct ones to the front, in rising order, and returns how many. It is a radix sort."""
    by_low, by_high = np.zeros(_DIGIT + 1, np.uint32), np.zeros(_DIGIT + 1, np.uint32)
    for bucket in buckets:
        by_low[bucket & _DIGIT] += 1
        by_high[bucket >> _DIGIT_BITS & _DIGIT] += 1
    lows = highs = np.uint32(0)
    for digit in range(_DIGIT + 1):
        by_low[digit], lows = lows, lows + by_low[digit]
        by_high[digit], highs = highs, highs + by_high[digit]
    for bucket in buckets:
        digit = bucket & _DIGIT
        spare[by_low[digit]], by_low[digit] = bucket, by_low[digit] + 1
    for bucket in spare[: len(buckets)]:
        digit = bucket >> _DIGIT_BITS & _DIGIT
        buckets[by_high[digit]], by_high[digit] = bucket, by_high[digit] + 1
    count, last = 0, -1
    for bucket in buckets:
        buckets[count] = bucket
        count, last = count + (bucket != last), bucket
    return count


@compiled(array(np.uint32), array(np.int64), array(np.uint32), array(np.bool_))
def _hashed(
    revealed: Codes, ends: Ints, folded: Codes, is_in_word: Flags
) -> tuple[Buckets, Ints, tuple[Buckets, Buckets, Flags]]:
    size = len(revealed)  # Each character starts at most a run, a word and a pair.
    codes, in_word = np.empty(size, np.uint32), np.empty(size, np.bool_)
    for place, code in enumerate(revealed):
        codes[place], in_word[place] = folded[min(code, len(folded) - 1)], is_in_word[min(code, len(folded) - 1)]
    buckets, lengths, used = np.empty(3 * size, np.int32), np.empty(len(ends) - 1, np.int64), 0
    words, texts, are_spaced, spelled = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.bool_), 0
    hashes, starts, spare = np.empty(size, np.int64), np.empty(size, np.int64), np.empty_like(buckets)
    for row in range(len(lengths)):
        text, letters = codes[ends[row] : ends[row + 1] + 1], in_word[ends[row] : ends[row + 1] + 1]
        end = used + _write_runs(text, buckets[used:])
        for number in range(_write_words(text, letters, hashes, starts)):
            buckets[end] = words[spelled] = _bucket(hashes[number])
            texts[spelled], are_spaced[spelled] = row, text[starts[number]] < _THAI
            spelled += letters[starts[number]]
            end += 1
            if number:
                buckets[end] = _bucket(hashes[number - 1] * _MIX + hashes[number])
                end += 1
        lengths[row] = _sort_distinct(buckets[used:end], spare)
        used += lengths[row]
    return buckets[:used].copy(), lengths, (words[:spelled].copy(), texts[:spelled].copy(), are_spaced[:spelled].copy())
