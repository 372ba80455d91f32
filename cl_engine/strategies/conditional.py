"""Conditional replay (Lesort et al., 2019): the generator is asked for each class in turn.

No label has to be inferred, and the old classes get equal shares however few vectors are generated.
"""

import numpy as np

from cl_engine.features.base import Floats, Ints
from cl_engine.generators.generator import Generator
from cl_engine.strategies.generative import Generative


class Conditional(Generative):
    def _replay(self, generator: Generator, count: int) -> tuple[Floats, Ints]:
        targets = np.resize(self._classes, count)
        return generator.sample(targets, self._random), targets

    def _conditions(self, targets: Ints) -> Ints:
        return targets
