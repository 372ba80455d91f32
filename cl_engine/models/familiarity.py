"""Whether a text is like those that were learned, judged by how often its n-grams and words have occurred.

That a bucket has occurred at all says little, since a few thousand texts reach most of them. So a bucket is *common*
only at a multiple of the mean frequency, which an unknown n-gram seldom hits by chance.
"""

import numpy as np

from cl_engine.compiled import FLOAT, INTEGER, array, compiled
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.features.ngrams import BUCKETS, Buckets, Flags

COMMON_NGRAM, COMMON_WORD = 5, 20  # Times the mean frequency.
LEAST_NGRAMS = 1 / 3  # The usual text has 0.6 to 0.9 common ones, and one of made-up words 0.1.
LEAST_WORDS = 1 / 5  # Unknown words of a known language have common n-grams, but are not common themselves.


class Familiarity:
    def __init__(self, frequencies: Floats) -> None:
        """Of each bucket: the number of learned texts that have it."""
        total = float(frequencies.sum(dtype=np.float64))
        self._common_ngrams, self._common_words = (
            frequencies * BUCKETS > each * total for each in (COMMON_NGRAM, COMMON_WORD)
        )
        # In a script with thousands of signs, such as Chinese, even the learned texts have few common n-grams.
        self._least_ngrams = min(LEAST_NGRAMS, float(frequencies[self._common_ngrams].sum()) / max(total, 1) / 2)

    def of(self, features: Features) -> Flags:
        """(texts,)"""
        familiar = _with_common_ngrams(self._common_ngrams, features.tokens, features.lengths, self._least_ngrams)
        if features.words:
            familiar &= _with_common_words(self._common_words, *features.words, len(features))
        return familiar


@compiled(array(np.bool_), array(np.int32), array(np.int64), FLOAT)
def _with_common_ngrams(is_common: Flags, buckets: Buckets, lengths: Ints, least: float) -> Flags:
    enough, start = np.empty(len(lengths), np.bool_), 0
    for text, length in enumerate(lengths):
        enough[text] = is_common[buckets[start : start + length]].sum() > least * length
        start += length
    return enough


@compiled(array(np.bool_), array(np.int32), array(np.int32), array(np.bool_), INTEGER)
def _with_common_words(is_common: Flags, buckets: Buckets, texts: Buckets, are_spaced: Flags, count: int) -> Flags:
    surplus, has_word = np.zeros(count), np.zeros(count, np.bool_)
    for word, text in enumerate(texts):
        surplus[text] += (is_common[buckets[word]] - LEAST_WORDS) * are_spaced[word]
        has_word[text] = True
    return has_word & (surplus > -1e-9)
