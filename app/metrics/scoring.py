"""From the cases, and what versions answer for the held-out ones, to the figures of /metrics."""

from collections.abc import Iterable, Mapping

import numpy as np

from app.metrics.figures import Agreement, ClassFigures, Figures, PeriodFigures, PooledClassFigures, Rate, Retained
from app.metrics.forgetting import matrix_rows
from app.metrics.intervals import score, wilson
from app.metrics.ledger import Cases
from app.metrics.trend import learning_curve, trend
from app.versions.answers import NO_ANSWER
from cl_engine.evaluation.matrix import period_forgetting
from cl_engine.evaluation.scores import accuracy, class_scores, confusion
from cl_engine.features.base import Ints


def compute(known: Cases, live: Ints, rows: Iterable[Ints], new_words: Mapping[str, float | None]) -> Figures:
    """`live` holds the latest model's answers for the held-out cases, and `rows` each trained period's last model's."""
    exam, scored_first = known.where(known.flags["held_out"]), known.where(known.first_answer != NO_ANSWER)
    over_time = list(matrix_rows(exam, rows))
    matrix = [row for row, _ in over_time]
    periods = period_figures(known, exam, live)
    for place, period in enumerate(periods):
        period.new_word_share = new_words[period.period]
        if place < len(matrix):
            period.forgetting, period.at_end = period_forgetting(matrix, place), over_time[place][1]
    in_order = scored_first.where(np.argsort(scored_first.period_of, kind="stable"))
    pooled, counts = score(exam.truth, live, np.zeros_like(live), 1), _counts(exam.truth, live)
    right = accuracy(counts)
    return Figures(
        **dict(over_time[-1][1] if over_time else Retained()),
        macro_f1=pooled.value(0),
        macro_f1_interval=pooled.intervals()[0],
        accuracy=right,
        accuracy_interval=None if right is None else wilson(right, len(live)),
        periods=periods,
        matrix=matrix,
        classes=_pooled_classes(counts),
        confusion={str(id): _by_class(row) for id, row in enumerate(counts) if row.any()},
        agreement=_agreement(known.flags[known.flags["advised"]]),
        learning_curve=learning_curve(in_order.truth, in_order.first_answer),
        trend=trend(in_order.truth, in_order.first_answer),
    )


def period_figures(known: Cases, exam: Cases, live: Ints) -> list[PeriodFigures]:
    """Each period's own figures, without those that compare it with others."""
    scored_first = known.where(known.first_answer != NO_ANSWER)
    held_out = score(exam.truth, live, exam.period_of, len(known.periods))
    first = score(scored_first.truth, scored_first.first_answer, scored_first.period_of, len(known.periods))
    intervals, first_intervals = held_out.intervals(), first.intervals()
    periods = []
    for place, name in enumerate(known.periods):
        members = exam.period_of == place
        counts = _counts(exam.truth[members], live[members])
        periods.append(
            PeriodFigures(
                period=name,
                f1=held_out.value(place),
                f1_interval=intervals[place],
                accuracy=accuracy(counts),
                support=int(members.sum()),
                prequential_f1=first.value(place),
                prequential_f1_interval=first_intervals[place],
                prequential_support=int(first.support[place].sum()),
                classes={
                    str(id): ClassFigures(
                        precision=each.precision, recall=each.recall, f1=each.f1, support=each.support
                    )
                    for id, each in class_scores(counts).items()
                },
                predicted=_by_class(counts.sum(axis=0)),
                labels=_by_class(np.bincount(known.truth[known.period_of == place])),
            )
        )
    return periods


def _counts(truth: Ints, answers: Ints) -> Ints:
    """The confusion matrix. Empty if a case has no answer, as a part would not be comparable."""
    if not len(truth) or (answers == NO_ANSWER).any():
        return np.zeros((0, 0), np.int64)
    return confusion(truth, answers, int(max(truth.max(), answers.max())) + 1)


def _by_class(counts: Ints) -> dict[str, int]:
    return {str(id): count for id, count in enumerate(counts.tolist()) if count}


def _pooled_classes(counts: Ints) -> dict[str, PooledClassFigures]:
    return {
        str(id): PooledClassFigures(
            precision=each.precision,
            precision_interval=None if each.precision is None else wilson(each.precision, int(counts[:, id].sum())),
            recall=each.recall,
            recall_interval=wilson(each.recall, each.support),
            f1=each.f1,
            support=each.support,
        )
        for id, each in class_scores(counts).items()
    }


def _agreement(advised: np.ndarray) -> Agreement:
    return Agreement(
        shown=_rate(advised["agreed"][~advised["blind"]]), blind=_rate(advised["agreed"][advised["blind"]])
    )


def _rate(agreed: np.ndarray) -> Rate:
    if not len(agreed):
        return Rate()
    rate = float(agreed.mean())
    return Rate(decisions=len(agreed), agreed=int(agreed.sum()), rate=rate, interval=wilson(rate, len(agreed)))
