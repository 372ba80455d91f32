"""Macro-F1 of many groups of cases at once, with 95% intervals.

The variance is the jackknife's, which has a closed form for F1. It draws no random numbers, so equal data gives equal
figures. Since it is kept by case, two models can be compared on the same cases, where most of the noise cancels.

A case's weight is the number of reports that it stands for: more than 1 for an audit of automatic decisions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Interval
from cl_engine.features.base import Ints

Reals = NDArray[np.float64]

Z = 1.959964


class Sample(NamedTuple):
    """Each array has an entry for each case."""

    truth: Ints
    answers: Ints
    weights: Reals

    def part(self, which: slice | NDArray[np.bool_]) -> Self:
        return type(self)(self.truth[which], self.answers[which], self.weights[which])


@dataclass(frozen=True)
class Scores:
    f1: Reals  # (groups,) NaN for a group that is empty or has a case without an answer.
    left_out: Reals  # (cases,) The F1 of the case's group without it.
    group: Ints  # (cases,)
    support: Reals  # (groups, classes)
    sizes: Reals  # (groups,) As `effective_size` gives them.
    times: Ints | None = None  # (cases,) How often each occurs, if not once.

    def value(self, group: int) -> float | None:
        return None if math.isnan(f1 := float(self.f1[group])) else f1

    def variances(self) -> Reals:
        return jackknife(self.left_out, self.group, len(self.f1), self.times)

    def intervals(self) -> list[Interval | None]:
        """Wilson's interval, at the number of cases for which a plain share would be as uncertain as the F1 is."""
        rows = zip(self.f1.tolist(), self.variances().tolist(), self.support, self.sizes.tolist(), strict=True)
        return [None if math.isnan(row[0]) else wilson(row[0], _size_of_share(*row)) for row in rows]


def score(codebook: Codebook, sample: Sample, group: Ints, groups: int, times: Ints | None = None) -> Scores:
    """For each group, the mean F1 of the classes that occur among its labels. `group` has an entry for each case."""
    truth, answers, weights = sample
    case, class_id, is_true, is_named = codebook.cells(truth, answers)
    classes, is_hit = int(class_id.max(initial=0)) + 1, is_true & is_named
    own, totals = group[case] * classes + class_id, weights if times is None else weights * times
    hits, support, named = (
        np.bincount(own, which * totals[case], groups * classes).astype(float) for which in (is_hit, is_true, is_named)
    )
    each = _f1(hits, support + named)
    # A running sum, since the rounding of `sum` depends on how many classes the other groups bring along.
    total, present = each.reshape(-1, classes).cumsum(axis=1)[:, -1], (support > 0).reshape(-1, classes).sum(axis=1)
    answered = (present > 0) & (np.bincount(group[answers == NO_ANSWER], minlength=groups) == 0)

    # Leaving a case out changes the F1 of the classes that it has or was given, and may take a class's last case.
    weight = weights[case]
    without = _f1(hits[own] - weight * is_hit, support[own] + named[own] - weight * is_true - weight * is_named)
    parts = without - each[own], is_true & (support[own] == weight)
    change, emptied = (np.bincount(case, part, len(truth)) for part in parts)
    return Scores(
        f1=np.where(answered, total / np.maximum(present, 1), np.nan),
        left_out=(total[group] + change) / np.maximum(present[group] - emptied, 1),
        group=group,
        support=support.reshape(-1, classes),
        sizes=np.bincount(group, totals, groups) ** 2 / np.maximum(np.bincount(group, totals * weights, groups), 1),
        times=times,
    )


def score_tallies(codebook: Codebook, groups: Sequence[Sample]) -> Scores:
    """Quicker than `score` on many cases, as like ones are scored only once."""
    tallies = [_tallied(each) for each in groups]
    pairs, weights, times = map(np.concatenate, zip(*tallies, strict=True))
    group = np.arange(len(groups)).repeat([len(own) for own, _, _ in tallies])
    return score(codebook, Sample(pairs >> 32, pairs & 0xFFFFFFFF, weights), group, len(groups), times)


def _tallied(sample: Sample) -> tuple[Ints, Reals, Ints]:
    """Pairs of label and answer, each as one number, with their weights and how often they occur. Audits stay apart."""
    pairs, is_plain = sample.truth.astype(np.int64) << 32 | sample.answers, sample.weights == 1
    (distinct, times), audits = np.unique(pairs[is_plain], return_counts=True), sample.weights[~is_plain]
    return (
        np.append(distinct, pairs[~is_plain]),
        np.append(np.ones(len(distinct)), audits),
        np.append(times, np.ones(len(audits), np.int64)),
    )


def jackknife(left_out: Reals, group: Ints, groups: int, times: Ints | None = None) -> Reals:
    """For each group, the variance of a figure, from the values that it takes when one case is left out."""
    sizes, weights = np.maximum(np.bincount(group, times, groups), 1), 1 if times is None else times
    means = np.bincount(group, weights * left_out, groups) / sizes
    variances: Reals = np.bincount(group, weights * (left_out - means[group]) ** 2, groups) * (sizes - 1) / sizes
    return variances


def wilson(share: float, size: float) -> Interval:
    """
    >>> wilson(1.0, 10)
    (0.7225, 1.0)
    """
    pull = Z * Z / size
    centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull * pull / 4)
    return round(max(0.0, centre - reach) / (1 + pull), 4), round((centre + reach) / (1 + pull), 4)


def around(value: float, variance: float) -> Interval:
    reach = Z * math.sqrt(variance)
    return round(value - reach, 4), round(value + reach, 4)


def effective_size(weights: Reals) -> float:
    """Kish's: the number of equal cases that would tell as much as these do.

    >>> effective_size(np.ones(20)), effective_size(np.array([10.0, 10, 1, 1, 1]))
    (20.0, 2.6059113300492613)
    """
    return float(weights.sum() ** 2 / max((weights * weights).sum(), 1))


def balanced_size(support: Reals) -> float:
    """Kish's effective number of cases when classes are weighted equally, which lets a rare class still count."""
    present = support[support > 0]
    return len(present) ** 2 / float((1 / present).sum())


def _f1(hits: Reals, labelled_and_named: Reals) -> Reals:
    return 2 * hits / np.maximum(labelled_and_named, 1)


def _size_of_share(f1: float, variance: float, support: Reals, cases: float) -> float:
    if 0 < f1 < 1 and variance > 1e-12:
        return min(f1 * (1 - f1) / variance, cases)
    return min(balanced_size(support), cases)  # All right or all wrong shows no variance.
