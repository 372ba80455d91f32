"""For parameters that grow as classes and n-grams appear, and fade as labels age."""

import numpy as np

from cl_engine.features.base import Floats


def padded(array: Floats, *shape: int) -> Floats:
    """The array grown to `shape` with zeros; the array itself if it has that shape."""
    if array.shape == shape:
        return array
    return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=True)])


def fade(array: Floats, kept: float) -> None:
    """Scale in place. Tiny values become zero before they turn subnormal, which is slow to compute with."""
    array *= kept
    array *= np.abs(array) > 1e-9
