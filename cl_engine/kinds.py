"""The two kinds of question: `one` takes exactly one class, and `many` any number of them.

A kind holds what differs between them: how an answer is numbered, its errors, and how probabilities become an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cl_engine.calibration import Calibration, Probabilities
from cl_engine.errors import EngineError
from cl_engine.examples import NO, YES, Given, Target, Targets
from cl_engine.features.base import Floats, Ints
from cl_engine.models.arrays import padded, sigmoid
from cl_engine.platt import Platt

if TYPE_CHECKING:  # Loading torch takes seconds, which a command that learns nothing should not pay.
    from torch import Tensor

KindName = Literal["one", "many"]


class Kind(ABC):
    name: KindName
    # A factor on `tuning.weight`. A tuned encoder parts its own examples' classes almost perfectly. That inflates the
    # discriminant's logits for `one`, but not for `many`, whose covariance includes the distance between the classes.
    tuned_weight: float

    @abstractmethod
    def calibration(self, half_life: int) -> Calibration:
        """A new calibration, which has seen no answer yet."""

    @abstractmethod
    def target(self, answer: Any, classes: list[str]) -> Target:
        """The answer in numbers. New classes are added to `classes`."""

    @abstractmethod
    def unstacked(self, targets: Targets) -> list[Target]:
        """Each example's target, as `target` gave it."""

    @abstractmethod
    def classes_in(self, targets: Targets) -> int:
        """How many classes a model needs for these targets."""

    @abstractmethod
    def blank(self, classes: int) -> Targets:
        """The targets of one example that makes a model provide for so many classes."""

    @abstractmethod
    def chosen(self, targets: Targets) -> tuple[Ints, Ints]:
        """The example and the class of each choice."""

    @abstractmethod
    def prior(self, targets: Targets) -> Floats:
        """(classes,): the logits of a model that knows only how often each class was chosen."""

    @abstractmethod
    def errors(self, logits: Floats, targets: Targets) -> Floats:
        """(texts, classes): the gradient of each text's cross-entropy."""

    @abstractmethod
    def loss(self, logits: "Tensor", targets: Targets) -> "Tensor":
        """The mean cross-entropy, for a model that learns by autograd."""

    @abstractmethod
    def decide(self, probabilities: Probabilities, cutoffs: Probabilities) -> list[list[int]]:
        """Each text's classes, the likeliest first."""

    @abstractmethod
    def pooled(self, probabilities: Probabilities) -> Probabilities:
        """(texts,): the probability of a class that stands for all of these."""

    @abstractmethod
    def among(self, probabilities: Probabilities) -> Probabilities:
        """The probabilities of some classes, once all others are ruled out."""

    @abstractmethod
    def against(self, probabilities: Probabilities, column: int) -> Probabilities:
        """(texts,): the probability that the answer lacks that class."""


class One(Kind):
    name = "one"
    tuned_weight = 1

    def calibration(self, half_life: int) -> Calibration:
        from cl_engine.temperature import Temperature  # It loads Numba, which most commands do not need.

        return Temperature()

    def target(self, answer: str, classes: list[str]) -> Target:
        return numbered(classes, answer)

    def unstacked(self, targets: Targets) -> list[Target]:
        each: list[Target] = targets.tolist()
        return each

    def classes_in(self, targets: Targets) -> int:
        return int(targets.max()) + 1

    def blank(self, classes: int) -> Targets:
        return np.array([classes - 1], np.int32)

    def chosen(self, targets: Targets) -> tuple[Ints, Ints]:
        return np.arange(len(targets)), targets

    def prior(self, targets: Targets) -> Floats:
        return np.log(np.bincount(targets), dtype=np.float32)

    def errors(self, logits: Floats, targets: Targets) -> Floats:
        errors: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(targets)), targets] -= 1
        return errors

    def loss(self, logits: "Tensor", targets: Targets) -> "Tensor":
        return -logits.log_softmax(dim=1)[np.arange(len(targets)), targets].mean()

    def decide(self, probabilities: Probabilities, cutoffs: Probabilities) -> list[list[int]]:
        best: list[list[int]] = probabilities.argmax(axis=1, keepdims=True).tolist()
        return best

    def pooled(self, probabilities: Probabilities) -> Probabilities:
        pooled: Probabilities = probabilities.sum(axis=1)
        return pooled

    def among(self, probabilities: Probabilities) -> Probabilities:
        positive = probabilities.clip(np.finfo(probabilities.dtype).tiny)
        shares: Probabilities = positive / positive.sum(axis=1, keepdims=True)
        return shares

    def against(self, probabilities: Probabilities, column: int) -> Probabilities:
        return self.pooled(np.delete(probabilities, column, 1))  # Exact even where the class's own rounds to 1.


