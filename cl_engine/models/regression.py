"""Logistic regression on sparse features: AdaGrad with one accumulator a feature, and two pulls towards few weights.

A text's class mostly hangs on a few of its n-grams, while the rest only serve to memorise it. So a feature's step grows
with its weights, and each step takes a little off the weights that it touches (a group lasso).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.compiled import array, compiled
from cl_engine.examples import Targets
from cl_engine.features.base import Floats, Ints
from cl_engine.kinds import MANY, ONE, Kind
from cl_engine.models.arrays import fade, padded
from cl_engine.tables import Touched

CAUTION = 0.4  # Added to AdaGrad's divisor, so that a feature's first few gradients do not get a full step.
FULL_GROWN = 4
BIAS_RATE = 0.1


@compiled(array(np.int32), array(np.int64), array(np.float32), array(np.float32, 2))
def _product(columns: NDArray[np.int32], starts: Ints, values: Floats, table: Floats) -> Floats:
    sums = np.zeros((len(starts), table.shape[1]), np.float32)
    for line, start in enumerate(starts):
        for entry in range(start, starts[line + 1] if line + 1 < len(starts) else len(columns)):
            row, value = table[columns[entry]], values[entry]
            for place in range(len(row)):
                sums[line, place] += value * row[place]
    return sums


@dataclass(frozen=True)
class Sparse:
    """A matrix, line by line: the columns and values of each line's entries, and where each line starts."""

    columns: NDArray[np.int32]
    starts: Ints
    values: Floats

    def __matmul__(self, table: Floats) -> Floats:
        return _product(self.columns, self.starts, self.values, table)

    def transposed(self) -> tuple[Ints, Self]:
        """The columns that have entries, and a line for each of them."""
        keys = np.sort(self.columns.astype(np.int64) << 32 | np.arange(len(self.columns)))  # Quicker than argsort.
        order, columns = keys & 0xFFFFFFFF, keys >> 32
        starts = np.flatnonzero(np.diff(columns, prepend=-1) != 0)
        lines = np.arange(len(self.starts), dtype=np.int32).repeat(np.diff(self.starts, append=len(keys)))
        return columns[starts], type(self)(lines[order], starts, self.values[order])


class Regression:
    """A softmax over the classes. A feature's weights grow and shrink together."""

    kind: Kind = ONE
    _growth = 2.5  # A step is multiplied by 1 + growth * (the weights' size, up to FULL_GROWN).

    def __init__(self, rate: float, sparsity: float) -> None:
        self._rate, self._sparsity = rate, sparsity
        self.weights = np.zeros((1, 0), np.float32)  # (features, classes)
        self.bias = np.zeros(0, np.float32)
        self._squares = np.zeros(1, np.float32)  # (features,)
        self._bias_squares = 0.0
        self._touched = Touched()

    def grow(self, features: int, classes: int) -> None:
        self.weights, self.bias = padded(self.weights, features, classes), padded(self.bias, classes)
        self._squares = padded(self._squares, features)

    def fade(self, kept: float) -> None:
        """Shrink the weights, and AdaGrad's sums too, so that its steps stay large enough to follow a change."""
        fade(self.weights, kept)
        fade(self._squares, kept)
        self._bias_squares *= kept
        self._touched.add_all()

    def fit(self, texts: Sparse, targets: Targets, offsets: Floats, iterations: int) -> None:
        """`offsets` are added to the logits while training, so the weights need not learn what they say."""
        touched, by_feature = texts.transposed()
        weights, squares = self.weights.take(touched, axis=0), self._squares[touched]
        for _ in range(iterations):
            errors = self.kind.errors(texts @ self.weights + self.bias + offsets, targets)
            self._step(weights, squares, by_feature @ errors)
            self.weights[touched] = weights
            gradient = errors.sum(axis=0)
            self._bias_squares += float(np.square(gradient).mean())
            self.bias -= BIAS_RATE / (self._bias_squares**0.5 + 1e-6) * gradient
        self._squares[touched] = squares
        self._touched.add(touched)

    def state(self, features: int) -> State:
        return {
            "weights": self.weights[:features],
            "squares": self._squares[:features],
            "bias": self.bias,
            "bias_squares": self._bias_squares,
        }

    def touched(self) -> State:
        return {"weights": self._touched, "squares": self._touched}

    def restore(self, state: State) -> None:
        self.weights, self._squares = state["weights"], state["squares"]
        self.bias, self._bias_squares = state["bias"], state["bias_squares"]
        self._touched.add_all()

    def _step(self, weights: Floats, squares: Floats, gradient: Floats) -> None:
        """Changes `weights` and `squares` in place."""
        squares += _mean_squares(gradient)
        sizes = self._sizes(weights)
        rates = self._rate * (1 + self._growth * np.minimum(sizes, FULL_GROWN)) / (np.sqrt(squares) + CAUTION)[:, None]
        weights *= np.maximum(1 - rates * self._sparsity / (sizes + 1e-9), 0)
        weights -= rates * gradient

    def _sizes(self, weights: Floats) -> Floats:
        return np.sqrt(_mean_squares(weights))[:, None]


class SeparateRegressions(Regression):
    """Yes or no for each class. A word that marks one class says little about the next, so each weight grows alone."""

    kind = MANY
    _growth = 6

    def _sizes(self, weights: Floats) -> Floats:
        return np.abs(weights)


def _mean_squares(lines: Floats) -> Floats:
    return np.square(lines) @ np.full(lines.shape[1], 1 / lines.shape[1], np.float32)
