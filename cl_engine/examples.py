"""What a learner learns from: an example as the caller gives it, and the item that it becomes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cl_engine.errors import EngineError
from cl_engine.features.base import Features, Featurizer, Floats

LABEL = "label"  # The key of a learner's first question, unless its examples name another.
YES, NO = 1, -1

Given = str | Sequence[str] | Mapping[str, bool]
"""An answer: one class, a list of any number of classes, or yes or no for some classes with the others left open."""

Target = int | NDArray[np.int8]
"""An answer in numbers: its class, or a row with YES, NO or 0 for each class up to the last that it speaks of."""

Targets = NDArray[Any]
"""Several of those: (texts,) or (texts, classes)."""


@dataclass(frozen=True, slots=True)
class Example:
    """A text with its label, or with `answers` to several questions.

    Learning an `id` a second time corrects it: the earlier answer leaves the buffer. A question that `answers` leaves
    out stays as it was, and None takes its answer back. `vector` takes the place of the text's embedding, when that is
    cached or when there is no text, as with images. Where only a sample of some texts gets a label, `weight` says how
    many each stands for. It counts in the calibration, and not in learning.
    """

    text: str
    label: str | None = None
    _: KW_ONLY
    answers: Mapping[str, Given | None] | None = field(default=None, hash=False)
    id: str | None = None
    period: str = ""
    vector: Floats | None = field(default=None, compare=False, repr=False)
    weight: float = field(default=1, repr=False)

    def __post_init__(self) -> None:
        """A NumPy number or a missing value from a data frame would learn well enough, and spoil the saved model."""
        for name in "text", "period", *["id"] * (self.id is not None), *["label"] * (self.answers is None):
            if not isinstance(value := getattr(self, name), str):
                raise TypeError(f"An example's {name} must be a string, not {type(value).__name__}.")
        if not 0 <= self.weight < np.inf:
            raise ValueError(f"An example's weight must be a number from 0 up, not {self.weight!r}.")
        if self.answers is None:
            return
        if self.label is not None or not isinstance(self.answers, Mapping):
            raise TypeError("An example takes either a label, or answers as a dictionary.")
        for key, answer in self.answers.items():
            if not (isinstance(key, str) and _is_answer(answer)):
                forms = "a string, a list of strings, or a dictionary of True and False"
                raise TypeError(f"The answer to {key!r} must be {forms}, not {answer!r}.")

    def given(self, first: str) -> Mapping[str, Given | None]:
        """Its answers by question. A label answers the `first`."""
        return {first: self.label} if self.answers is None else self.answers


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """An example as one question's strategy and buffer see it. Classes and periods count from 0 in order of arrival."""

    id: str
    features: Features
    target: Target
    period: int


def first_of(keys: Iterable[str]) -> str:
    return next(iter(keys), LABEL)


def chosen_in(answer: Given) -> list[str]:
    if isinstance(answer, Mapping):
        return [name for name, chosen in answer.items() if chosen]
    return [answer] if isinstance(answer, str) else list(dict.fromkeys(answer))


def featurize(featurizer: Featurizer, examples: Sequence[Example]) -> Features:
    fresh = iter(featurizer.embed([example.text for example in examples if example.vector is None]))
    vectors = np.array([next(fresh) if example.vector is None else example.vector for example in examples], np.float32)
    if not np.isfinite(vectors).all():
        raise EngineError("vector_not_finite", "An example's vector holds NaN or infinity. Leave that example out.")
    return featurizer.assemble([example.text for example in examples], vectors)


def collate(items: Sequence[Item]) -> tuple[Features, Targets]:
    return Features.join([item.features for item in items]), targets_of(items)


def targets_of(items: Sequence[Item]) -> Targets:
    return stacked([item.target for item in items])


def stacked(each: Sequence[Target]) -> Targets:
    """Rows from the time before a class are widened with zeros."""
    if rows := [target for target in each if not isinstance(target, int)]:
        targets = np.zeros((len(rows), max(map(len, rows))), np.int8)
        for target, row in zip(targets, rows, strict=True):
            target[: len(row)] = row
        return targets
    return np.array(each, np.int64)


def _is_answer(answer: object) -> bool:
    """A set is refused, since its order would make the model differ from run to run."""
    if isinstance(answer, Mapping) and not all(isinstance(each, bool | np.bool_) for each in answer.values()):
        return False
    return answer is None or (isinstance(answer, Sequence | Mapping) and all(isinstance(each, str) for each in answer))
