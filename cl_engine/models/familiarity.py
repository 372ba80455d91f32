"""Whether a text is like those that were learned, judged by how often its n-grams and words have occurred.

That a bucket has occurred at all says little, since a few thousand texts reach most of them. So a bucket is *common*
only at a multiple of the mean frequency, which an unknown n-gram seldom hits by chance.
"""

import numpy as np
from numpy.typing import NDArray

from cl_engine.features.base import Features, Floats
from cl_engine.features.ngrams import BUCKETS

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

    def of(self, features: Features) -> NDArray[np.bool_]:
        """(texts,)"""
        common = self._common_ngrams.take(features.tokens).nonzero()[0].searchsorted(features.lengths.cumsum())
        common[1:] -= common[:-1].copy()
        familiar: NDArray[np.bool_] = common > self._least_ngrams * features.lengths
        if words := features.words:
            surplus = (self._common_words.take(words.buckets) - LEAST_WORDS) * words.are_spaced
            familiar &= np.bincount(words.texts, surplus, len(features)) > -1e-9
            familiar &= np.bincount(words.texts, minlength=len(features)) > 0
        return familiar
