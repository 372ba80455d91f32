"""The data of an experiment."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cl_engine.errors import EngineError
from cl_engine.examples import LABEL, Example, Given, chosen_in, first_of
from cl_engine.kinds import KINDS, ONE, Kind, add_kinds


@dataclass(frozen=True)
class Question:
    """What a stream holds for one question."""

    key: str
    classes: list[str]  # In the order in which a learner meets them, then those that only the test split has.
    periods: list[str]  # Those in which it is learned, in the stream's order, then those in which it is only tested.
    train: Counter[str]  # Answers by period, as is the next.
    test: Counter[str]


@dataclass(frozen=True)
class Stream:
    """Training examples in learning order, and test examples. Both carry their period.

    `form` gives each question's kind, "one" or "many", with the first question first. Without it, the answers tell.
    """

    train: Sequence[Example]
    test: Sequence[Example]
    form: Mapping[str, str] | None = None

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Raises `EngineError` if an answer does not fit its question."""
        kinds = {key: KINDS[name] for key, name in (self.form or {}).items()}
        for example in (*self.train, *self.test):
            add_kinds(kinds, example.given(first_of(kinds)))
        if self.form and (unknown := [key for key in kinds if key not in self.form]):
            raise EngineError(f"The stream answers {unknown[0]!r}, but the form asks only {', '.join(self.form)}.")
        return kinds or {LABEL: ONE}

    @property
    def has_form(self) -> bool:
        return self.kinds != {LABEL: ONE}

    @cached_property
    def questions(self) -> list[Question]:
        """The first, and the others that a training example answers."""
        first, *others = map(self._question, self.kinds)
        return [first, *(each for each in others if each.train)]

    @property
    def classes(self) -> list[str]:
        return self.questions[0].classes

    @cached_property
    def periods(self) -> list[str]:
        """In the order in which a learner meets them, then those that only the test split has."""
        return list(dict.fromkeys(example.period for split in (self.train, self.test) for example in split))

    @cached_property
    def digest(self) -> str:
        """Equal only for streams with equal content."""
        digest = hashlib.sha256(str(len(self.train)).encode())
        if self.has_form:
            digest.update(json.dumps([[key, kind.name] for key, kind in self.kinds.items()]).encode())
        for each in (*self.train, *self.test):
            answers = each.label if each.answers is None else each.answers
            digest.update(json.dumps([each.text, answers, each.id, each.period], default=_plain).encode())
            digest.update(b"" if each.vector is None else each.vector.tobytes())
        return digest.hexdigest()

    def answer(self, example: Example, key: str) -> Given | None:
        return example.given(first_of(self.kinds)).get(key)

    def answered(self, examples: Sequence[Example], key: str) -> Iterator[tuple[Example, Given]]:
        """Those that answer the question, with their answers."""
        return ((example, answer) for example in examples if (answer := self.answer(example, key)) is not None)

    def _question(self, key: str) -> Question:
        splits = [list(self.answered(split, key)) for split in (self.train, self.test)]
        classes = dict.fromkeys(name for split in splits for _, answer in split for name in chosen_in(answer))
        train, test = (Counter(example.period for example, _ in split) for split in splits)
        periods = dict.fromkeys(period for counts in (train, test) for period in self.periods if period in counts)
        return Question(key, list(classes), list(periods), train, test)


def _plain(value: object) -> object:
    """The parts of an answer that JSON has no form for: other mappings and sequences, and NumPy's booleans."""
    return dict(value) if isinstance(value, Mapping) else list(value) if isinstance(value, Sequence) else bool(value)
