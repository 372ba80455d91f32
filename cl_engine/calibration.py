"""From logits to probabilities that mean what they say, judged on labels that the model had not yet learned."""

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.features.base import Floats, Ints

WINDOW = 1000
RATE = 0.005


class Calibration:
    def __init__(self) -> None:
        self._scale = 1.0
        self._confidences = np.empty(0, np.float64)
        self._hits = np.empty(0, np.bool_)

    def probabilities(self, logits: Floats) -> NDArray[np.float64]:
        odds = np.exp(self._scale * (logits - logits.max(axis=1, keepdims=True)).astype(np.float64))
        probabilities: NDArray[np.float64] = odds / odds.sum(axis=1, keepdims=True)
        return probabilities

    def observe(self, logits: Floats, targets: Ints) -> None:
        """Compare the model's answers with labels that it is about to learn."""
        confidences, hits = self.probabilities(logits).max(axis=1), logits.argmax(axis=1) == targets
        self._scale *= float(np.exp(RATE * (hits - confidences).sum()))
        self._confidences = np.append(self._confidences, confidences)[-WINDOW:]
        self._hits = np.append(self._hits, hits)[-WINDOW:]

    def threshold(self, precision: float) -> float:
        """The lowest confidence from which on recent answers were right at least that often; infinite if none."""
        order = np.argsort(-self._confidences)
        reached = np.flatnonzero(np.cumsum(self._hits[order]) / np.arange(2, len(order) + 2) >= precision)
        return float(self._confidences[order[reached[-1]]]) if len(reached) else np.inf

    def state(self) -> State:
        return {"scale": self._scale, "confidences": self._confidences, "hits": self._hits}

    def restore(self, state: State) -> None:
        self._scale, self._confidences, self._hits = state["scale"], state["confidences"], state["hits"]
