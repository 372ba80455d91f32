"""The model of `balanced` and `fast`: three linear scorers that learn apart, and whose logits are added.

A regression on the n-grams is what a strategy trains. Naive Bayes on the n-grams and a discriminant on the
embedding only keep statistics of each new example. They err differently, so the sum beats each of them, and it beats
one layer over all features, where the n-grams memorise the buffer and leave the embedding nothing to learn.

This is what the two kinds of question share. `linear_one` and `linear_many` say how each weighs its classes.
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State, incomplete
from cl_engine.compiled import array, compiled
from cl_engine.examples import Targets
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.models.base import Model
from cl_engine.models.familiarity import Familiarity
from cl_engine.models.ngram_counts import NgramCounts, Rows
from cl_engine.models.regression import Regression, Sparse
from cl_engine.settings import LinearSettings

MERGED_AT_ONCE = 8192  # Rows, which bounds the memory that a large batch needs on the way.
WIDE = 8  # From so many classes on, adding whole rows is quicker than adding down each column.
_NO_LENGTH = np.float32(1e-9)  # The squared length of a text without n-grams, by which it can still be divided.


class Linear(Model):
    def __init__(self, regression: Regression, settings: LinearSettings, half_life: int) -> None:
        self._settings, self._half_life = settings, half_life
        self._regression, self._counts = regression, NgramCounts()
        self._cache = np.empty((0, 0), np.float32)  # Of merged rows. It takes memory only where it is written.
        self._familiarity: Familiarity | None = None  # Worked out when it is first needed.
        self._bias: Floats | None = None  # Likewise: what is added to every text's logits.
        self._outdate()

    @abstractmethod
    def _count(self, features: Features, targets: Targets, classes: int, kept: float) -> None:
        """Add new examples to the statistics. `kept` is the share of their weight that earlier ones keep."""

    @abstractmethod
    def _offsets(self, targets: Targets) -> Floats:
        """(classes,): what is added to the regression's logits while it trains on a batch."""

    @abstractmethod
    def _weights(self, rows: Rows) -> Floats:
        """(rows, classes): those of the regression and of naive Bayes together."""

    @abstractmethod
    def _by_size(self) -> Floats:
        """(classes,): what the classes' sizes add to every text's logits."""

    @abstractmethod
    def _by_embedding(self, vectors: Floats) -> Floats:
        """(texts, classes): what the embeddings add."""

    def observe(self, features: Features, targets: Targets) -> None:
        kept = 0.5 ** (len(features) / self._half_life) if self._half_life else 1.0
        classes = max(len(self._regression.bias), self._regression.kind.classes_in(targets))
        self._count(features, targets, classes, kept)
        self._regression.grow(self._counts.shape[0], classes)
        if self._half_life:
            self._regression.fade(kept)
        self._outdate()

    def fit(self, features: Features, targets: Targets, iterations: int) -> None:
        rows, starts = self._counts.rows(features), features.lengths.cumsum() - features.lengths
        idf = self._counts.idf(rows)
        norms = np.sqrt(np.add.reduceat(np.append(idf * idf, np.float32(0)), starts))
        idf /= norms.repeat(features.lengths)
        self._regression.fit(Sparse(rows, starts, idf), targets, self._offsets(targets), iterations)
        self._outdate()

    def logits(self, features: Features) -> Floats:
        rows = self._counts.rows(features)
        self._fill_cache(rows)
        return self._logits(features, self._cache, rows)

    def uncached_logits(self, features: Features) -> Floats:
        distinct, places = np.unique(self._counts.rows(features), return_inverse=True)
        merged = np.concatenate([self._merged(part) for part in _parts(distinct)])
        return self._logits(features, merged, places.astype(np.int32))

    def are_familiar(self, features: Features) -> NDArray[np.bool_]:
        if self._counts.used == 1:  # The features have no n-grams.
            return super().are_familiar(features)
        familiarity = self._familiarity = self._familiarity or Familiarity(self._counts.frequencies())
        return familiarity.of(features)

    def state(self) -> State:
        return {"regression": self._regression.state(self._counts.used), "counts": self._counts.state()}

    def touched(self) -> State:
        return {"regression": self._regression.touched(), "counts": self._counts.touched()}

    def restore(self, state: State) -> None:
        self._regression.restore(state["regression"])
        self._counts.restore(state["counts"])
        rows, classes = self._regression.weights.shape
        if classes != len(self._regression.bias) or not self._counts.has_rows_below(rows):  # Kernels rely on both.
            raise incomplete()
        self._outdate()

    def _logits(self, features: Features, merged: Floats, rows: Rows) -> Floats:
        if self._bias is None:
            self._bias = self._regression.bias + self._by_size()
        logits = _summed(merged, rows, features.lengths, self._bias)
        if features.vectors.size:
            logits += self._by_embedding(features.vectors)
        return logits

    def _outdate(self) -> None:
        rows, classes = self._counts.shape[0], len(self._regression.bias)
        self._familiarity = None
        self._bias = None
        self._outdated: NDArray[np.bool_] | None = None  # For each row of the cache; None stands for all.
        if self._cache.shape != (rows, 1 + classes):
            self._cache = np.empty((rows, 1 + classes), np.float32)

    def _fill_cache(self, rows: Rows) -> None:
        """Bring these rows of the cache up to date, which makes a prediction one sum of rows.

        Threads that meet here write the same values, and mark a row only after writing it.
        """
        if self._outdated is None:
            self._outdated = np.ones(len(self._cache), np.bool_)
        rows = _marked(self._outdated, rows)
        if not len(rows):
            return
        distinct = np.unique(rows)  # A batch repeats its n-grams, and each row is as wide as there are classes.
        for part in _parts(distinct):
            self._cache[part] = self._merged(part)
            self._outdated[part] = False

    def _merged(self, rows: Rows) -> Floats:
        """For each n-gram: its share of a text's squared length, then of each logit."""
        idf = self._counts.idf(rows)[:, None]
        merged: Floats = np.hstack([idf, self._weights(rows)]) * idf
        return merged


@compiled(array(np.bool_), array(np.int32))
def _marked(marks: NDArray[np.bool_], rows: Rows) -> Rows:
    marked, count = np.empty_like(rows), 0
    for row in rows:
        marked[count] = row
        count += marks[np.uint32(row)]
    return marked[:count]


@compiled(array(np.float32, 2), array(np.int32), array(np.int64), array(np.float32))
def _summed(merged: Floats, rows: Rows, lengths: Ints, bias: Floats) -> Floats:
    """(texts, classes): the n-grams' logits, from the `merged` rows of each text's n-grams."""
    logits, start = np.zeros((len(lengths), len(bias)), np.float32), 0
    for text, length in enumerate(lengths):
        own, square = rows[start : start + length].view(np.uint32), _NO_LENGTH  # Unsigned indices need no check.
        if len(bias) < WIDE:
            for column in range(len(bias)):
                square, total = _NO_LENGTH, np.float32(0)  # Summed again for each class, in the same pass.
                for row in own:
                    square, total = square + merged[row, 0], total + merged[row, 1 + column]
                logits[text, column] = total
        else:
            for row in own:
                square += merged[row, 0]
                for column in range(len(bias)):
                    logits[text, column] += merged[row, 1 + column]
        for column in range(len(bias)):
            logits[text, column] = logits[text, column] / np.sqrt(square) + bias[column]
        start += length
    return logits


def _parts(rows: Rows) -> list[Rows]:
    return np.split(rows, range(MERGED_AT_ONCE, len(rows), MERGED_AT_ONCE))
