"""Steps that several models take: grow as classes and n-grams appear, fade as labels age, and give probabilities."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cl_engine.features.base import Floats

Number = TypeVar("Number", bound=np.generic)
Real = TypeVar("Real", np.float32, np.float64)

_FADED_AT_ONCE = 8192  # Rows, so that no temporary array is as large as the table.


def padded(array: NDArray[Number], *shape: int) -> NDArray[Number]:
    """The array grown to `shape` with zeros; the array itself if it has that shape."""
    if array.shape == shape:
        return array
    grown = np.zeros(shape, array.dtype)  # Unlike with np.pad, the added rows take no memory until they are written.
    grown[tuple(map(slice, array.shape))] = array
    return grown


def fade(array: Floats, kept: float) -> None:
    """Scale in place. Tiny values become zero before they turn subnormal, which is slow to compute with."""
    for start in range(0, len(array), _FADED_AT_ONCE):
        part = array[start : start + _FADED_AT_ONCE]
        part *= kept
        part *= np.abs(part) > 1e-9


def sigmoid(log_odds: NDArray[Real]) -> NDArray[Real]:
    probabilities: NDArray[Real] = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    return probabilities
