"""Reservoir sampling (Vitter, 1985): every example so far is equally likely to be kept, at a flat cost.

With a half-life it is the biased reservoir of Aggarwal (2006): every example enters, and may push out an older one.
"""

import math
from collections.abc import Sequence

import numpy as np

from cl_engine.buffers.base import Buffer
from cl_engine.checkpoint import State
from cl_engine.examples import Item


class Reservoir(Buffer):
    def __init__(self, capacity: int, random: np.random.Generator, half_life: int = 0) -> None:
        self._capacity = min(capacity, round(half_life / math.log(2))) if half_life else capacity
        self._random, self._biased = random, half_life > 0
        self.restore({"offered": 0}, [])

    @property
    def items(self) -> Sequence[Item]:
        return self._items

    def add(self, new: Sequence[Item]) -> None:
        for item in new:
            self._offered += 1
            if self._biased or len(self._items) == self._capacity:
                slot = int(self._random.integers(self._capacity if self._biased else self._offered))
                if slot >= self._capacity:
                    continue
                if slot < len(self._items):
                    self.discard(self._items[slot].id)
            self._slots[item.id] = len(self._items)
            self._items.append(item)

    def discard(self, id: str) -> None:
        slot = self._slots.pop(id, None)
        if slot is not None:
            last = self._items.pop()
            if slot < len(self._items):
                self._items[slot], self._slots[last.id] = last, slot

    def sample(self, size: int, new: Sequence[Item]) -> list[Item]:
        slots = self._random.choice(len(self._items), min(size, len(self._items)), replace=False)
        return [self._items[slot] for slot in slots]

    def state(self) -> State:
        return {"offered": self._offered}

    def restore(self, state: State, items: Sequence[Item]) -> None:
        self._offered: int = state["offered"]
        self._items = list(items)
        self._slots = {item.id: slot for slot, item in enumerate(items)}
