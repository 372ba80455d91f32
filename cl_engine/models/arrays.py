"""For parameters that grow as classes and n-grams appear."""

import numpy as np

from cl_engine.features.base import Floats


def padded(array: Floats, *shape: int) -> Floats:
    """The array grown to `shape` with zeros; the array itself if it has that shape."""
    if array.shape == shape:
        return array
    return np.pad(array, [(0, wanted - size) for wanted, size in zip(shape, array.shape, strict=True)])
