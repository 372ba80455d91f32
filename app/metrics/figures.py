"""From a version's answers on held-out cases to the figures of /metrics. Classes are ids here, and named when read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from pydantic import BaseModel, Field

from cl_engine.evaluation import matrix as continual
from cl_engine.evaluation.scores import class_scores, confusion, macro_f1
from cl_engine.features.base import Ints

NO_ANSWER = 0  # Class ids start at 1.


class ClassFigures(BaseModel):
    precision: float | None = Field(description="Null if the class was never predicted.")
    recall: float
    f1: float
    support: int


class PeriodFigures(BaseModel):
    period: str
    f1: float | None = None
    support: int = 0
    forgetting: float | None = None
    prequential_f1: float | None = None
    classes: dict[str, ClassFigures] = {}


class Alert(BaseModel):
    """The latest version does far worse than a recent one on the same held-out labels."""

    version: int
    f1: float
    baseline_version: int
    baseline_f1: float


class Figures(BaseModel):
    macro_f1: float | None = None
    forgetting: float | None = None
    bwt: float | None = None
    periods: list[PeriodFigures] = []
    matrix: list[list[float | None]] = []
    alert: Alert | None = None


@dataclass(frozen=True)
class Exam:
    """The held-out cases, as columns of equal length in the order of their ids."""

    cases: Ints
    truth: Ints
    period_of: Ints  # Places in `periods`.
    periods: Sequence[str]  # Those that were trained on, in order, then those that only have held-out cases.
    classes: int  # One more than the highest class id.

    def counts(self, answers: Ints, chosen: np.ndarray | slice = slice(None)) -> Ints:
        """The confusion matrix of the chosen cases. Empty if one has no answer, as a part would not be comparable."""
        complete = slice(None) if (answers[chosen] != NO_ANSWER).all() else slice(0)
        return confusion(self.truth[chosen][complete], answers[chosen][complete], self.classes)


def compute(exam: Exam, live: Ints, rows: Sequence[Ints], prequential: Mapping[str, Ints]) -> Figures:
    """`rows` holds the answers of each trained period's last model, and `prequential` confusion matrices by period."""
    members = [np.flatnonzero(exam.period_of == place) for place in range(len(exam.periods))]
    matrix = [[macro_f1(exam.counts(answers, each)) for each in members[: k + 1]] for k, answers in enumerate(rows)]
    periods = []
    for place, period in enumerate(exam.periods):
        counts = exam.counts(live, members[place])
        periods.append(
            PeriodFigures(
                period=period,
                f1=macro_f1(counts),
                support=len(members[place]),
                forgetting=continual.period_forgetting(matrix, place),
                prequential_f1=macro_f1(prequential[period]) if period in prequential else None,
                classes={str(id): ClassFigures(**asdict(score)) for id, score in class_scores(counts).items()},
            )
        )
    return Figures(
        macro_f1=macro_f1(exam.counts(live)),
        forgetting=continual.forgetting(matrix),
        bwt=continual.backward_transfer(matrix),
        periods=periods,
        matrix=matrix,
    )
