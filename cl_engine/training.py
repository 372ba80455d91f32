"""Everything that learning changes, and the one step that changes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from cl_engine import checkpoint
from cl_engine.assembly import make_strategy
from cl_engine.classifier import Classifier
from cl_engine.errors import EngineError
from cl_engine.examples import Example, Item, collate, featurize
from cl_engine.features.base import Features
from cl_engine.slots import BufferSlots

Lookup = Callable[[Sequence[str]], Sequence[Example]]
"""Gives the examples with these ids, in the same order. Only their texts and vectors are read."""

_LOOKUP_SIZE = 1000


class Guess(NamedTuple):
    """What the model answered for an example just before it learned it, and its calibrated confidence."""

    label: str
    confidence: float


class Training:
    """A classifier with the strategy that trains it.

    Nothing here depends on how ids, classes or periods are spelled, only on the order in which they arrive.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.strategy = make_strategy(classifier.settings, classifier.model, classifier.random)
        self.periods: list[str] = []
        self._learned = 0
        self._slots = BufferSlots()
        self._stored: checkpoint.State | None = None  # Identifies the last stored state, which changes must follow.

    def update(self, examples: Sequence[Example]) -> list[Guess | None]:
        """Learn from one update's examples, whose ids differ. Returns what was predicted for each just before."""
        classifier = self.classifier
        features = featurize(classifier.featurizer, examples)
        logits = classifier.model.uncached_logits(features) if classifier.classes else None
        items = [self._item(example, row) for example, row in zip(examples, features.split(), strict=True)]
        targets = np.array([item.target for item in items], np.int64)
        for item in items:
            self.strategy.discard(item.id)
        classifier.model.observe(features, targets)
        self.strategy.update(items)
        if logits is None:
            return [None] * len(examples)
        confidences = classifier.calibration.probabilities(logits).max(axis=1).tolist()
        classifier.calibration.observe(logits, targets)
        labels = [classifier.classes[best] for best in logits.argmax(axis=1)]
        return list(map(Guess, labels, confidences))

    def buffer_counts(self) -> list[tuple[str, str, int]]:
        """How many items the buffer holds of each class and period, both in order of arrival."""
        self._slots.follow(self.strategy.items)
        classes, periods = self.classifier.classes, self.periods
        return [(classes[target], periods[period], count) for target, period, count in self._slots.counts()]

    def whole(self) -> Iterator[bytes]:
        """The state without the buffer's features, as chunks. Nothing may be learned until the last is taken."""
        yield from checkpoint.Series(self._state()).chunks()
        self._mark_stored()

    def changes(self) -> Iterator[bytes]:
        """Like `whole`, but only what has changed since loading, or since either was last run to its end."""
        yield from self._changes().chunks()
        self._mark_stored()

    def changes_size(self) -> int:
        """About how many bytes `changes` would give."""
        return self._changes().size()

    def to_bytes(self, *, with_features: bool) -> bytes:
        """The state as a single file. Without the buffer's features it is far smaller, and loading needs a lookup."""
        state = self._state()
        if with_features and (items := self.strategy.items):
            features, _ = collate(items)
            state["items"] |= {"vectors": features.vectors, "tokens": features.tokens, "lengths": features.lengths}
        return checkpoint.pack(state)

    @classmethod
    def from_bytes(cls, data: bytes, local: Mapping[str, object] | None = None, lookup: Lookup | None = None) -> Self:
        return cls.from_state(checkpoint.assemble([data]), local, lookup)

    @classmethod
    def from_state(
        cls, state: checkpoint.State, local: Mapping[str, object] | None = None, lookup: Lookup | None = None
    ) -> Self:
        """Learning changes the arrays of `state`, so nothing else may use it afterwards."""
        self = cls(Classifier.from_state(state, local))
        self.periods, self._learned = state["periods"], state["learned"]
        stored = state["items"]
        rows = self._features(stored, lookup)
        items = map(Item, stored["ids"], rows, stored["targets"].tolist(), stored["periods"].tolist())
        self.strategy.restore(state["strategy"], list(items))
        self.classifier.random.bit_generator.state = state["random"]  # Rebuilding the parts may have drawn from it.
        self._slots.follow(self.strategy.items)
        self._mark_stored()
        return self

    def _state(self) -> checkpoint.State:
        self._slots.follow(self.strategy.items)
        return self.classifier.state() | {
            "periods": self.periods,
            "learned": self._learned,
            "strategy": self.strategy.state(),
            "items": self._slots.state(),
        }

    def _touched(self) -> checkpoint.State:
        return {"model": self.classifier.model.touched(), "items": self._slots.touched()}

    def _changes(self) -> checkpoint.Series:
        return checkpoint.Series(self._state(), self._touched(), self._stored)

    def _mark_stored(self) -> None:
        checkpoint.mark_stored(self._touched())
        self._stored = {"learned": self._learned}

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
