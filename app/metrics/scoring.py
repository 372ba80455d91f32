"""From labels and answers to figures. Those that fill part of a model give its fields by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.metrics.figures import Agreement, ClassFigures, PooledClassFigures, Rate
from app.metrics.intervals import score_tallies, wilson
from app.metrics.ledger import Cases
from app.versions.answers import NO_ANSWER
from cl_engine.evaluation.scores import accuracy, class_scores, confusion
from cl_engine.features.base import Ints


def label_figures(truth: Ints, first_answers: Ints) -> dict[str, Any]:
    """The `PeriodFigures` that need no version's answers, from all of a period's cases."""
    scored = first_answers != NO_ANSWER
    scores = score_tallies([(truth[scored], first_answers[scored])])
    return {
        "prequential_f1": scores.value(0),
        "prequential_f1_interval": scores.intervals()[0],
        "prequential_support": int(scored.sum()),
        "labels": _by_class(np.bincount(truth)),
    }


def held_out_figures(truth: Ints, answers: Ints) -> dict[str, Any]:
    """The `PeriodFigures` of a version's answers for a period's held-out cases."""
    scores, counts = score_tallies([(truth, answers)]), _counts(truth, answers)
    return {
        "f1": scores.value(0),
        "f1_interval": scores.intervals()[0],
        "accuracy": accuracy(counts),
        "support": len(truth),
        "classes": {
            id: ClassFigures(precision=each.precision, recall=each.recall, f1=each.f1, support=each.support)
            for id, each in class_scores(counts).items()
        },
        "predicted": _by_class(counts.sum(axis=0)),
    }


def pooled_figures(truth: Ints, answers: Ints) -> dict[str, Any]:
    """The `Figures` of a version's answers for all held-out cases."""
    scores, counts = score_tallies([(truth, answers)]), _counts(truth, answers)
    right = accuracy(counts)
    return {
        "macro_f1": scores.value(0),
        "macro_f1_interval": scores.intervals()[0],
        "accuracy": right,
        "accuracy_interval": None if right is None else wilson(right, len(truth)),
        "classes": _pooled_classes(counts),
        "confusion": {id: _by_class(row) for id, row in enumerate(counts) if row.any()},
    }


def agreement_counts(cases: Cases) -> Ints:
    """First decisions that had a suggestion, by whether it was held back, then by whether the officer agreed."""
    advised = cases[cases["advised"]]
    return confusion(advised["blind"], advised["agreed"], 2)


def agreement(counts: Sequence[Ints]) -> Agreement:
    shown, blind = sum(counts, np.zeros((2, 2), np.int64)).tolist()
    return Agreement(shown=_rate(*shown), blind=_rate(*blind))


def _rate(differed: int, agreed: int) -> Rate:
    if not (decisions := differed + agreed):
        return Rate()
    rate = agreed / decisions
    return Rate(decisions=decisions, agreed=agreed, rate=rate, interval=wilson(rate, decisions))


def _counts(truth: Ints, answers: Ints) -> Ints:
    """The confusion matrix. Empty if a case has no answer, as a part would not be comparable."""
    if not len(truth) or (answers == NO_ANSWER).any():
        return np.zeros((0, 0), np.int64)
    return confusion(truth, answers, int(max(truth.max(), answers.max())) + 1)


def _by_class(counts: Ints) -> dict[int, int]:
    return {id: count for id, count in enumerate(counts.tolist()) if count}


def _pooled_classes(counts: Ints) -> dict[int, PooledClassFigures]:
    return {
        id: PooledClassFigures(
            precision=each.precision,
            precision_interval=None if each.precision is None else wilson(each.precision, int(counts[:, id].sum())),
            recall=each.recall,
            recall_interval=wilson(each.recall, each.support),
            f1=each.f1,
            support=each.support,
        )
        for id, each in class_scores(counts).items()
    }