class Many(Kind):
    """A target has YES or NO for each class that was on offer. It is 0 for any other, which then teaches nothing."""

    name = "many"
    tuned_weight = 3.5

    def calibration(self, half_life: int) -> Calibration:
        return Platt(half_life)

    def target(self, answer: Sequence[str] | Mapping[str, bool], classes: list[str]) -> Target:
        if not isinstance(answer, Mapping):
            answer = dict.fromkeys(classes, False) | dict.fromkeys(answer, True)
        classes += [name for name, chosen in answer.items() if chosen and name not in classes]
        said = [0 if name not in answer else YES if answer[name] else NO for name in classes]
        return _trimmed(np.array(said, np.int8))

    def unstacked(self, targets: Targets) -> list[Target]:
        return [_trimmed(row) for row in targets]

    def classes_in(self, targets: Targets) -> int:
        return int(targets.shape[1])

    def blank(self, classes: int) -> Targets:
        return np.zeros((1, classes), np.int8)

    def chosen(self, targets: Targets) -> tuple[Ints, Ints]:
        examples, classes = np.nonzero(targets == YES)
        return examples, classes

    def prior(self, targets: Targets) -> Floats:
        logits: Floats = np.log(
            ((targets == YES).sum(axis=0) + 1) / ((targets == NO).sum(axis=0) + 1), dtype=np.float32
        )
        return logits

    def errors(self, logits: Floats, targets: Targets) -> Floats:
        said = padded(targets, *logits.shape)
        errors: Floats = (sigmoid(logits) - (said == YES)) * (said != 0)
        return errors

    def loss(self, logits: "Tensor", targets: Targets) -> "Tensor":
        said = logits.new_tensor(padded(targets, *logits.shape))
        return ((-said * logits).logaddexp(logits.new_zeros(())) * said.abs()).sum() / len(targets)

    def decide(self, probabilities: Probabilities, cutoffs: Probabilities) -> list[list[int]]:
        orders = np.argsort(-probabilities, axis=1, kind="stable")
        return [order[reached[order]].tolist() for order, reached in zip(orders, probabilities >= cutoffs, strict=True)]

    def pooled(self, probabilities: Probabilities) -> Probabilities:
        pooled: Probabilities = probabilities.max(axis=1)
        return pooled

    def among(self, probabilities: Probabilities) -> Probabilities:
        return probabilities

    def against(self, probabilities: Probabilities, column: int) -> Probabilities:
        return 1 - probabilities[:, column]


ONE, MANY = One(), Many()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (ONE, MANY)}


def kind_of(answer: Given) -> Kind:
    return ONE if isinstance(answer, str) else MANY


def add_kinds(kinds: dict[str, Kind], answers: Mapping[str, Given | None]) -> None:
    """A new question takes the kind of its answer. An answer of another kind than its question's is refused."""
    for key, answer in answers.items():
        if answer is not None and kinds.setdefault(key, kind := kind_of(answer)) is not kind:
            text = "The question {key!r} takes {wanted}, but got {answer!r}."  # Only a library's caller meets it.
            wanted = "one class" if kinds[key] is ONE else "a list of classes"
            raise EngineError("wrong_kind", text, key=key, wanted=wanted, answer=answer)


def _trimmed(row: Targets) -> Targets:
    """Without its last zeros, so that a row is the same after it was stored in a wider table."""
    return row[: len(row.tobytes().rstrip(b"\0"))].copy()


def numbered(names: list[str], name: str) -> int:
    """The name's place in the list, to which it is added if it is new."""
    if name not in names:
        names.append(name)
    return names.index(name)
