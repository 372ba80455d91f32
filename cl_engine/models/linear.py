"""The model of `balanced` and `fast`: three linear scorers that learn apart, and whose logits are added.

Softmax regression on the n-grams is what a strategy trains. Naive Bayes on the n-grams and a discriminant on the
embedding only keep statistics of each new example. They err differently, so the sum beats each of them, and it beats
one layer over all features, where the n-grams memorise the buffer and leave the embedding nothing to learn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.models.arrays import padded
from cl_engine.models.base import Model
from cl_engine.models.discriminant import Discriminant
from cl_engine.models.ngram_counts import NgramCounts, Rows
from cl_engine.models.regression import Regression, Sparse, bag
from cl_engine.settings import LinearSettings

MIX_RATE = 0.05  # How quickly the remembered mix of classes follows the batches.
HEAD_START = 5  # The scorers underrate a class with few labels, so its logit gains HEAD_START / sqrt(labels + 5).
WARM_UP = 500  # Labels over which the head start is phased in. Earlier, the logits are too small to outweigh it.
MERGED_AT_ONCE = 8192  # Rows, which bounds the memory that a large batch needs on the way.


class Linear(Model):
    def __init__(self, settings: LinearSettings, half_life: int) -> None:
        self._settings, self._half_life = settings, half_life
        self._regression = Regression(settings.rate, settings.sparsity)
        self._counts, self._discriminant = NgramCounts(), Discriminant()
        self._sizes = np.zeros(0, np.float32)  # Labels of each class.
        self._mix = np.zeros(0, np.float32)  # Each class's share of the recent batches.
        self._cache = np.empty((0, 0), np.float32)  # Of merged rows. It takes memory only where it is written.
        self._outdate()

    def observe(self, features: Features, targets: Ints) -> None:
        kept = 0.5 ** (len(features) / self._half_life) if self._half_life else 1.0
        self._counts.observe(features, targets, kept)
        rows, classes = self._counts.shape
        self._regression.grow(rows, classes)
        if self._half_life:
            self._regression.fade(kept)
        if features.vectors.size:
            self._discriminant.observe(features.vectors, targets, kept)
        self._sizes, self._mix = padded(self._sizes, classes) * kept, padded(self._mix, classes)
        np.add.at(self._sizes, targets, np.float32(1))
        self._outdate()

    def fit(self, features: Features, targets: Ints, iterations: int) -> None:
        rows, starts = self._counts.rows(features), features.lengths.cumsum() - features.lengths
        idf = self._counts.idf(rows)
        norms = np.sqrt(np.add.reduceat(np.append(idf * idf, np.float32(0)), starts))
        idf /= norms.repeat(features.lengths)
        # Logit adjustment (Menon et al., 2021): told how common each class is in its batches, the regression learns
        # no preference for the common or the recent ones.
        self._mix += MIX_RATE * (np.bincount(targets, minlength=len(self._mix)) / len(targets) - self._mix)
        shares = self._shares()
        offsets = np.log(self._mix + shares / 10) - self._settings.prior * np.log(shares)
        self._regression.fit(Sparse(rows, starts, idf), targets, offsets.astype(np.float32), iterations)
        self._outdate()

    def logits(self, features: Features) -> Floats:
        rows = self._counts.rows(features)
        self._fill_cache(rows)
        return self._logits(features, self._cache, rows)

    def uncached_logits(self, features: Features) -> Floats:
        distinct, places = np.unique(self._counts.rows(features), return_inverse=True)
        return self._logits(features, np.concatenate([self._merged(part) for part in _parts(distinct)]), places)

    def state(self) -> State:
        return {
            "regression": self._regression.state(self._counts.used),
            "counts": self._counts.state(),
            "discriminant": self._discriminant.state(),
            "sizes": self._sizes,
            "mix": self._mix,
        }

    def touched(self) -> State:
        return {"regression": self._regression.touched(), "counts": self._counts.touched()}

    def restore(self, state: State) -> None:
        self._regression.restore(state["regression"])
        self._counts.restore(state["counts"])
        self._discriminant.restore(state["discriminant"])
        self._sizes, self._mix = state["sizes"], state["mix"]
        self._outdate()

    @property
    def size(self) -> int:
        return (2 * self._counts.used + self._discriminant.width + 1) * len(self._sizes)

    def _logits(self, features: Features, merged: Floats, rows: NDArray[Any]) -> Floats:
        sums = bag(merged, rows, features.lengths.cumsum() - features.lengths)
        logits: Floats = sums[:, 1:] / np.sqrt(sums[:, :1] + 1e-9) + self._regression.bias
        logits += HEAD_START * min(1, float(self._sizes.sum()) / WARM_UP) / np.sqrt(self._sizes + 5)
        if features.vectors.size:
            prior = self._settings.prior * np.log(self._shares())
            logits += self._settings.embedding * (self._discriminant.logits(features.vectors) + prior)
        return logits

    def _shares(self) -> Floats:
        shares: Floats = (self._sizes + 1) / (self._sizes + 1).sum()
        return shares

    def _outdate(self) -> None:
        rows, classes = self._counts.shape
        self._outdated: NDArray[np.bool_] | None = None  # For each row of the cache; None stands for all.
        if self._cache.shape != (rows, 1 + classes):
            self._cache = np.empty((rows, 1 + classes), np.float32)

    def _fill_cache(self, rows: Rows) -> None:
        """Bring these rows of the cache up to date, which makes a prediction one sum of rows.

        Threads that meet here write the same values, and mark a row only after writing it.
        """
        if self._outdated is None:
            self._outdated = np.ones(len(self._cache), np.bool_)
        rows = rows[self._outdated.take(rows)]
        if not len(rows):
            return
        distinct = np.unique(rows)  # A batch repeats its n-grams, and each row is as wide as there are classes.
        for part in _parts(distinct):
            self._cache[part] = self._merged(part)
            self._outdated[part] = False

    def _merged(self, rows: Rows) -> Floats:
        """For each n-gram: its share of a text's squared length, then of each logit."""
        idf = self._counts.idf(rows)[:, None]
        weights = self._regression.weights.take(rows, axis=0) + self._settings.bayes * self._counts.evidence(rows)
        merged: Floats = np.hstack([idf, weights - weights[:, :1]]) * idf
        return merged


def _parts(rows: Rows) -> list[Rows]:
    return np.split(rows, range(MERGED_AT_ONCE, len(rows), MERGED_AT_ONCE))
