"""From labels and answers to figures. Those that fill part of a model give its fields by name."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Agreement, ClassFigures, PooledClassFigures, Rate
from app.metrics.intervals import score_tallies, wilson
from app.metrics.ledger import Cases
from cl_engine.evaluation.scores import confusion
from cl_engine.features.base import Ints


class Counts(NamedTuple):
    """By class: the cases that have it and were given it, those that have it, and those that were given it."""

    hits: dict[int, int]
    support: dict[int, int]
    named: dict[int, int]

    def figures(self) -> dict[int, ClassFigures]:
        """Of the classes that occur among the labels."""
        rows = ((id, self.hits.get(id, 0), support, self.named.get(id, 0)) for id, support in self.support.items())
        return {
            id: ClassFigures(
                precision=hits / named if named else None,
                recall=hits / support,
                f1=2 * hits / (support + named),
                support=support,
            )
            for id, hits, support, named in rows
        }


def count_classes(codebook: Codebook, truth: Ints, answers: Ints) -> Counts:
    """Empty if a case has no answer, as a part would not be comparable."""
    if not _is_answered(answers):
        return Counts({}, {}, {})
    _, class_id, is_true, is_named = codebook.cells(truth, answers)
    return Counts(*(_by_class(np.bincount(class_id[which])) for which in (is_true & is_named, is_true, is_named)))


def label_figures(codebook: Codebook, truth: Ints, first_answers: Ints) -> dict[str, Any]:
    """The `PeriodFigures` that need no version's answers, from all of a period's cases."""
    scored = first_answers != NO_ANSWER
    scores = score_tallies(codebook, [(truth[scored], first_answers[scored])])
    return {
        "prequential_f1": scores.value(0),
        "prequential_f1_interval": scores.intervals()[0],
        "prequential_support": int(scored.sum()),
        "labels": count_classes(codebook, truth, truth).support,
    }


def held_out_figures(codebook: Codebook, truth: Ints, answers: Ints) -> dict[str, Any]:
    """The `PeriodFigures` of a version's answers for a period's held-out cases."""
    scores, counts = score_tallies(codebook, [(truth, answers)]), count_classes(codebook, truth, answers)
    return {
        "f1": scores.value(0),
        "f1_interval": scores.intervals()[0],
        "accuracy": _accuracy(codebook, truth, answers),
        "support": len(truth),
        "classes": counts.figures(),
        "predicted": counts.named,
    }


def pooled_figures(codebook: Codebook, truth: Ints, answers: Ints) -> dict[str, Any]:
    """The `Figures` of a version's answers for all held-out cases."""
    scores, right = score_tallies(codebook, [(truth, answers)]), _accuracy(codebook, truth, answers)
    confused = codebook.confusion(truth, answers) if _is_answered(answers) else ()
    return {
        "macro_f1": scores.value(0),
        "macro_f1_interval": scores.intervals()[0],
        "accuracy": right,
        "accuracy_interval": None if right is None else wilson(right, len(truth)),
        "classes": _pooled_classes(count_classes(codebook, truth, answers)),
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


def _accuracy(codebook: Codebook, truth: Ints, answers: Ints) -> float | None:
    """The share of answers that are right as a whole."""
    return float(codebook.are_right(truth, answers).mean()) if _is_answered(answers) else None


def _by_class(counts: Ints) -> dict[int, int]:
    return {id: count for id, count in enumerate(counts.tolist()) if count}


def _pooled_classes(counts: Counts) -> dict[int, PooledClassFigures]:
    return {
        id: PooledClassFigures(
            **dict(each),
            precision_interval=None if each.precision is None else wilson(each.precision, counts.named[id]),
            recall_interval=wilson(each.recall, each.support),
        )
        for id, each in counts.figures().items()
    }
