"""Everything that learning changes, and the one step that changes it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np

from cl_engine import checkpoint
from cl_engine.assembly import make_strategy
from cl_engine.classifier import Classifier
from cl_engine.errors import EngineError
from cl_engine.examples import Example, Item, collate, featurize
from cl_engine.features.base import Features

Lookup = Callable[[Sequence[str]], Sequence[Example]]
"""Gives the examples with these ids, in the same order. Only their texts and vectors are read."""

_LOOKUP_SIZE = 1000


class Training:
    """A classifier with the strategy that trains it.

    Nothing here depends on how ids, classes or periods are spelled, only on the order in which they arrive.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.strategy = make_strategy(classifier.settings, classifier.model, classifier.random)
        self.periods: list[str] = []
        self._learned = 0

    def update(self, examples: Sequence[Example]) -> list[str | None]:
        """Learn from one update's examples, whose ids differ. Returns what was predicted for each just before."""
        classifier = self.classifier
        features = featurize(classifier.featurizer, examples)
        logits = classifier.model.logits(features) if classifier.classes else None
        items = [self._item(example, row) for example, row in zip(examples, features.split(), strict=True)]
        targets = np.array([item.target for item in items], np.int64)
        for item in items:
            self.strategy.discard(item.id)
        classifier.model.observe(features, targets)
        self.strategy.update(items)
        if logits is None:
            return [None] * len(examples)
        classifier.calibration.observe(logits, targets)
        return [classifier.classes[best] for best in logits.argmax(axis=1)]

    def to_bytes(self, *, with_features: bool) -> bytes:
        """A checkpoint. Without the buffer's features it is far smaller, and `from_bytes` needs a lookup."""
        items = self.strategy.items
        state: checkpoint.State = self.classifier.state() | {
            "periods": self.periods,
            "learned": self._learned,
            "strategy": self.strategy.state(),
            "items": {
                "ids": [item.id for item in items],
                "targets": np.array([item.target for item in items], np.int32),
                "periods": np.array([item.period for item in items], np.int32),
            },
        }
        if with_features and items:
            features, _ = collate(items)
            state["items"] |= {"vectors": features.vectors, "tokens": features.tokens, "lengths": features.lengths}
        return checkpoint.pack(state)

    @classmethod
    def from_bytes(cls, data: bytes, local: Mapping[str, object] | None = None, lookup: Lookup | None = None) -> Self:
        state = checkpoint.unpack(data)
        self = cls(Classifier.from_state(state, local))
        self.periods, self._learned = state["periods"], state["learned"]
        stored = state["items"]
        rows = self._features(stored, lookup)
        items = map(Item, stored["ids"], rows, stored["targets"].tolist(), stored["periods"].tolist())
        self.strategy.restore(state["strategy"], list(items))
        self.classifier.random.bit_generator.state = state["random"]  # Rebuilding the parts may have drawn from it.
        return self

    def _features(self, stored: checkpoint.State, lookup: Lookup | None) -> list[Features]:
        if "vectors" in stored:
            return Features(stored["vectors"], stored["tokens"], stored["lengths"]).split()
        rows = []
        for start in range(0, len(stored["ids"]), _LOOKUP_SIZE):
            if lookup is None:
                raise EngineError("This checkpoint belongs to a service, whose database holds its buffer.")
            rows += featurize(self.classifier.featurizer, lookup(stored["ids"][start : start + _LOOKUP_SIZE])).split()
        return rows

    def _item(self, example: Example, features: Features) -> Item:
        self._learned += 1
        id = f"\0{self._learned}" if example.id is None else example.id
        return Item(
            id, features, _number(self.classifier.classes, example.label), _number(self.periods, example.period)
        )


def _number(names: list[str], name: str) -> int:
    if name not in names:
        names.append(name)
    return names.index(name)
