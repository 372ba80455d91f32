"""The discriminant for a question that takes any number of classes.

Each class has the mean of the texts with it and of those without. All share one covariance, that of all the texts. It
gives the same direction as a class's own would, since the two differ only along the line between its means.
"""

import numpy as np

from cl_engine.features.base import Floats
from cl_engine.models.arrays import padded
from cl_engine.models.discriminant import SHRINKAGE, Discriminant


class DiscriminantMany(Discriminant):
    """Row 0 of the sizes and means is that of all texts. Two follow for each class: without it, and with it."""

    def observe_sides(self, vectors: Floats, sides: Floats, kept: float) -> None:
        """`sides` (texts, 2 * classes) is 1 where a text is known to be without a class, or with it."""
        rows, width = 1 + sides.shape[1], vectors.shape[1]
        self._sizes, self._means = padded(self._sizes, rows) * kept, padded(self._means, rows, width)
        self._solved, self._scatter = padded(self._solved, rows // 2, width), padded(self._scatter, width, width)
        self._add_to_scatter([self._move_mean(vector, 0) for vector in vectors], kept)
        added, sizes, means = sides.sum(axis=0), self._sizes[1:], self._means[1:]
        sizes += added
        means += (sides.T @ vectors - added[:, None] * means) / np.maximum(sizes, 1)[:, None]
        self._refit()

    def _refit(self) -> None:
        total, centre, sizes = self._sizes[0], self._means[0], self._sizes[1:, None]
        offsets = (self._means[1:] - centre) * (sizes / (sizes + SHRINKAGE))
        gaps, middles = offsets[1::2] - offsets[::2], centre + (offsets[1::2] + offsets[::2]) / 2
        self._solve(gaps * total, total, self._scatter.trace() / total / len(centre))
        temperatures = np.sqrt(1 + np.abs((self._solved * gaps).sum(axis=1)) / 16)  # As for two classes of one size.
        self._weights = self._solved / temperatures[:, None]
        self._bias = -(self._weights * middles).sum(axis=1)
