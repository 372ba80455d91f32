"""The matrix, and with each row the forgetting and BWT of that time, as `cl_engine.evaluation.matrix` defines them.

A period's end that has lost its weights cannot answer cases that arrive later. Its cells leave those out, and so do all
comparisons between models on that period, which would otherwise mistake harder cases for forgetting.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Interval, Retained
from app.metrics.intervals import Reals, Sample, Scores, around, jackknife, score
from cl_engine.features.base import Ints

LEAST_FOR_INTERVAL = 20  # Held-out cases. Two models often answer fewer alike, which would look like certainty.
_SCORED_AT_ONCE = 100_000  # Answers, which bounds the memory that a long column needs on the way.

_GAP = np.dtype([("value", float), ("variance", float), ("cases", int)])  # No cases where there is nothing to compare.
_CELL = np.dtype([("f1", float), ("forgetting", _GAP), ("bwt", _GAP)])

Cells = NDArray[np.void]
AnswersOf = Callable[[int, Ints], Ints]
"""Gives a version's answers for the cases with these ids."""


class Column:
    """A period's held-out cases, scored by the model at its own end and at each later one."""

    def __init__(self, codebook: Codebook, case_ids: Ints, truth: Ints, weights: Reals) -> None:
        self._codebook, self.case_ids, self.truth, self.weights = codebook, case_ids, truth, weights
        self.cells: Cells = np.zeros(0, _CELL)
        self._own_and_best = np.zeros((0, len(truth)), np.int64)  # The answers that later ones are compared with.

    def has_cases_of(self, other: "Column") -> bool:
        return np.array_equal(self.case_ids, other.case_ids) and np.array_equal(self.truth, other.truth)

    def add_ends(self, answers: Sequence[Ints]) -> None:
        step = max(1, _SCORED_AT_ONCE // max(1, len(self.truth)))
        for start in range(0, len(answers), step):
            self.cells, self._own_and_best = self._extended(answers[start : start + step])

    def followed_by(self, answers: Sequence[Ints]) -> Cells:
        """Its cells, and those of further models, which it does not keep."""
        return self._extended(answers)[0]

    def _extended(self, answers: Sequence[Ints]) -> tuple[Cells, Ints]:
        models = np.array([*self._own_and_best, *answers], np.int64)
        compared, answered = models[0] != NO_ANSWER, models != NO_ANSWER
        scores = self._score(models, np.broadcast_to(compared, models.shape))
        f1, left_out = scores.f1, scores.left_out.reshape(len(models), compared.sum())
        # Rounded, or the order in which classes are summed would decide between equal scores.
        records = np.maximum.accumulate(np.nan_to_num(f1, nan=-1).round(12))
        best = records.searchsorted(records)  # For each model, the first up to it that reached the highest F1.
        cells = np.zeros(len(models), _CELL)
        cells["f1"] = f1 if answered.all() else self._score(models, answered).f1
        cells["forgetting"][1:] = _gaps(f1[best[:-1]] - f1[1:], left_out[best[:-1]] - left_out[1:])
        cells["bwt"][1:] = _gaps(f1[1:] - f1[0], left_out[1:] - left_out[0])
        return np.concatenate([self.cells, cells[len(self._own_and_best) :]]), models[[0, best[-1]]]

    def _score(self, models: Ints, chosen: NDArray[np.bool_]) -> Scores:
        model, case = np.nonzero(chosen)
        return score(self._codebook, Sample(self.truth[case], models[chosen], self.weights[case]), model, len(models))


class Matrix(NamedTuple):
    rows: list[list[float | None]]
    retained: list[Retained]  # For each row.
    forgetting: list[float | None]  # For each column, in the last row.


def score_ends(columns: Sequence[Column], ends: Sequence[int], answers_of: AnswersOf) -> None:
    """Give the columns the cells that they lack. Each end is asked once, since that may load its model."""
    lacks_from = {column: place + len(column.cells) for place, column in enumerate(columns)}
    behind = [column for column, place in lacks_from.items() if place < len(ends)]
    answers = defaultdict(list)
    for place, version in enumerate(ends):
        if lacking := [column for column in behind if lacks_from[column] <= place]:
            for column, own in zip(lacking, answers_by_column(lacking, version, answers_of), strict=True):
                answers[column].append(own)
    for column in behind:
        column.add_ends(answers.pop(column))


def answers_by_column(columns: Sequence[Column], version: int, answers_of: AnswersOf) -> list[Ints]:
    answers = answers_of(version, joined([column.case_ids for column in columns]))
    return np.split(answers, np.cumsum([len(column.case_ids) for column in columns], dtype=int))[:-1]


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts) if parts else np.zeros(0, np.int64)


def matrix(columns: Sequence[Column], live: Sequence[Ints]) -> Matrix:
    """A column for each period that was trained on. The `live` answers for each stand in for the ends to come."""
    rows: list[list[float | None]] = [[] for _ in columns]
    forgetting, bwt, last = _MeanGaps(len(rows)), _MeanGaps(len(rows)), []
    for place, (column, answers) in enumerate(zip(columns, live, strict=True)):
        cells = column.followed_by([answers] * (len(rows) - place - len(column.cells)))
        for row, f1 in zip(rows[place:], cells["f1"].tolist(), strict=True):
            row.append(None if math.isnan(f1) else f1)
        forgetting.add(place, cells["forgetting"])
        bwt.add(place, cells["bwt"])
        value, _, cases = cells["forgetting"][-1].item()
        last.append(value if cases else None)
    retained = [Retained() for _ in rows]
    for row_number, each in enumerate(retained):
        each.forgetting, each.forgetting_interval = forgetting.of(row_number)
        each.bwt, each.bwt_interval = bwt.of(row_number)
    return Matrix(rows, retained, last)


class _MeanGaps:
    """For each row, over the periods that can be compared in it."""

    def __init__(self, rows: int) -> None:
        self._sums, self._periods = np.zeros(rows, _GAP), np.zeros(rows, int)

    def add(self, first_row: int, gaps: NDArray[np.void]) -> None:
        for field in "value", "variance", "cases":
            self._sums[field][first_row:] += gaps[field]
        self._periods[first_row:] += gaps["cases"] > 0

    def of(self, row: int) -> tuple[float | None, Interval | None]:
        (total, variance, cases), periods = self._sums[row].item(), int(self._periods[row])
        if not periods:
            return None, None
        return total / periods, around(total / periods, variance / periods**2) if cases >= LEAST_FOR_INTERVAL else None


def _gaps(values: NDArray[np.float64], left_out: NDArray[np.float64]) -> NDArray[np.void]:
    """`left_out` has a row for each of the values, with what it would be without each case."""
    models, cases = left_out.shape
    gaps = np.zeros(models, _GAP)
    gaps["value"], gaps["cases"] = values, cases
    gaps["variance"] = jackknife(left_out.ravel(), np.arange(models).repeat(cases), models)
    gaps[np.isnan(values)] = 0
    return gaps
