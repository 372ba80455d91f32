"""One question's head with the strategy that trains it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cl_engine.assembly import make_strategy
from cl_engine.checkpoint import State
from cl_engine.examples import Given, Item, collate
from cl_engine.features.base import Features
from cl_engine.head import Head
from cl_engine.settings import Settings
from cl_engine.slots import BufferSlots
from cl_engine.tables import Touched


class Answered(NamedTuple):
    """An example as one question sees it."""

    id: str
    features: Features
    answer: Given
    period: int
    weight: float


class Guess(NamedTuple):
    """What a head chose for an example just before it learned it, and the probability of its likeliest class."""

    labels: list[str]
    confidence: float


class HeadTraining:
    def __init__(self, settings: Settings, head: Head) -> None:
        self.head = head
        self.strategy = make_strategy(settings, head.kind, head.model, head.random, further=head.further)
        self._slots = BufferSlots(head.kind)
        self._learned = Touched()  # All rows or none: whether the head has learned since it was last stored.

    def update(self, examples: Sequence[Answered], share: float) -> dict[str, Guess]:
        """`share` is these examples' part of the update. Returns what was predicted just before, by id."""
        head, has_learned = self.head, bool(self.head.classes)
        items = [
            Item(each.id, each.features, head.kind.target(each.answer, head.classes), each.period) for each in examples
        ]
        features, targets = collate(items)
        self._learned.add_all()
        logits = head.model.uncached_logits(features) if has_learned else None
        for item in items:
            self.strategy.discard(item.id)
        head.model.observe(features, targets)
        if head.classes:  # Before the first, every answer was "none" and has no class to speak against.
            self.strategy.update_part(items, share)
        if logits is None:
            return {}
        probabilities = head.calibration.probabilities(logits)
        guesses = zip(items, head.decide(probabilities), probabilities.max(axis=1).tolist(), strict=True)
        head.calibration.observe(logits, targets, np.array([example.weight for example in examples], np.float64))
        return {item.id: Guess([head.classes[each] for each in own], confidence) for item, own, confidence in guesses}

    def end_period(self) -> None:
        self._learned.add_all()
        self.strategy.end_period()

    def buffer_counts(self) -> list[tuple[str, int, int]]:
        """How many items the buffer holds of each class and period, both in order of arrival."""
        self._slots.follow(self.strategy.items)
        return [(self.head.classes[each], period, count) for each, period, count in self._slots.counts()]

    def state(self) -> State:
        self._slots.follow(self.strategy.items)
        return self.head.state() | {"strategy": self.strategy.state(), "items": self._slots.state()}

    def touched(self) -> State:
        model = self.head.model.touched() if self._learned.everything else self._learned
        return {"model": model, "calibration": self._learned, "items": self._slots.touched()}

    def restore(self, state: State, features: Sequence[Features]) -> None:
        """The head is restored already. `features` are those of the stored items."""
        stored = state["items"]
        targets = self.head.kind.unstacked(stored["targets"])
        items = map(Item, stored["ids"], features, targets, stored["periods"].tolist())
        self.strategy.restore(state["strategy"], list(items))
        self.head.random.bit_generator.state = state["random"]  # Rebuilding the parts may have drawn from it.
        self._slots.widen(stored["targets"])
        self._slots.follow(self.strategy.items)
