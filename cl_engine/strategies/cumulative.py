"""A new model from every example so far, at each period's end: the upper baseline (Demus, 2023, 5.3.2).

It keeps everything and takes no step between the ends of periods, so it is for experiments and not for serving.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import Item, collate, targets_of
from cl_engine.features.base import Features, Ints
from cl_engine.kinds import Kind
from cl_engine.models.base import Model
from cl_engine.settings import CumulativeSettings
from cl_engine.strategies.base import Strategy


class Cumulative(Strategy):
    def __init__(
        self,
        model: Model,
        kind: Kind,
        blank: Callable[[], Model],
        settings: CumulativeSettings,
        random: np.random.Generator,
    ) -> None:
        """`blank` makes an untrained model of the same kind."""
        self._model, self._blank, self._settings, self._random = model, blank, settings, random
        self._kind = kind
        self._items: dict[str, Item] = {}
        self._changed, self._classes = False, 0

    def update(self, new: Sequence[Item]) -> None:
        self._items |= {item.id: item for item in new}
        self._classes = max(self._classes, self._classes_of(new))
        self._changed = True

    def end_period(self) -> None:
        items = self.items
        if not self._changed or not items:
            return
        model = self._blank()
        for batch in self._batches(np.arange(len(items))):
            model.observe(*collate([items[place] for place in batch]))
        if self._classes_of(items) < self._classes:
            # Corrections have emptied the newest class, which still needs its output: it gets one blank example.
            like = items[0].features
            model.observe(
                Features(0 * like.vectors, like.tokens[:0], 0 * like.lengths), self._kind.blank(self._classes)
            )
        for _ in range(self._settings.passes):
            for batch in self._batches(self._random.permutation(len(items))):
                model.fit(*collate([items[place] for place in batch]), 1)
        self._model.restore(model.state())
        self._changed = False

    def discard(self, id: str) -> None:
        self._changed |= self._items.pop(id, None) is not None

    @property
    def items(self) -> Sequence[Item]:
        return list(self._items.values())

    def state(self) -> State:
        return {"changed": self._changed, "classes": self._classes}

    def restore(self, state: State, items: Sequence[Item]) -> None:
        self._changed, self._classes = state["changed"], state["classes"]
        self._items = {item.id: item for item in items}

    def _classes_of(self, items: Sequence[Item]) -> int:
        return self._kind.classes_in(targets_of(items))

    def _batches(self, places: Ints) -> list[Ints]:
        return np.array_split(places, -(-len(places) // self._settings.batch))
