"""Hashed character 4-grams, words and pairs of words.

The hash is part of the stored format. It is integer arithmetic modulo 2**32, the same on every platform; a change to
what this module returns needs a new VERSION.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cl_engine.compiled import INTEGER, array, compiled
from cl_engine.features.base import Ints, Words
from cl_engine.features.disguises import CATEGORIES, END, SPACE, TABLE_SIZE, UCD, Codes, reveal

Buckets = NDArray[np.int32]
Flags = NDArray[np.bool_]

VERSION = "ngrams2"
BITS = 18
BUCKETS = 1 << BITS
_THAI = 0xE00  # The first script that puts no blanks between words.
_RUN_BASE, _WORD_BASE, _MIX = 0x01000193, 0x2C9277B5, 0x9E3779B1
_DIGIT_BITS = -(-BITS // 3)  # Buckets are sorted as numbers of three digits.
_DIGIT = (1 << _DIGIT_BITS) - 1


def _tables() -> tuple[Codes, Flags]:
    """For each code point: its lower-case form without accents, and whether it is part of a word."""
    folded = np.arange(TABLE_SIZE, dtype=np.uint32)
    in_word = np.isin(CATEGORIES, list("LNM"))
    for code in np.flatnonzero(in_word[:0x2000]).tolist():
        folded[code] = ord(UCD.normalize("NFD", chr(code).lower())[0])
    folded[END] = SPACE
    return folded, in_word


_TABLES = _tables()


def hashed_ngrams(texts: Sequence[str]) -> tuple[Buckets, Ints]:
    """Each text's distinct buckets in rising order, end to end, and how many each text has."""
    return ngrams_and_words(texts)[:2]


def ngrams_and_words(texts: Sequence[str]) -> tuple[Buckets, Ints, Words]:
    texts = list(texts)  # The kernel trusts their number, and a data frame yields fewer or more than its length.
    buckets, lengths, words = _hashed(reveal(texts), len(texts), *_TABLES)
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
    places, spare = np.zeros((3, _DIGIT + 1), np.uint32), spare[: len(buckets)]
    for bucket in buckets:
        for digit in range(3):
            places[digit, bucket >> digit * _DIGIT_BITS & _DIGIT] += 1
    for digit in range(3):
        lower = np.uint32(0)
        for value in range(_DIGIT + 1):
            places[digit, value], lower = lower, lower + places[digit, value]
    source, target = buckets, spare
    for digit in range(3):
        for bucket in source:
            value = bucket >> digit * _DIGIT_BITS & _DIGIT
            target[places[digit, value]], places[digit, value] = bucket, places[digit, value] + 1
        source, target = target, source
    count, last = 0, -1
    for bucket in source:
        buckets[count] = bucket
        count, last = count + (bucket != last), bucket
    return count


@compiled(array(np.uint32), INTEGER, array(np.uint32), array(np.bool_))
def _hashed(
    revealed: Codes, count: int, folded: Codes, is_in_word: Flags
) -> tuple[Buckets, Ints, tuple[Buckets, Buckets, Flags]]:
    """Of `count` texts. `revealed` must have an END before each and one as its last code, and no other."""
    size = len(revealed)  # Each character starts at most a run, a word and a pair.
    codes, in_word = np.empty(size, np.uint32), np.empty(size, np.bool_)
    ends, ended = np.empty(count + 1, np.int64), 0
    for place, code in enumerate(revealed):
        ends[ended], ended = place, ended + (code == END)
        codes[place], in_word[place] = folded[min(code, len(folded) - 1)], is_in_word[min(code, len(folded) - 1)]
    buckets, lengths, used = np.empty(3 * size, np.int32), np.empty(count, np.int64), 0
    words, texts, are_spaced, spelled = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.bool_), 0
    hashes, starts, spare = np.empty(size, np.int64), np.empty(size, np.int64), np.empty_like(buckets)
    for row in range(count):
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
