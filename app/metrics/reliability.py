"""How far several opinions on the same cases agree.

Each class is a yes/no column, and two answers are as far apart as the number of columns in which they differ. With one
class in each answer, that is twice the nominal distance, and the factor cancels in alpha. So one formula serves both
kinds of question, and needs only how many of a case's opinions name each class.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from app.metrics.figures import Interval
from app.metrics.intervals import Reals, Scores, jackknife, wilson

LEAST_FOR_INTERVAL = 20  # Cases.

Named = tuple[int, ...]
"""The classes that one opinion names for a question, each once."""


class Measured(NamedTuple):
    value: float | None = None
    interval: Interval | None = None


class JudgedCases:
    """The opinions on some cases, two or more on each. Cases with the same opinions share a row."""

    def __init__(self, cases: Iterable[Sequence[Named]]) -> None:
        self._rows = rows = Counter(tuple(sorted(opinions)) for opinions in cases)
        self._class_ids = sorted({id for row in rows for opinion in row for id in opinion})
        columns = {id: column for column, id in enumerate(self._class_ids)}
        self._times = np.array(list(rows.values()), np.int64)  # (rows,) The cases that each stands for.
        self._sizes = np.array(list(map(len, rows)), float)  # (rows,) Its opinions.
        self._named = np.zeros((len(rows), len(columns)))  # (rows, classes) How many of them name the class.
        for place, row in enumerate(rows):
            for id, count in Counter(id for opinion in row for id in opinion).items():
                self._named[place, columns[id]] = count
        self.cases, self.opinions = int(self._times.sum()), int(self._times @ self._sizes)

    def alpha(self) -> Measured:
        """Krippendorff's. It has no value while all opinions are the same answer, since chance then agrees too."""
        named, sizes, total = self._named, self._sizes, self.opinions
        differing = (named * (sizes[:, None] - named)).sum(axis=1) / (sizes - 1)
        observed, by_class = self._times @ differing, self._times @ named
        if not (by_chance := _differing_pairs(by_class, np.array(total, float))):
            return Measured()
        alpha = float(1 - (total - 1) * observed / by_chance)
        by_chance_without = _differing_pairs(by_class - named, total - sizes)
        if self.cases < LEAST_FOR_INTERVAL or not by_chance_without.all():
            return Measured(alpha)
        left_out = 1 - (total - sizes - 1) * (observed - differing) / by_chance_without
        [variance] = jackknife(left_out, np.zeros(len(sizes), np.int64), 1, self._times)
        return Measured(alpha, _alpha_interval(alpha, variance, min(total, float(by_chance) / total)))

    def class_f1(self) -> dict[int, tuple[float, int]]:
        """For each class: its F1, and the number of cases in which anybody names it."""
        hits, support = (self._times @ each for each in self._hits_and_support())
        figures = zip((hits / support).tolist(), (self._times @ (self._named > 0)).tolist(), strict=True)
        return dict(zip(self._class_ids, figures, strict=True))

    def macro_f1(self) -> Measured:
        if not self._class_ids:
            return Measured()
        hits, support = self._hits_and_support()
        all_hits, all_support = self._times @ hits, self._times @ support
        f1 = float((all_hits / all_support).mean())
        if self.cases < LEAST_FOR_INTERVAL:
            return Measured(f1)
        remains = self._times @ self._named > self._named  # Leaving a case out may take a class's last one.
        each = np.divide(all_hits - hits, all_support - support, out=np.zeros_like(hits), where=remains)
        left_out, group = each.sum(axis=1) / np.maximum(remains.sum(axis=1), 1), np.zeros(len(hits), np.int64)
        scores = Scores(np.array([f1]), left_out, group, all_support[None], np.array([self.cases], float), self._times)
        return Measured(f1, scores.intervals()[0])

    def confused(self) -> Counter[tuple[int, int]]:
        """For pairs of classes, the cases in which somebody names one without the other, and somebody the reverse."""
        cases = Counter[tuple[int, int]]()
        for row, times in self._rows.items():
            named_by = defaultdict(set)
            for place, opinion in enumerate(row):
                for id in opinion:
                    named_by[id].add(place)
            for one, other in combinations(sorted(named_by), 2):
                if named_by[one] - named_by[other] and named_by[other] - named_by[one]:
                    cases[one, other] += times
        return cases

    def _hits_and_support(self) -> tuple[Reals, Reals]:
        """Each opinion is scored against each other one, and each case counts once, as it does for the model.

        Every opinion is thus label and prediction alike, so precision, recall and F1 are one number: hits / support.
        """
        support = self._named / self._sizes[:, None]
        return support * (self._named - 1) / (self._sizes[:, None] - 1), support


def _differing_pairs(by_class: Reals, opinions: Reals) -> Reals:
    """Among all opinions, whatever their cases: the pairs that differ in a class, added up over the classes."""
    pairs: Reals = (by_class * (opinions[..., None] - by_class)).sum(axis=-1)
    return pairs


def _alpha_interval(alpha: float, variance: float, most: float) -> Interval:
    """Wilson's for (1 + alpha) / 2, at the number of cases for which a plain share would have that variance.

    The jackknife sees too little variance if all agree, or if a class is rare. So the number is at `most` that of the
    opinions which chance would let differ from another.
    """
    share = max(0.0, (1 + alpha) / 2)
    size = min(4 * share * (1 - share) / variance, most) if 0 < share < 1 and variance > 1e-12 else most
    low, high = wilson(share, size)
    return round(2 * low - 1, 4), round(2 * high - 1, 4)
