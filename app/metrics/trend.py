"""Whether the model is getting better, judged by what it answered for each label just before it learned it."""

import math
from itertools import pairwise

from app.metrics.codebooks import Codebook
from app.metrics.figures import Stretch, Trend
from app.metrics.intervals import Sample, around, score_tallies

LEAST_LABELS = 40  # In a stretch of the curve, and in each half of the trend.
MOST_STRETCHES = 12
LONGEST_TREND = 5000  # Labels in each half, so that an old service is not judged by its first years.


def learning_curve(codebook: Codebook, sample: Sample) -> list[Stretch]:
    """The labels are in the order of learning. They are cut into stretches of equal length."""
    count = min(MOST_STRETCHES, len(sample.truth) // LEAST_LABELS)
    if not count:
        return []
    bounds = [math.ceil(stretch * len(sample.truth) / count) for stretch in range(count + 1)]
    scores = score_tallies(codebook, [sample.part(slice(start, end)) for start, end in pairwise(bounds)])
    points = zip(bounds[1:], scores.f1.tolist(), scores.intervals(), strict=True)
    return [Stretch(through=through, f1=f1, interval=interval) for through, f1, interval in points if interval]


def trend(codebook: Codebook, sample: Sample) -> Trend | None:
    """A change counts only if its interval leaves out zero."""
    half = min(LONGEST_TREND, len(sample.truth) // 2)
    if half < LEAST_LABELS:
        return None
    scores = score_tallies(codebook, [sample.part(part) for part in (slice(-2 * half, -half), slice(-half, None))])
    earlier, latest = scores.f1.tolist()
    if math.isnan(earlier + latest):  # All the labels of a half were the answer "none".
        return None
    low, high = around(latest - earlier, float(scores.variances().sum()))
    return Trend(
        verdict="better" if low > 0 else "worse" if high < 0 else "steady",
        labels=half,
        f1=latest,
        earlier_f1=earlier,
        change_interval=(low, high),
    )
