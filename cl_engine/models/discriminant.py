"""Streaming linear discriminant analysis of an embedding (Hayes and Kanan, 2020).

It keeps each class's mean and one covariance, which do not depend on the order of the examples, so it does not forget.
Unlike the paper's, it never inverts the covariance: a few conjugate-gradient steps an update keep the weights solved.
"""

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.features.base import Floats, Ints
from cl_engine.models.arrays import padded

RIDGE, EARLY_RIDGE = 0.5, 200  # Added to the covariance's diagonal, in mean variances: RIDGE + EARLY_RIDGE / examples.
SHRINKAGE = 10  # A class mean is drawn towards the centre as if it had so many more examples there.
STEPS = 3


class Discriminant:
    def __init__(self) -> None:
        self._sizes = self._bias = np.zeros(0, np.float32)  # (classes,)
        self._means = self._solved = self._weights = np.zeros((0, 0), np.float32)  # (classes, width)
        self._scatter = np.zeros((0, 0), np.float32)  # (width, width), around the class means.

    def observe(self, vectors: Floats, targets: Ints, kept: float) -> None:
        """`kept` is the share of their weight that earlier examples keep."""
        classes, width = max(len(self._sizes), int(targets.max()) + 1), vectors.shape[1]
        self._sizes = padded(self._sizes, classes) * kept
        self._means, self._solved = padded(self._means, classes, width), padded(self._solved, classes, width)
        self._scatter = padded(self._scatter, width, width)
        self._add_to_scatter([self._move_mean(*each) for each in zip(vectors, targets, strict=True)], kept)
        self._refit()

    def logits(self, vectors: Floats) -> Floats:
        """(texts, classes), as if all classes were equally common."""
        # Embeddings lie far from the origin. In single precision, a text's rounding would depend on its batch.
        logits: Floats = (vectors.astype(np.float64) @ self._weights.T + self._bias).astype(np.float32)
        return logits

    @property
    def width(self) -> int:
        return len(self._scatter)

    def state(self) -> State:
        return {
            "sizes": self._sizes,
            "means": self._means,
            "scatter": self._scatter,
            "solved": self._solved,
            "weights": self._weights,
            "bias": self._bias,
        }

    def restore(self, state: State) -> None:
        self._sizes, self._means, self._scatter = state["sizes"], state["means"], state["scatter"]
        self._solved, self._weights, self._bias = state["solved"], state["weights"], state["bias"]

    def _move_mean(self, vector: Floats, target: int) -> Floats:
        """Welford's step. The result's outer product with itself is what the scatter gains."""
        self._sizes[target] += 1
        deviation = vector - self._means[target]
        self._means[target] += deviation / self._sizes[target]
        scaled: Floats = deviation * np.sqrt(1 - 1 / self._sizes[target])
        return scaled

    def _add_to_scatter(self, deviations: list[Floats], kept: float) -> None:
        self._scatter *= kept
        # Two arrays, since NumPy multiplies one by its own transpose with a routine that is far slower for few rows.
        self._scatter += np.array(deviations).T @ np.array(deviations)

    def _refit(self) -> None:
        total = self._sizes.sum()
        shares = self._sizes / total
        centre = shares @ self._means
        offsets = self._means - centre
        variance = (self._scatter.trace() / total + shares @ np.square(offsets).sum(axis=1)) / len(centre)
        offsets *= (self._sizes / (self._sizes + SHRINKAGE))[:, None]
        self._solve(offsets * total, total, variance)
        distances = (self._solved * offsets).sum(axis=1)
        # Where classes lie far apart the Gaussian model is much too sure, and would outvote the n-grams.
        temperature = np.sqrt(1 + abs(shares @ distances) / 4)
        self._weights = self._solved / temperature
        self._bias = -(self._solved @ centre + distances / 2) / temperature

    def _solve(self, wanted: Floats, examples: float, variance: float) -> None:
        """Bring solved @ (scatter + ridge I) closer to `wanted`, each class on its own."""
        ridge = (RIDGE * examples + EARLY_RIDGE) * max(variance, 1e-6)
        residual = direction = wanted - self._solved @ self._scatter - ridge * self._solved
        error = _dots(residual, residual)
        for _ in range(STEPS):
            image = direction @ self._scatter + ridge * direction
            step = error / _dots(direction, image)
            self._solved = self._solved + step * direction
            residual = residual - step * image
            before, error = error, _dots(residual, residual)
            direction = residual + error / before * direction


def _dots(left: Floats, right: Floats) -> Floats:
    """Dot products row by row, kept above zero so that a class that is already solved does not divide 0 by 0."""
    dots: Floats = (left * right).sum(axis=1, keepdims=True) + 1e-20
    return dots
