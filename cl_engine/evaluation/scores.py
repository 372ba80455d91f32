"""Precision, recall and F1. A figure that cannot be computed is None."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cl_engine.features.base import Ints


@dataclass(frozen=True, slots=True)
class ClassScore:
    precision: float | None  # None if the class was never predicted.
    recall: float
    f1: float
    support: int


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int, weights: ArrayLike | None = None) -> Ints:
    """Counts by (true class, predicted class), for classes numbered from 0. Weighted ones are rounded."""
    cells = np.asarray(truth, np.int64) * classes + np.asarray(predicted, np.int64)
    return np.bincount(cells, weights, classes * classes).round().astype(np.int64).reshape(classes, classes)


def class_scores(counts: Ints) -> dict[int, ClassScore]:
    """The scores of the classes that occur among the true labels."""
    rows = zip(counts.diagonal().tolist(), counts.sum(axis=1).tolist(), counts.sum(axis=0).tolist(), strict=True)
    return {
        number: ClassScore(hits / named if named else None, hits / support, 2 * hits / (support + named), support)
        for number, (hits, support, named) in enumerate(rows)
        if support
    }


def macro_f1(counts: Ints) -> float | None:
    """The mean F1 of the classes that occur among the true labels."""
    return mean(score.f1 for score in class_scores(counts).values())


def accuracy(counts: Ints) -> float | None:
    return float(counts.trace() / counts.sum()) if counts.any() else None


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the figures that exist."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
