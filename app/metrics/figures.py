"""The figures that an evaluation stores. They know classes by id, and /metrics gives them with the classes' names."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

Interval = tuple[float, float]  # At 95% confidence.

Class = TypeVar("Class", int, str)  # An id or a name.


class ClassFigures(BaseModel):
    precision: float | None = Field(description="Null if the class was never predicted.")
    recall: float
    f1: float
    support: int


class PooledClassFigures(ClassFigures):
    precision_interval: Interval | None
    recall_interval: Interval | None


class Retained(BaseModel):
    """How a model does on the periods before its own, against earlier models."""

    forgetting: float | None = None
    forgetting_interval: Interval | None = None
    bwt: float | None = None
    bwt_interval: Interval | None = None


class Counts(BaseModel, Generic[Class]):
    """Held-out cases, each counted as the number of reports that it stands for."""

    cases: float
    squares: float = Field(description="The sum of the squared weights, from which their effective number follows.")
    right: float = Field(description="Those whose whole answer is right.")
    support: dict[Class, float]
    predicted: dict[Class, float]
    correct: dict[Class, float]


class PeriodFiguresBy(BaseModel, Generic[Class]):
    period: str
    f1: float | None = None
    f1_interval: Interval | None = None
    accuracy: float | None = None
    support: int = 0
    forgetting: float | None = None
    prequential_f1: float | None = None
    prequential_f1_interval: Interval | None = None
    prequential_support: int = 0
    classes: dict[Class, ClassFigures] = {}
    predicted: dict[Class, int] = Field({}, description="Held-out cases, by the class that the model gives them.")
    labels: dict[Class, int] = Field({}, description="All learned and held-out cases, by their class.")
    weighted: Counts[Class] | None = Field(None, description="What the scores rest on, if there are audits among them.")
    new_word_share: float | None = None
    at_end: Retained = Field(Retained(), description="As they stood at the period's end, or now if it is open.")


class PeriodFigures(PeriodFiguresBy[int]):
    pass


class Rate(BaseModel):
    decisions: int = 0
    agreed: int = 0
    rate: float | None = None
    interval: Interval | None = None


class Agreement(BaseModel):
    """How often an officer's first decision was the model's suggestion."""

    shown: Rate = Rate()
    blind: Rate = Field(Rate(), description="Where the suggestion was held back.")


class Stretch(BaseModel):
    """Prequential F1 on a run of consecutive training labels."""

    through: int = Field(description="The number of labels up to its end.")
    f1: float
    interval: Interval | None


class Trend(BaseModel):
    """Prequential F1 on the latest training labels, against as many before them."""

    verdict: Literal["better", "steady", "worse"]
    labels: int
    f1: float
    earlier_f1: float
    change_interval: Interval


class Alert(BaseModel):
    """The latest version does far worse than a recent one on the same held-out labels."""

    version: int
    f1: float
    baseline_version: int
    baseline_f1: float


class FiguresBy(Retained, Generic[Class]):
    macro_f1: float | None = None
    macro_f1_interval: Interval | None = None
    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    matrix: list[list[float | None]] = []
    classes: dict[Class, PooledClassFigures] = {}
    confusion: dict[Class, dict[Class, int]] = Field(
        {}, description="Held-out cases by label, then by prediction, weighted."
    )
    agreement: Agreement = Agreement()
    learning_curve: list[Stretch] = []
    trend: Trend | None = None


class Figures(FiguresBy[int]):
    periods: list[PeriodFigures] = []
    alert: Alert | None = None
