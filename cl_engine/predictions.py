"""What a learner answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cl_engine.calibration import Probabilities


@dataclass(frozen=True, slots=True)
class Answer:
    """The prediction for one question. `labels` are the classes that it chooses: `label` alone, or any number."""

    label: str | None
    confidence: float | None
    scores: dict[str, float]
    labels: list[str]


@dataclass(frozen=True, slots=True)
class Prediction:
    """The likeliest class and every class's probability. Before anything is learned: None, None and no scores.

    They are those of the first question. A learner with other questions than `label` also has `answers` for each.
    """

    label: str | None
    confidence: float | None
    scores: dict[str, float]
    answers: dict[str, Answer] = field(default_factory=dict)


def predictions_from(classes: Sequence[str], probabilities: Probabilities) -> list[Prediction]:
    """For a learner with no other question than `label`."""
    if not classes:
        return [Prediction(None, None, {}) for _ in probabilities]
    rows = zip(probabilities.argmax(axis=1).tolist(), probabilities.tolist(), strict=True)
    return [Prediction(classes[best], row[best], dict(zip(classes, row)), {}) for best, row in rows]  # noqa: B905


def answers_from(classes: Sequence[str], probabilities: Probabilities, chosen: Sequence[Sequence[int]]) -> list[Answer]:
    rows = zip(probabilities.argmax(axis=1).tolist(), probabilities.tolist(), chosen, strict=True)
    return [
        Answer(classes[best], row[best], dict(zip(classes, row, strict=True)), [classes[each] for each in own])
        for best, row, own in rows
    ]


def no_answers(count: int) -> list[Answer]:
    return [Answer(None, None, {}, []) for _ in range(count)]
