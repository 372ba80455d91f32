"""What the measures share: the confusion matrix, and scores that may be missing."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from cl_engine.features.base import Ints

Score = float | None
"""None if it cannot be computed."""


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int, weights: ArrayLike | None = None) -> Ints:
    """Counts by (true class, predicted class), for classes numbered from 0. Weighted ones are rounded."""
    cells = np.asarray(truth, np.int64) * classes + np.asarray(predicted, np.int64)
    return np.bincount(cells, weights, classes * classes).round().astype(np.int64).reshape(classes, classes)


def known(scores: Iterable[Score]) -> list[float]:
    return [score for score in scores if score is not None]


def mean(scores: Iterable[Score]) -> Score:
    """Of those that exist."""
    values = known(scores)
    return sum(values) / len(values) if values else None
