"""The linear model for a question that takes one class: a softmax over the classes."""

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import Targets
from cl_engine.features.base import Features, Floats
from cl_engine.models.arrays import padded
from cl_engine.models.discriminant import Discriminant
from cl_engine.models.linear import Linear
from cl_engine.models.ngram_counts import Rows
from cl_engine.models.regression import Regression
from cl_engine.settings import LinearSettings

MIX_RATE = 0.05  # How quickly the remembered mix of classes follows the batches.
HEAD_START = 5  # The scorers underrate a class with few labels, so its logit gains HEAD_START / sqrt(labels + 5).
WARM_UP = 500  # Labels over which the head start is phased in. Earlier, the logits are too small to outweigh it.
FURTHER_START = 12  # A further question's classes also gain FURTHER_START / sqrt(labels + 100), which lasts longer.


class LinearOne(Linear):
    def __init__(self, settings: LinearSettings, half_life: int, *, further: bool) -> None:
        """A first question does without the `further` head start, so that its stored models keep their scores."""
        super().__init__(Regression(settings.rate, settings.sparsity), settings, half_life)
        self._discriminant, self._further = Discriminant(), further
        self._sizes = np.zeros(0, np.float32)  # Labels of each class.
        self._mix = np.zeros(0, np.float32)  # Each class's share of the recent batches.

    def state(self) -> State:
        return super().state() | {"discriminant": self._discriminant.state(), "sizes": self._sizes, "mix": self._mix}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._discriminant.restore(state["discriminant"])
        self._sizes, self._mix = state["sizes"], state["mix"]

    @property
    def size(self) -> int:
        return (2 * self._counts.used + self._discriminant.width + 1) * len(self._sizes)

    def _count(self, features: Features, targets: Targets, classes: int, kept: float) -> None:
        self._counts.observe(features, targets[:, None], np.ones((len(targets), 1), np.bool_), classes, kept)
        if features.vectors.size:
            self._discriminant.observe(features.vectors, targets, kept)
        self._sizes, self._mix = padded(self._sizes, classes) * kept, padded(self._mix, classes)
        np.add.at(self._sizes, targets, np.float32(1))

    def _offsets(self, targets: Targets) -> Floats:
        """Logit adjustment (Menon et al., 2021).

        Told how common each class is in its batches, the regression learns no preference for common or recent ones.
        """
        self._mix += MIX_RATE * (np.bincount(targets, minlength=len(self._mix)) / len(targets) - self._mix)
        shares = self._shares()
        offsets: Floats = (np.log(self._mix + shares / 10) - self._settings.prior * np.log(shares)).astype(np.float32)
        return offsets

    def _weights(self, rows: Rows) -> Floats:
        weights = self._regression.weights.take(rows, axis=0) + self._settings.bayes * self._counts.evidence(rows)
        relative: Floats = weights - weights[:, :1]
        return relative

    def _by_size(self) -> Floats:
        start = HEAD_START / np.sqrt(self._sizes + 5) + self._further * FURTHER_START / np.sqrt(self._sizes + 100)
        return np.asarray(min(1, float(self._sizes.sum()) / WARM_UP) * start, np.float32)

    def _by_embedding(self, vectors: Floats) -> Floats:
        prior = self._settings.prior * np.log(self._shares())
        return np.asarray(self._settings.embedding * (self._discriminant.logits(vectors) + prior), np.float32)

    def _shares(self) -> Floats:
        shares: Floats = (self._sizes + 1) / (self._sizes + 1).sum()
        return shares
