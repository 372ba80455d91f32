"""One softmax layer over hashed n-grams and an embedding, trained with AdaGrad.

Only the buckets that have occurred own a row of weights, so memory, checkpoints and updates follow the data and not
the size of the hash space. Training adds a share of the log class counts to the logits and prediction leaves it out,
which favours rare classes as macro-F1 does (logit adjustment: Menon et al., 2021).
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from cl_engine.checkpoint import State
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.features.ngrams import BUCKETS, FIRST_WORD_BUCKET
from cl_engine.models.base import Model
from cl_engine.settings import LinearSettings

WORD_WEIGHT = 0.5


class Linear(Model):
    def __init__(self, settings: LinearSettings, widths: tuple[int, ...]) -> None:
        self._settings, self._blocks = settings, max(1, len(widths))
        self._row_of = np.zeros(BUCKETS, np.int32)  # Row 0 stands for every unseen bucket and keeps zero weights.
        self._rows = 1
        self._frequencies = np.zeros(BUCKETS + 1, np.float32)
        self._ngram_weights = np.zeros((1, 0), np.float32)
        self._ngram_squares = np.zeros(BUCKETS + 1, np.float32)
        self._counts = np.zeros(0, np.float32)
        self._centre = np.zeros(0, np.float32)
        self._vector_weights = np.zeros((1, 0), np.float32)  # The last row is the bias.
        self._vector_squares = np.zeros(1, np.float32)

    def observe(self, features: Features, targets: Ints) -> None:
        if not len(self._counts):
            width = features.vectors.shape[1]
            self._centre = _padded(self._centre, width)
            self._vector_weights = _padded(self._vector_weights, width + 1, 0)
            self._vector_squares = _padded(self._vector_squares, width + 1)
        unseen = np.unique(features.tokens[self._row_of[features.tokens] == 0])
        self._row_of[unseen] = np.arange(self._rows, self._rows + len(unseen))
        self._rows += len(unseen)
        self._make_room(max(len(self._counts), int(targets.max()) + 1))
        np.add.at(self._frequencies, self._row_of[features.tokens], np.float32(1))
        np.add.at(self._counts, targets, np.float32(1))
        self._centre += (features.vectors - self._centre).sum(axis=0) / self._counts.sum()

    def fit(self, features: Features, targets: Ints, iterations: int) -> None:
        rows, values, starts = self._sparse(features)
        dense = torch.from_numpy(self._dense(features))
        # The same sparse matrix by row instead of by text, which makes the gradient an embedding bag as well.
        keys = np.sort(rows.astype(np.int64) << 32 | np.arange(len(rows)))
        order, sorted_rows = keys & 0xFFFFFFFF, keys >> 32
        firsts = np.flatnonzero(np.diff(sorted_rows, prepend=-1))
        by_row = np.repeat(np.arange(len(features)), features.lengths)[order], values[order], firsts
        touched = torch.from_numpy(sorted_rows[firsts])

        ngram_weights, vector_weights = torch.from_numpy(self._ngram_weights), torch.from_numpy(self._vector_weights)
        ngram_squares, vector_squares = torch.from_numpy(self._ngram_squares), torch.from_numpy(self._vector_squares)
        prior = torch.from_numpy(self._settings.prior * np.log(self._counts.clip(1)))
        truth = F.one_hot(torch.from_numpy(targets), len(self._counts))
        squares = ngram_squares[touched]
        for _ in range(iterations):
            errors = (_bag(ngram_weights, rows, values, starts) + dense @ vector_weights + prior).softmax(1) - truth
            ngram_weights.index_add_(0, touched, _adagrad(_bag(errors, *by_row), squares, self._settings.ngram_rate))
            vector_weights += _adagrad(dense.T @ errors, vector_squares, self._settings.vector_rate)
        ngram_squares[touched] = squares

    def logits(self, features: Features) -> Floats:
        sparse = _bag(torch.from_numpy(self._ngram_weights), *self._sparse(features)).numpy()
        logits: Floats = sparse + self._dense(features) @ self._vector_weights
        return logits

    def state(self) -> State:
        return {
            "row_of": self._row_of,
            "frequencies": self._frequencies[: self._rows],
            "ngram_weights": self._ngram_weights[: self._rows],
            "ngram_squares": self._ngram_squares[: self._rows],
            "counts": self._counts,
            "centre": self._centre,
            "vector_weights": self._vector_weights,
            "vector_squares": self._vector_squares,
        }

    def restore(self, state: State) -> None:
        self._row_of, self._ngram_weights = state["row_of"], state["ngram_weights"]
        self._rows = len(self._ngram_weights)
        self._frequencies = _padded(state["frequencies"], BUCKETS + 1)
        self._ngram_squares = _padded(state["ngram_squares"], BUCKETS + 1)
        self._counts, self._centre = state["counts"], state["centre"]
        self._vector_weights, self._vector_squares = state["vector_weights"], state["vector_squares"]

    @property
    def size(self) -> int:
        return (self._rows + len(self._vector_weights)) * len(self._counts)

    def _make_room(self, classes: int) -> None:
        rows = len(self._ngram_weights)
        if self._rows > rows:
            rows = min(2 * self._rows, BUCKETS + 1)
        if (rows, classes) != self._ngram_weights.shape:
            self._ngram_weights = _padded(self._ngram_weights, rows, classes)
            self._vector_weights = _padded(self._vector_weights, len(self._vector_weights), classes)
            self._counts = _padded(self._counts, classes)

    def _sparse(self, features: Features) -> tuple[NDArray[np.int32], Floats, Ints]:
        """Each n-gram's row and its IDF weight, scaled so that a text has unit length, and where each text starts."""
        rows = self._row_of[features.tokens]
        values = np.log((1 + self._counts.sum()) / (1 + self._frequencies[rows])) + 1
        values[features.tokens >= FIRST_WORD_BUCKET] *= WORD_WEIGHT
        starts = np.cumsum(features.lengths) - features.lengths
        norms = np.sqrt(np.add.reduceat(np.append(values * values, np.float32(0)), starts))
        return rows, values / np.repeat(norms, features.lengths), starts

    def _dense(self, features: Features) -> Floats:
        """Each block of the embedding centred and scaled to unit length, and a constant for the bias."""
        blocks = np.split(features.vectors - self._centre, self._blocks, axis=1)
        scaled = [block / np.linalg.norm(block, axis=1, keepdims=True).clip(1e-3) for block in blocks]
        return np.hstack([*scaled, np.ones((len(features), 1), np.float32)])


def _bag(table: Tensor, rows: NDArray[Any], values: Floats, starts: Ints) -> Tensor:
    """The product of a sparse matrix and `table`."""
    indices, offsets = torch.from_numpy(rows), torch.from_numpy(starts.astype(rows.dtype))
    return F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=torch.from_numpy(values))


def _adagrad(gradient: Tensor, squares: Tensor, rate: float) -> Tensor:
    """The step for a gradient of (features, classes). Adds to `squares`, which has one accumulator a feature."""
    squares += gradient.square().mean(dim=1)
    return gradient * (-rate / (squares.sqrt() + 1e-6))[:, None]


def _padded(array: Floats, *shape: int) -> Floats:
    return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=True)])
