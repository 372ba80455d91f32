"""Calibration for a question that takes one class: temperature scaling, online.

The logits' scale rises while answers are right more often than they claim.
"""

import numpy as np

from cl_engine.calibration import Calibration, Probabilities, Weights
from cl_engine.checkpoint import State
from cl_engine.compiled import FLOAT, array, compiled
from cl_engine.examples import Targets
from cl_engine.features.base import Floats

MEMORY = 5000  # The scale averages over about so many answers, so that a short run of hard texts barely moves it.
_SCALES = 0.01, 100.0


class Temperature(Calibration):
    def __init__(self) -> None:
        super().__init__()
        self._scale, self._answers = 0.7, 0

    def probabilities(self, logits: Floats) -> Probabilities:
        return _softmax(np.ascontiguousarray(logits, np.float32), self._scale)

    def _fit(self, logits: Floats, targets: Targets, weights: Weights) -> None:
        """A class that the model lacks is a miss."""
        if logits.shape[1] < 2:
            return  # With one class, confidence is 1 whatever the text.
        confidences, hits = self.probabilities(logits).max(axis=1), logits.argmax(axis=1) == targets
        self._answers = min(self._answers + round(weights.sum()), MEMORY)
        rate = 6 / (50 + self._answers)
        self._scale = float(np.clip(self._scale * np.exp(rate * (weights * (hits - confidences)).sum()), *_SCALES))
        self._remember(confidences, hits, weights)

    def state(self) -> State:
        return {"scale": self._scale, "answers": self._answers} | super().state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._scale, self._answers = state["scale"], state["answers"]


@compiled(array(np.float32, 2), FLOAT)
def _softmax(logits: Floats, scale: float) -> Probabilities:
    odds = np.empty(logits.shape)
    for text, own in enumerate(logits):
        highest, total = own.max(), 0.0
        for column, logit in enumerate(own):
            odds[text, column] = np.exp(scale * (logit - highest))
            total += odds[text, column]
        for column in range(len(own)):
            odds[text, column] /= total
    return odds
