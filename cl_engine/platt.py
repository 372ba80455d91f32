"""Calibration for a question that takes any number of classes: Platt scaling (Platt, 1999), online.

It differs in three ways. All classes share one fit, so a new or rare class is calibrated by the others. Logits above
zero have a slope of their own, since the model overstates a yes far more than a no. And the fit also reads how likely
the other classes are, from which it learns whether they tend to exclude each other or to come together.
"""

import numpy as np
from numpy.typing import NDArray

from cl_engine.calibration import Calibration, Probabilities, Weights
from cl_engine.checkpoint import State
from cl_engine.cutoffs import Cutoffs
from cl_engine.examples import NO, YES, Targets
from cl_engine.features.base import Floats
from cl_engine.models.arrays import padded, sigmoid

MEMORY = 500  # Answers after which one counts half. The logits grow as the model learns, and the fit must keep up.
DAMPING = 5  # Added to the curvature, so that the first answers do not get a full step.
LONGEST_STEP = 0.3  # Sure predictions have no curvature, so a batch of them that is wrong would throw the fit far off.
LEAST_SLOPE = 0.05  # However wrong the model has been, a higher logit never lowers a probability.


class Platt(Calibration):
    def __init__(self, half_life: int = 0) -> None:
        super().__init__()
        self._factors, self._curvature = np.array([1.0, 1, 0, 0]), np.zeros((4, 4))
        self._cutoffs = Cutoffs(half_life)

    def probabilities(self, logits: Floats) -> Probabilities:
        return sigmoid(self._log_odds(_inputs(logits)))

    def cutoffs(self, classes: int) -> Probabilities:
        return sigmoid(self._cutoffs.log_odds(classes))

    def _fit(self, logits: Floats, targets: Targets, weights: Weights) -> None:
        """A class that the model lacks, or that an answer leaves open, says nothing.

        Nor does a class to which no answer has yet said no: its texts may have been picked to show it.
        """
        inputs, targets = _inputs(logits), padded(targets[:, : logits.shape[1]], *logits.shape)
        targets = targets * (self._cutoffs.ever_absent(targets.shape[1]) | (targets == NO).any(axis=0))
        log_odds = self._log_odds(inputs)
        probabilities, said = sigmoid(log_odds), targets != 0
        self._cutoffs.observe(log_odds, targets, weights)
        best = targets[np.arange(len(targets)), log_odds.argmax(axis=1)]
        self._remember(probabilities.max(axis=1)[best != 0], best[best != 0] == YES, weights[best != 0])
        self._curvature = self._curvature * 0.5 ** (len(targets) / MEMORY)
        self._newton_step(inputs[said], probabilities[said], targets[said] == YES, weights[said.nonzero()[0]])

    def state(self) -> State:
        return {"weights": self._factors, "curvature": self._curvature} | self._cutoffs.state() | super().state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._factors, self._curvature = state["weights"], state["curvature"]
        self._cutoffs.restore(state)

    def _log_odds(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        log_odds: NDArray[np.float64] = inputs @ self._factors
        return log_odds

    def _newton_step(
        self, inputs: NDArray[np.float64], predicted: Probabilities, truth: NDArray[np.bool_], weights: Weights
    ) -> None:
        self._curvature = self._curvature + (inputs.T * predicted * (1 - predicted) * weights) @ inputs
        step = np.linalg.solve(self._curvature + DAMPING * np.eye(4), inputs.T @ ((predicted - truth) * weights))
        self._factors = self._factors - step / max(1, np.abs(step).max() / LONGEST_STEP)
        self._factors[:2] = np.maximum(self._factors[:2], LEAST_SLOPE)


def _inputs(logits: Floats) -> NDArray[np.float64]:
    """(texts, classes, 4): a class's logit below zero and above, how many other classes the model expects, and 1."""
    own = logits.astype(np.float64)
    expected = sigmoid(own)
    others = expected.sum(axis=1, keepdims=True) - expected
    return np.stack([np.minimum(own, 0), np.maximum(own, 0), others, np.ones_like(own)], axis=2)
