"""What strategies ask of a model."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.examples import Targets
from cl_engine.features.base import Features, Floats


class Model(ABC):
    """A classifier over features whose classes, numbered from 0, grow as they appear."""

    @abstractmethod
    def observe(self, features: Features, targets: Targets) -> None:
        """Meet new examples, once, before any `fit` on them: make room for their classes and update statistics."""

    @abstractmethod
    def fit(self, features: Features, targets: Targets, iterations: int) -> None:
        """Take `iterations` optimiser steps on one batch."""

    @abstractmethod
    def logits(self, features: Features) -> Floats:
        """(texts, classes). Changes nothing, and may run on several threads at once."""

    def uncached_logits(self, features: Features) -> Floats:
        """The same logits, for a model that is about to change, and for which a cache would only cost memory."""
        return self.logits(features)

    def are_familiar(self, features: Features) -> NDArray[np.bool_]:
        """(texts,): whether each is like those that were learned. A model that cannot tell takes all for familiar."""
        return np.ones(len(features), np.bool_)

    @abstractmethod
    def state(self) -> State:
        """Weights, statistics and optimiser. The arrays may be views that the next `fit` changes."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Take over the `state` of a model with the same settings."""

    def touched(self) -> State:
        """A `Touched` at the path in `state` of each table whose changed rows are noted. Others are stored whole."""
        return {}

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of learned parameters."""
