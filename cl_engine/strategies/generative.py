"""Generative replay (Lesort et al., 2019, section 2.3): a generator stands in for the buffer.

At a period's end the classifier and a new generator both learn from the period's examples and from what the previous
generator makes. Marginal and conditional replay differ only in how those get their labels.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import Item, collate
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.generators.generator import Generator
from cl_engine.models.base import Model
from cl_engine.settings import GeneratorSettings, PeriodicSettings
from cl_engine.strategies.periodic import Periodic


class Generative(Periodic):
    def __init__(
        self,
        model: Model,
        kind: str,
        settings: GeneratorSettings,
        training: PeriodicSettings,
        random: np.random.Generator,
    ) -> None:
        super().__init__(training, random)
        self._model, self._kind, self._settings = model, kind, settings
        self._generator: Generator | None = None
        self._sizes: list[int] = []  # Of the periods learned so far,
        self._classes: Ints = np.empty(0, np.int64)  # and their classes.

    @abstractmethod
    def _replay(self, generator: Generator, count: int) -> tuple[Floats, Ints]:
        """Generated vectors and their classes, which are among `_classes`."""

    @abstractmethod
    def _conditions(self, targets: Ints) -> Ints:
        """What the generator is told about examples of these classes."""

    def _learn(self, new: Sequence[Item]) -> None:
        features, targets = collate(new)
        vectors = features.vectors
        if self._generator is not None:
            count = max(number_generated(self._settings.schedule, self._sizes), len(self._classes))
            old_vectors, old_targets = self._replay(self._generator, count)
            vectors, targets = np.concatenate([vectors, old_vectors]), np.concatenate([targets, old_targets])
        for batch in self._batches(len(targets)):
            self._model.fit(Features.of_vectors(vectors[batch]), targets[batch], 1)
        self._generator = Generator.train(self._kind, vectors, self._conditions(targets), self._settings, self._random)
        self._sizes.append(len(new))
        self._classes = np.union1d(self._classes, targets)

    def state(self) -> State:
        generator = None if self._generator is None else self._generator.state()
        return {"generator": generator, "sizes": self._sizes, "classes": self._classes}

    def restore(self, state: State, items: Sequence[Item]) -> None:
        super().restore(state, items)
        self._generator = None if state["generator"] is None else Generator.from_state(state["generator"])
        self._sizes, self._classes = state["sizes"], state["classes"]


def number_generated(schedule: str, sizes: Sequence[int]) -> int:
    """After t periods of N examples on average: tN, N or tN/10 (the paper's figure 7).

    >>> [number_generated(schedule, [500, 700, 600]) for schedule in ("growing", "constant", "tenth")]
    [1800, 600, 180]
    """
    return sum(sizes) // {"growing": 1, "constant": len(sizes), "tenth": 10}[schedule]
