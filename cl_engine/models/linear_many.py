"""The linear model for a question that takes any number of classes: yes or no for each."""

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import NO, YES, Targets
from cl_engine.features.base import Features, Floats
from cl_engine.models.arrays import padded
from cl_engine.models.discriminant_many import DiscriminantMany
from cl_engine.models.linear import Linear
from cl_engine.models.ngram_counts import Rows
from cl_engine.models.regression import SeparateRegressions
from cl_engine.settings import LinearSettings

# The settings suit a softmax. These factors carry them over to a yes or no for each class.
RATE, SPARSITY, EMBEDDING = 0.25, 0.5, 0.5
PRIOR, EMBEDDING_PRIOR = 0.8, 0.5  # How much of a class's log-odds the n-grams' logits get, and the discriminant's.
PRESUMED_RARE = 100  # Until so many answers have said no to a late class, earlier answers make up its odds.


class LinearMany(Linear):
    def __init__(self, settings: LinearSettings, half_life: int) -> None:
        super().__init__(SeparateRegressions(RATE * settings.rate, SPARSITY * settings.sparsity), settings, half_life)
        self._discriminant = DiscriminantMany()
        self._sizes = np.zeros((0, 2), np.float32)  # For each class, the answers without it and with it.
        self._earlier = np.zeros(0, np.float32)  # For each class, the answers from before it came.
        self._answers = 0.0

    def state(self) -> State:
        counts = {"sizes": self._sizes, "earlier": self._earlier, "answers": self._answers}
        return super().state() | {"discriminant": self._discriminant.state()} | counts

    def restore(self, state: State) -> None:
        super().restore(state)
        self._discriminant.restore(state["discriminant"])
        self._sizes, self._earlier, self._answers = state["sizes"], state["earlier"], state["answers"]

    @property
    def size(self) -> int:
        return (3 * self._counts.used + self._discriminant.width + 1) * len(self._sizes)

    def _count(self, features: Features, targets: Targets, classes: int, kept: float) -> None:
        targets = padded(targets, len(targets), classes)
        self._counts.observe(features, 2 * np.arange(classes) + (targets == YES), targets != 0, 2 * classes, kept)
        sides = (targets[:, :, None] == [NO, YES]).astype(np.float32)
        if features.vectors.size:
            self._discriminant.observe_sides(features.vectors, sides.reshape(len(sides), 2 * classes), kept)
        self._earlier = (
            np.append(self._earlier, np.full(classes - len(self._earlier), self._answers, np.float32)) * kept
        )
        self._sizes = padded(self._sizes, classes, 2) * kept + sides.sum(axis=0)
        # A late class often begins with texts that were picked to show it, which do not tell how common it is.
        self._sizes[(self._earlier > 0) & (self._sizes[:, 0] == 0)] = 0
        self._answers = self._answers * kept + len(targets)

    def _offsets(self, targets: Targets) -> Floats:
        return self._log_odds()

    def _weights(self, rows: Rows) -> Floats:
        evidence = self._counts.evidence_in_pairs(rows)
        weights: Floats = self._regression.weights.take(rows, axis=0) + self._settings.bayes * evidence
        return weights

    def _by_size(self) -> Floats:
        return PRIOR * self._log_odds()

    def _by_embedding(self, vectors: Floats) -> Floats:
        logits = self._discriminant.logits(vectors) + EMBEDDING_PRIOR * self._log_odds()
        return np.asarray(EMBEDDING * self._settings.embedding * logits, np.float32)

    def _log_odds(self) -> Floats:
        """Of each class, whatever the text. A late class is presumed rare, or every text would get it at first."""
        without, chosen = self._sizes.T
        presumed = np.minimum(self._earlier, PRESUMED_RARE)
        log_odds: Floats = np.log((chosen + 1) / (np.maximum(without, presumed) + 1))
        return log_odds
