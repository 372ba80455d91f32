"""Whether the model is getting better, judged by what it answered for each label just before it learned it."""

import numpy as np

from app.metrics.figures import Stretch, Trend
from app.metrics.intervals import around, score
from cl_engine.features.base import Ints

LEAST_LABELS = 40  # In a stretch of the curve, and on either side of the trend.
MOST_STRETCHES = 12
LONGEST_TREND = 5000  # Labels on either side, so that an old service is not judged by its first years.


def learning_curve(truth: Ints, answers: Ints) -> list[Stretch]:
    """The labels are in the order of learning. They are cut into stretches of equal length."""
    count = min(MOST_STRETCHES, len(truth) // LEAST_LABELS)
    if not count:
        return []
    stretch_of = np.arange(len(truth)) * count // len(truth)
    scores = score(truth, answers, stretch_of, count)
    points = zip(np.bincount(stretch_of).cumsum().tolist(), scores.f1.tolist(), scores.intervals(), strict=True)
    return [Stretch(through=through, f1=f1, interval=interval) for through, f1, interval in points]


def trend(truth: Ints, answers: Ints) -> Trend | None:
    """A change counts only if its interval leaves out zero."""
    side = min(LONGEST_TREND, len(truth) // 2)
    if side < LEAST_LABELS:
        return None
    scores = score(truth[-2 * side :], answers[-2 * side :], np.repeat([0, 1], side), 2)
    earlier, latest = scores.f1.tolist()
    low, high = around(latest - earlier, float(scores.variances().sum()))
    return Trend(
        verdict="better" if low > 0 else "worse" if high < 0 else "steady",
        labels=side,
        f1=latest,
        earlier_f1=earlier,
        change_interval=(low, high),
    )
