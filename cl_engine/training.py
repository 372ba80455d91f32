"""Everything that learning changes, and the one step that changes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from cl_engine import checkpoint, layout
from cl_engine.classifier import Classifier
from cl_engine.errors import EngineError
from cl_engine.examples import Example, Given, featurize, first_of
from cl_engine.features.base import Features, Featurizer
from cl_engine.head_training import Answered, Guess, HeadTraining
from cl_engine.kinds import Kind, add_kinds, numbered

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder

Lookup = Callable[[Featurizer, Sequence[str]], Sequence[Example]]
"""Gives the examples with these ids, in the same order. Only their texts and that featurizer's vectors are read."""

_LOOKUP_SIZE = 1000


class Training:
    """A classifier with the strategies that train its heads. A question gets its head with its first answer.

    Nothing here depends on how ids, classes or periods are spelled, only on the order in which they arrive.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.heads = {key: HeadTraining(classifier.settings, head) for key, head in classifier.heads.items()}
        self.periods: list[str] = []
        self._learned = 0
        self._stored: checkpoint.State | None = None  # Identifies the last stored state, which changes must follow.

    def update(self, examples: Sequence[Example]) -> list[dict[str, Guess]]:
        """Learn from one update's examples, whose ids differ. Returns what was predicted for each just before.

        An example on which the encoder was tuned is no test of it, and so has no prediction and does not calibrate.
        """
        given, kinds = self._answers_in(examples)
        features = featurize(self.classifier.featurizer, examples).split()
        for key in (key for key in kinds if key not in self.heads):
            self.heads[key] = HeadTraining(self.classifier.settings, self.classifier.add_head(key, kinds[key]))
        ids = [self._id_of(example) for example in examples]
        seen = encoder.seen if (encoder := self.classifier.encoder) else ()
        answered: dict[str, list[Answered]] = {}
        for example, id, row, answers in zip(examples, ids, features, given, strict=True):
            period, weight = numbered(self.periods, example.period), 0 if id in seen else example.weight
            for key, answer in answers.items():
                if answer is not None:
                    answered.setdefault(key, []).append(Answered(id, row, answer, period, weight))
                elif key in self.heads:
                    self.heads[key].strategy.discard(id)
        teaching = {example.id for own in answered.values() for example in own}
        guesses = {key: self.heads[key].update(own, len(own) / len(teaching)) for key, own in answered.items()}
        return [{key: own[id] for key, own in guesses.items() if id in own and id not in seen} for id in ids]

    def check(self, examples: Sequence[Example]) -> None:
        """Raises what `update` would, if an answer is not of its question's kind or that kind cannot be learned."""
        self._answers_in(examples)

    def discard(self, id: str) -> None:
        for head in self.heads.values():
            head.strategy.discard(id)

    def end_period(self) -> None:
        for head in self.heads.values():
            head.end_period()

    def buffer_counts(self) -> list[tuple[str, str, int]]:
        """How many items the buffers hold of each class and period, question by question."""
        counts = (row for head in self.heads.values() for row in head.buffer_counts())
        return [(name, self.periods[period], count) for name, period, count in counts]

    def whole(self) -> Iterator[bytes]:
        """The state without the buffers' features, as chunks. Nothing may be learned until the last is taken."""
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
        """The state as a single file. Without the buffers' features it is far smaller, and loading needs a lookup."""
        state = self._state()
        shared = {id(item.features): item.features for head in self.heads.values() for item in head.strategy.items}
        if with_features and shared:
            rows = {key: row for row, key in enumerate(shared)}
            for key, _, part in layout.parts_of(state):
                own = [rows[id(item.features)] for item in self.heads[key].strategy.items]
                if own != list(rows.values()):  # Without `rows`, a buffer has all the features, in their order.
                    part["items"]["rows"] = np.array(own, np.int64)
            features = Features.join(list(shared.values()))
            arrays = {"vectors": features.vectors, "tokens": features.tokens, "lengths": features.lengths}
            state["items"] = state.get("items", {}) | arrays
        return checkpoint.pack(state)

    @classmethod
    def from_state(
        cls,
        state: checkpoint.State,
        local: Mapping[str, object] | None = None,
        lookup: Lookup | None = None,
        encoder: "Encoder | None" = None,
    ) -> Self:
        """Learning changes the arrays of `state`, so nothing else may use it afterwards."""
        self = cls(Classifier.from_state(state, local, encoder))
        self.periods, self._learned = state["periods"], state["learned"]
        parts = {key: part for key, _, part in layout.parts_of(state)}
        features = self._features(state.get("items", {}), [part["items"] for part in parts.values()], lookup)
        for (key, part), own in zip(parts.items(), features, strict=True):
            self.heads[key].restore(part, own)
        self._mark_stored()
        return self

    def _answers_in(self, examples: Sequence[Example]) -> tuple[list[Mapping[str, Given | None]], dict[str, Kind]]:
        """Each example's answers, and the kinds of all questions. What cannot be learned is refused before any work."""
        given, kinds = [], self.classifier.kinds
        for example in examples:
            given.append(example.given(first_of(kinds)))
            add_kinds(kinds, given[-1])
        for key in (key for key in kinds if key not in self.heads):
            self.classifier.settings.check_kind(key, kinds[key].name)
        return given, kinds

    def _id_of(self, example: Example) -> str:
        self._learned += 1
        return f"\0{self._learned}" if example.id is None else example.id

    def _state(self) -> checkpoint.State:
        heads = layout.joined({key: head.state() for key, head in self.heads.items()})
        return self.classifier.description() | {"periods": self.periods, "learned": self._learned} | heads

    def _touched(self) -> checkpoint.State:
        return layout.joined({key: head.touched() for key, head in self.heads.items()})

    def _changes(self) -> checkpoint.Series:
        return checkpoint.Series(self._state(), self._touched(), self._stored)

    def _mark_stored(self) -> None:
        checkpoint.mark_stored(self._touched())
        self._stored = {"learned": self._learned}

    def _features(
        self, stored: checkpoint.State, buffers: Sequence[checkpoint.State], lookup: Lookup | None
    ) -> list[list[Features]]:
        """The features of each buffer's items. Buffers that hold the same example share its features."""
        if "vectors" in stored:
            rows = Features(stored["vectors"], stored["tokens"], stored["lengths"]).split()
            return [[rows[row] for row in buffer.get("rows", range(len(rows)))] for buffer in buffers]
        ids, rows = list(dict.fromkeys(id for buffer in buffers for id in buffer["ids"])), []
        for start in range(0, len(ids), _LOOKUP_SIZE):
            if lookup is None:
                raise EngineError("This checkpoint belongs to a service, whose database holds its buffer.")
            featurizer = self.classifier.featurizer
            rows += featurize(featurizer, lookup(featurizer, ids[start : start + _LOOKUP_SIZE])).split()
        by_id = dict(zip(ids, rows, strict=True))
        return [[by_id[id] for id in buffer["ids"]] for buffer in buffers]
