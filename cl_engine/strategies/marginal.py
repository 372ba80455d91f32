"""Marginal replay (Lesort et al., 2019): the generator knows no classes, and the old classifier labels its vectors.

Classes come out in the shares in which the generator learned them, so old ones fade unless the number generated grows.
"""

import numpy as np

from cl_engine.features.base import Features, Floats, Ints
from cl_engine.generators.generator import Generator
from cl_engine.strategies.generative import Generative


class Marginal(Generative):
    def _replay(self, generator: Generator, count: int) -> tuple[Floats, Ints]:
        vectors = generator.sample(np.zeros(count, np.int64), self._random)
        # The model has only gained outputs since the last period ended. Without them it is the paper's frozen copy.
        logits = self._model.logits(Features.of_vectors(vectors))[:, self._classes]
        return vectors, self._classes[logits.argmax(axis=1)]

    def _conditions(self, targets: Ints) -> Ints:
        return np.zeros_like(targets)
