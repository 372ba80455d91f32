"""The linear model for a question that takes any number of classes: yes or no for each."""

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import NO, YES, Targets
from cl_engine.features.base import Features, Floats
from cl_engine.kinds import MANY
from cl_engine.models.arrays import padded
from cl_engine.models.linear import Linear
from cl_engine.models.ngram_counts import Rows
from cl_engine.settings import LinearSettings


class LinearMany(Linear):
    def __init__(self, settings: LinearSettings, half_life: int) -> None:
        super().__init__(MANY, settings, half_life)
        self._sizes = np.zeros((0, 2), np.float32)  # For each class, the answers without it and with it.

    def state(self) -> State:
        return super().state() | {"sizes": self._sizes}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._sizes = state["sizes"]

    @property
    def size(self) -> int:
        return (3 * self._counts.used + 1) * len(self._sizes)

    def _count(self, features: Features, targets: Targets, classes: int, kept: float) -> None:
        said = padded(targets, len(targets), classes)[:, :, None] == [NO, YES]
        self._counts.observe(features, said.reshape(len(said), -1), kept)
        self._sizes = padded(self._sizes, classes, 2) * kept + said.sum(axis=0, dtype=np.float32)

    def _offsets(self, targets: Targets) -> Floats:
        odds: Floats = (1 - self._settings.prior) * np.log((self._sizes[:, 1] + 1) / (self._sizes[:, 0] + 1))
        return odds

    def _weights(self, rows: Rows) -> Floats:
        evidence = self._counts.evidence_in_pairs(rows)
        weights: Floats = self._regression.weights.take(rows, axis=0) + self._settings.bayes * evidence
        return weights

    def _completed(self, logits: Floats, vectors: Floats) -> Floats:
        return logits
