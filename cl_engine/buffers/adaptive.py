"""The adaptive buffers of Demus (2023, 5.3.6): all is kept until they are full, then groups make room for each other.

Classes get equal shares. Periods get shares in proportion to how many examples each has had, as in the thesis; under
both balances that holds within each class. A group that cannot fill its share leaves the rest to the others.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cl_engine.buffers.base import Buffer
from cl_engine.buffers.selection import Selection, farthest
from cl_engine.checkpoint import State
from cl_engine.examples import Item
from cl_engine.settings import BufferSettings

Key = tuple[int, int]  # A group's class and period. What is not balanced is 0 for all.


class Adaptive(Buffer):
    def __init__(self, settings: BufferSettings, select: Selection, random: np.random.Generator) -> None:
        self._settings, self._select, self._random = settings, select, random
        self._by_class, self._by_period = "class" in settings.balance, "period" in settings.balance
        self.restore({"lots": np.empty(0), "offered": []}, [])

    @property
    def items(self) -> Sequence[Item]:
        return list(self._items.values())

    def add(self, new: Sequence[Item]) -> None:
        for item in new:
            self._offered[self._key(item)] += 1
            self._keep(item, self._random.random())
        for key, count in self._surplus().items():
            group, lots = [self._items[id] for id in self._lots[key]], np.array(list(self._lots[key].values()))
            for place in self._select(group, lots, count):
                self.discard(group[place].id)

    def discard(self, id: str) -> None:
        if item := self._items.pop(id, None):
            del self._lots[self._key(item)][id]

    def sample(self, size: int, new: Sequence[Item]) -> list[Item]:
        items = self.items
        if items and self._settings.sampler == "farthest":  # The thesis proposes it in its chapter 7.
            return [items[place] for place in farthest(items, new, size)]
        return [items[place] for place in self._random.choice(len(items), min(size, len(items)), replace=False)]

    def state(self) -> State:
        return {
            "lots": np.array([self._lots[self._key(item)][id] for id, item in self._items.items()]),
            "offered": [[*key, count] for key, count in self._offered.items()],
        }

    def restore(self, state: State, items: Sequence[Item]) -> None:
        self._offered = Counter({(target, period): count for target, period, count in state["offered"]})
        self._items: dict[str, Item] = {}
        self._lots: dict[Key, dict[str, float]] = {}
        for item, lot in zip(items, state["lots"].tolist(), strict=True):
            self._keep(item, lot)

    def _keep(self, item: Item, lot: float) -> None:
        self._items[item.id] = item
        self._lots.setdefault(self._key(item), {})[item.id] = lot

    def _key(self, item: Item) -> Key:
        return int(item.target) if self._by_class else 0, item.period * self._by_period

    def _surplus(self) -> Counter[Key]:
        """How many items each group must drop.

        Each is taken from the class that is then largest, and within it from the period most over its share.
        """
        classes: dict[int, dict[Key, int]] = {}
        for key in self._offered:
            classes.setdefault(key[0], {})[key] = len(self._lots.get(key, ()))
        surplus: Counter[Key] = Counter()
        for _ in range(len(self._items) - self._settings.size):
            held = max(classes.values(), key=lambda held: sum(held.values()))
            kept_share = (sum(held.values()) - 1) / sum(self._offered[key] for key in held)
            _, key = max((count - kept_share * self._offered[key], key) for key, count in held.items())
            held[key] -= 1
            surplus[key] += 1
        return surplus
