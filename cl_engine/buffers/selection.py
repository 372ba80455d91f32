"""Which examples a full buffer lets go (Demus, 2023, 5.3.6).

A selection is given one group of the buffer, newcomers included, with the random lot that each member drew on arrival.
It returns the places of the `count` members to drop.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from cl_engine.examples import Item, collate
from cl_engine.features.base import Floats, Ints
from cl_engine.models.base import Model

Lots = NDArray[np.float64]
Selection = Callable[[Sequence[Item], Lots, int], Ints]


def by_lot(group: Sequence[Item], lots: Lots, count: int) -> Ints:
    return np.argsort(lots)[:count]


def close_to_centre(group: Sequence[Item], lots: Lots, count: int) -> Ints:
    return farthest(group, group, count)


def by_similarity(group: Sequence[Item], lots: Lots, count: int) -> Ints:
    """Keeps the group diverse: again and again, of the two with the largest cosine, the one with the lower lot goes."""
    vectors = _vectors(group)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -2)  # Below every cosine, so that the last member can still be paired with itself.
    dropped = np.empty(count, np.int64)
    for turn in range(count):
        dropped[turn] = place = min(divmod(int(cosines.argmax()), len(group)), key=lots.__getitem__)
        cosines[place] = cosines[:, place] = -3
    return dropped


def by_misclassification(model: Model) -> Selection:
    """Keeps what the model gets wrong now."""

    def select(group: Sequence[Item], lots: Lots, count: int) -> Ints:
        features, targets = collate(group)
        return np.lexsort([lots, model.uncached_logits(features).argmax(axis=1) != targets])[:count]

    return select


def farthest(items: Sequence[Item], others: Sequence[Item], count: int) -> Ints:
    """The places of the `count` items at the largest Euclidean distance from the mean of `others`."""
    distances = np.linalg.norm(_vectors(items) - _vectors(others).mean(axis=0), axis=1)
    return np.argsort(-distances, kind="stable")[:count]


def _vectors(items: Sequence[Item]) -> Floats:
    return np.concatenate([item.features.vectors for item in items])
