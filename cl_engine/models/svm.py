"""A support vector machine over each example's vector, the static baseline of Demus (2023, 5.3.2).

The thesis does not name its kernel. This one is linear, one class against the rest.
"""

import numpy as np
from sklearn.svm import LinearSVC

from cl_engine.checkpoint import State
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.models.base import Model

_NEVER = -1e4  # The logit of a class that the last fit did not see.


class Svm(Model):
    """Each `fit` starts afresh and solves for its batch alone, so only the cumulative strategy can train it."""

    def __init__(self) -> None:
        self._weights = np.zeros((0, 0), np.float32)  # (classes, width + 1), the bias last.

    def observe(self, features: Features, targets: Ints) -> None:
        added = np.zeros((max(0, targets.max() + 1 - len(self._weights)), features.vectors.shape[1] + 1), np.float32)
        added[:, -1] = _NEVER
        self._weights = np.vstack([self._weights, added]) if len(self._weights) else added

    def fit(self, features: Features, targets: Ints, iterations: int) -> None:
        present = np.unique(targets)
        self._weights[:, :-1], self._weights[:, -1] = 0, _NEVER
        if len(present) == 1:
            self._weights[present] = 0
            return
        machine = LinearSVC(dual=False, random_state=0).fit(features.vectors, targets)
        planes = np.column_stack([machine.coef_, machine.intercept_])
        self._weights[present] = np.vstack([-planes, planes]) if len(present) == 2 else planes

    def logits(self, features: Features) -> Floats:
        return features.vectors @ self._weights[:, :-1].T + self._weights[:, -1]

    def state(self) -> State:
        return {"weights": self._weights}

    def restore(self, state: State) -> None:
        self._weights = state["weights"]

    @property
    def size(self) -> int:
        return self._weights.size
