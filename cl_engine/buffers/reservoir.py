"""Reservoir sampling (Vitter, 1985): every example so far is equally likely to be kept, at a flat cost."""

from collections.abc import Sequence

import numpy as np

from cl_engine.buffers.base import Buffer
from cl_engine.checkpoint import State
from cl_engine.examples import Item


class Reservoir(Buffer):
    def __init__(self, capacity: int, random: np.random.Generator) -> None:
        self._capacity, self._random = capacity, random
        self.restore({"offered": 0}, [])

    @property
    def items(self) -> Sequence[Item]:
        return self._items

    def add(self, new: Sequence[Item]) -> None:
        for item in new:
            self._offered += 1
            if len(self._items) == self._capacity:
                slot = int(self._random.integers(self._offered))
                if slot >= self._capacity:
                    continue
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
