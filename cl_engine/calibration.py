"""From logits to calibrated probabilities, fitted on predictions made before their labels were learned."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.examples import Targets
from cl_engine.features.base import Floats

WINDOW = 1000  # Recent answers from which a threshold is read.
MARGIN = 1.645  # Standard errors: a one-sided bound at 95%.
MOST_WEIGHT = 100  # A greater weight counts as this, or one miss would undo all that the fit has seen.

Probabilities = NDArray[np.float64]
Weights = NDArray[np.float64]
"""For each example, how many texts it stands for."""


class Calibration(ABC):
    """Keeps how confident the recent answers were of their likeliest class, and whether that class was right."""

    def __init__(self) -> None:
        self._confidences = np.empty(0, np.float64)
        self._hits = np.empty(0, np.bool_)
        self._answer_weights: Weights = np.empty(0)

    @abstractmethod
    def probabilities(self, logits: Floats) -> Probabilities: ...

    def observe(self, logits: Floats, targets: Targets, weights: Weights | None = None) -> None:
        """Compare the model's answers with labels that it is about to learn."""
        weights = np.ones(len(targets)) if weights is None else np.minimum(weights, MOST_WEIGHT)
        if (counted := weights > 0).any():
            self._fit(logits[counted], targets[counted], weights[counted])

    @abstractmethod
    def _fit(self, logits: Floats, targets: Targets, weights: Weights) -> None: ...

    def cutoffs(self, classes: int) -> Probabilities:
        """(classes,): the least probability at which each class can be in an answer."""
        return np.zeros(classes)

    def threshold(self, precision: float) -> float:
        """The lowest confidence from which on recent answers were right at least that often; infinite if none.

        Their share must exceed `precision` by more than chance would give (Wilson's bound), so a lucky few are not
        enough. Answers of equal confidence count together, as no threshold can part them.
        """
        order = np.argsort(-self._confidences)
        confidences, weights = self._confidences[order], self._answer_weights[order]
        needed = weights.cumsum() * precision + MARGIN * np.sqrt((weights**2).cumsum() * precision * (1 - precision))
        reached = confidences[
            ((weights * self._hits[order]).cumsum() >= needed) & (np.diff(confidences, append=-1) < 0)
        ]
        return float(reached.min(initial=np.inf))

    def state(self) -> State:
        weighted = {"answer_weights": self._answer_weights} if (self._answer_weights != 1).any() else {}
        return {"confidences": self._confidences, "hits": self._hits} | weighted

    def restore(self, state: State) -> None:
        self._confidences, self._hits = state["confidences"], state["hits"]
        self._answer_weights = state.get("answer_weights", np.ones(len(self._hits)))

    def _remember(self, confidences: Probabilities, hits: NDArray[np.bool_], weights: Weights) -> None:
        self._answer_weights = np.append(self._answer_weights, weights)[-WINDOW:]
        self._confidences = np.append(self._confidences, confidences)[-WINDOW:]
        self._hits = np.append(self._hits, hits)[-WINDOW:]
