"""Figures for a part of a period's cases, and for two parts together."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from app.database.tables import cases, evaluations, lineages, prequential
from app.labels.classes import Classes
from app.labels.tallies import count_labelled_by
from app.metrics.figures import Class, ClassFigures, PeriodFigures, PeriodFiguresBy
from app.metrics.intervals import balanced_size, wilson
from app.metrics.ledger import after_merges
from app.metrics.scoring import held_out_figures, label_figures
from app.versions.answers import NO_ANSWER, answers_in, stored_answers
from app.versions.lineages import IS_ACTIVE
from cl_engine.evaluation.scores import mean


def figures_of_parts(
    connection: Connection, spans: Mapping[str, tuple[int, int]], *among: ColumnElement[bool]
) -> dict[str, PeriodFigures]:
    """For each period that has any, the labelled cases with ids above its span's start and up to its end.

    The scores come from the answers that are stored. A case that has none yet is only counted among the labels.
    """
    if not spans:
        return {}
    active = select(lineages.c.id).where(IS_ACTIVE).scalar_subquery()
    query = (
        select(*cases.c["id", "class_id", "period", "split"], prequential.c.class_id.label("first_answer"))
        .outerjoin_from(
            cases, prequential, (prequential.c.lineage_id == active) & (prequential.c.case_id == cases.c.id)
        )
        .where(cases.c.class_id.is_not(None), *among)
    )
    with_labels = count_labelled_by(connection, "period")
    # No case's last event comes before its id, so the index of those passes over the cases before the span.
    rows = sorted(
        (row.id, row.class_id, place, row.split == "test", row.first_answer or NO_ANSWER)
        for place, (period, (start, end)) in enumerate(spans.items())
        if with_labels[period]
        for row in connection.execute(query.where(cases.c.period == period, cases.c.last_event > start))
        if start < row.id <= end
    )
    if not rows:
        return {}
    ids, truth, period_of, held_out, first_answer = np.array(rows, np.int64).T
    merged = after_merges(Classes(connection))
    evaluated = connection.scalar(select(evaluations.c.version)) or 0
    answers = merged[answers_in(stored_answers(connection, evaluated), ids)]
    answered = (held_out == 1) & (answers != NO_ANSWER)
    return {
        period: PeriodFigures(
            period=period,
            **label_figures(truth[own], merged[first_answer[own]]),
            **held_out_figures(truth[own & answered], answers[own & answered]),
        )
        for place, period in enumerate(spans)
        if (own := period_of == place).any()
    }


def combined(first: PeriodFigures, second: PeriodFigures) -> PeriodFigures:
    """Held-out scores follow exactly from the summed counts. Prequential F1 is the parts' mean, weighted by size.

    Only counts are left of erased cases, so the intervals rest on those and not on the jackknife.
    """
    both = first.model_copy(update={"labels": dict(Counter(first.labels) + Counter(second.labels))})
    if second.support:
        _add_held_out(both, second)
    if second.prequential_f1 is not None:
        earlier = first.prequential_support
        both.prequential_support = size = earlier + second.prequential_support
        both.prequential_f1 = ((first.prequential_f1 or 0) * earlier + second.prequential_f1 * (size - earlier)) / size
        both.prequential_f1_interval = wilson(both.prequential_f1, size)
    return both


def held_out_counts(period: PeriodFiguresBy[Class]) -> tuple[Counter[Class], Counter[Class]]:
    """By class: its held-out cases, and those of them that were answered rightly."""
    return (
        Counter({key: each.support for key, each in period.classes.items()}),
        Counter({key: round(each.recall * each.support) for key, each in period.classes.items()}),
    )


def _add_held_out(period: PeriodFigures, part: PeriodFigures) -> None:
    support, correct = (own + added for own, added in zip(held_out_counts(period), held_out_counts(part), strict=True))
    named = Counter(period.predicted) + Counter(part.predicted)
    period.classes = {
        id: ClassFigures(
            precision=correct[id] / named[id] if named[id] else None,
            recall=correct[id] / count,
            f1=2 * correct[id] / (count + named[id]),
            support=count,
        )
        for id, count in support.items()
    }
    period.predicted, period.support = dict(named), support.total()
    period.accuracy = correct.total() / support.total()
    period.f1 = f1 = mean(each.f1 for each in period.classes.values()) or 0.0
    period.f1_interval = wilson(f1, balanced_size(np.array(list(support.values()))))
