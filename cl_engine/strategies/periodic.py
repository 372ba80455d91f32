"""The base of the strategies of Lesort et al. (2019), which train a period at a time."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import Item
from cl_engine.features.base import Ints
from cl_engine.settings import PeriodicSettings
from cl_engine.strategies.base import Strategy


class Periodic(Strategy):
    """Holds a period's examples until it ends, learns from them, and lets go of them."""

    def __init__(self, training: PeriodicSettings, random: np.random.Generator) -> None:
        self._training, self._random = training, random
        self._waiting: dict[str, Item] = {}

    @abstractmethod
    def _learn(self, new: Sequence[Item]) -> None:
        """Train on one period's examples, of which there is at least one."""

    def update(self, new: Sequence[Item]) -> None:
        self._waiting |= {item.id: item for item in new}

    def end_period(self) -> None:
        if self._waiting:
            self._learn(self.items)
            self._waiting = {}

    def discard(self, id: str) -> None:
        self._waiting.pop(id, None)

    @property
    def items(self) -> Sequence[Item]:
        return list(self._waiting.values())

    def restore(self, state: State, items: Sequence[Item]) -> None:
        self._waiting = {item.id: item for item in items}

    def _batches(self, count: int) -> Iterator[Ints]:
        """The places of each optimiser step's examples, over all passes."""
        for _ in range(self._training.passes):
            yield from np.array_split(self._random.permutation(count), -(-count // self._training.batch))
