"""From labels and answers to figures. A function that returns a dict gives fields of a model in `figures`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Agreement, ClassFigures, Counts, PooledClassFigures, Rate
from app.metrics.intervals import Reals, Sample, effective_size, score_tallies, wilson
from app.metrics.ledger import Cases
from cl_engine.evaluation.scores import confusion
from cl_engine.features.base import Ints


def count(codebook: Codebook, sample: Sample, *powers: int) -> list[Counts[int]]:
    """Once for each power of the weights. Empty if a case has no answer, as a part would not be comparable."""
    truth, answers, weights = sample if _is_answered(sample.answers) else sample.part(slice(0))
    (case, class_id, is_true, is_named), is_right = codebook.cells(truth, answers), codebook.are_right(truth, answers)

    def weighted(by: Reals) -> Counts[int]:
        support, predicted, correct = (
            _by_class(np.bincount(class_id[which], by[case[which]]))
            for which in (is_true, is_named, is_true & is_named)
        )
        return Counts[int](
            cases=by.sum(),
            squares=by @ by,
            right=by[is_right].sum(),
            support=support,
            predicted=predicted,
            correct=correct,
        )

    return [weighted(weights**power) for power in powers]


def figures_from(counts: Counts[int], cases: Mapping[int, float]) -> dict[int, ClassFigures]:
    """Of the classes that occur among the labels. `cases` gives their numbers, unweighted."""
    rows = ((id, counts.correct.get(id, 0), own, counts.predicted.get(id, 0)) for id, own in counts.support.items())
    return {
        id: ClassFigures(
            precision=correct / predicted if predicted else None,
            recall=correct / support,
            f1=2 * correct / (support + predicted),
            support=int(cases[id]),
        )
        for id, correct, support, predicted in rows
    }


def class_figures(codebook: Codebook, sample: Sample) -> dict[int, ClassFigures]:
    plain, counts = count(codebook, sample, 0, 1)
    return figures_from(counts, plain.support)


def label_figures(codebook: Codebook, cases: Sample) -> dict[str, Any]:
    """The `PeriodFigures` that need no version's answers, from all of a period's cases with their first answers."""
    scored = cases.part((cases.answers != NO_ANSWER) & (cases.weights > 0))
    scores, [plain] = score_tallies(codebook, [scored]), count(codebook, cases._replace(answers=cases.truth), 0)
    return {
        "prequential_f1": scores.value(0),
        "prequential_f1_interval": scores.intervals()[0],
        "prequential_support": len(scored.truth),
        "labels": _whole(plain.support),
    }


def held_out_figures(codebook: Codebook, sample: Sample) -> dict[str, Any]:
    """The `PeriodFigures` of a version's answers for a period's held-out cases."""
    scores, (plain, counts) = score_tallies(codebook, [sample]), count(codebook, sample, 0, 1)
    return {
        "f1": scores.value(0),
        "f1_interval": scores.intervals()[0],
        "accuracy": _accuracy(counts),
        "support": len(sample.truth),
        "classes": figures_from(counts, plain.support),
        "predicted": _whole(plain.predicted),
        "weighted": None if (sample.weights == 1).all() else counts,
    }


def pooled_figures(codebook: Codebook, sample: Sample) -> dict[str, Any]:
    """The `Figures` of a version's answers for all held-out cases."""
    scores = score_tallies(codebook, [sample])
    plain, counts, squares = count(codebook, sample, 0, 1, 2)
    right, confused = _accuracy(counts), codebook.confusion(*sample) if counts.cases else ()
    return {
        "macro_f1": scores.value(0),
        "macro_f1_interval": scores.intervals()[0],
        "accuracy": right,
        "accuracy_interval": None if right is None else wilson(right, effective_size(sample.weights)),
        "classes": {id: _pooled(each, id, counts, squares) for id, each in figures_from(counts, plain.support).items()},
        "confusion": {id: _by_class(row) for id, row in enumerate(confused) if row.any()},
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


def _is_answered(answers: Ints) -> bool:
    return bool(len(answers) and (answers != NO_ANSWER).all())


def _accuracy(counts: Counts[int]) -> float | None:
    return counts.right / counts.cases if counts.cases else None


def _by_class(counts: NDArray[Any]) -> dict[int, Any]:
    return {id: count for id, count in enumerate(counts.tolist()) if count}


def _whole(counts: Mapping[int, float]) -> dict[int, int]:
    return {id: int(count) for id, count in counts.items()}


def _pooled(figures: ClassFigures, id: int, counts: Counts[int], squares: Counts[int]) -> PooledClassFigures:
    """The intervals are at the effective sizes."""
    precision = figures.precision
    return PooledClassFigures(
        **dict(figures),
        precision_interval=None
        if precision is None
        else wilson(precision, counts.predicted[id] ** 2 / squares.predicted[id]),
        recall_interval=wilson(figures.recall, counts.support[id] ** 2 / squares.support[id]),
    )
