"""Figures for a part of a period's cases, and for two parts together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from sqlalchemy import ColumnElement, Connection, select

from app.database.tables import cases, evaluations, events, lineages, prequential
from app.labels.choices import IS_LABEL, chosen_classes
from app.labels.form import Question
from app.labels.tallies import count_labelled_by
from app.labels.weights import WEIGHT
from app.metrics.codebooks import NO_ANSWER, codebook_for
from app.metrics.figures import Class, Counts, PeriodFigures, PeriodFiguresBy
from app.metrics.intervals import Sample, balanced_size, wilson
from app.metrics.scoring import figures_from, held_out_figures, label_figures
from app.versions.answers import NO_PAIRS, stored_answers
from app.versions.lineages import IS_ACTIVE
from cl_engine.evaluation.scores import mean

_EVALUATED = select(evaluations.c.version)


def evaluated_version(connection: Connection) -> int:
    """The version that the stored figures describe, or 0."""
    return connection.scalar(_EVALUATED) or 0


def figures_of_parts(
    connection: Connection, question: Question, spans: Mapping[str, tuple[int, int]], *among: ColumnElement[bool]
) -> dict[str, PeriodFigures]:
    """For each period that has any, the cases that answer the question, from above its span's start to its end.

    The scores come from the answers that are stored. A case that has none yet is only counted among the labels.
    """
    if not spans:
        return {}
    active = select(lineages.c.id).where(IS_ACTIVE).scalar_subquery()
    own_answer = (prequential.c.lineage_id == active) & (prequential.c.question_id == question.id)
    query = (
        select(*cases.c["id", "split"], chosen_classes(question.id).label("chosen"), prequential.c.class_ids, WEIGHT)
        .join_from(cases, events, events.c.number == cases.c.last_event)
        .outerjoin(prequential, own_answer & (prequential.c.case_id == cases.c.id))
        .where(IS_LABEL, *among)
    )
    with_labels = count_labelled_by(connection, "period", question.id)
    # A case's id is the number of its first event, so `last_event > start` loses none in the span. It is indexed.
    rows = sorted(
        (row.id, place, row.split == "test", row.chosen, row.class_ids, row.weight)
        for place, (period, (start, end)) in enumerate(spans.items())
        if with_labels[period]
        for row in connection.execute(query.where(cases.c.period == period, cases.c.last_event > start))
        if start < row.id <= end and row.chosen
    )
    if not rows:
        return {}
    codebook, columns = codebook_for(question), list(zip(*rows, strict=True))
    (ids, period_of, held_out), (truth, first_answer) = (
        np.array(columns[:3], np.int64),
        map(codebook.codes, columns[3:5]),
    )
    evaluated = evaluated_version(connection)
    answers = codebook.answers_in(stored_answers(connection, evaluated).get(question.id, NO_PAIRS), ids)
    weights = np.array(columns[5], float)
    answered = (held_out == 1) & (answers != NO_ANSWER) & (weights > 0)
    return {
        period: PeriodFigures(
            period=period,
            **label_figures(codebook, Sample(truth, first_answer, weights).part(own)),
            **held_out_figures(codebook, Sample(truth, answers, weights).part(own & answered)),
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


def held_out_counts(periods: Sequence[PeriodFiguresBy[Class]]) -> Counts[Class]:
    """Those that the periods' scores rest on, added up."""
    parts = [period.weighted or _plain_counts(period) for period in periods]
    sums: dict[str, Counter[Class]] = {field: Counter() for field in ("support", "predicted", "correct")}
    for part, field in product(parts, sums):
        sums[field].update(getattr(part, field))
    totals = {field: sum(getattr(part, field) for part in parts) for field in ("cases", "squares", "right")}
    return Counts.model_validate(totals | sums)


def _plain_counts(period: PeriodFiguresBy[Class]) -> Counts[Class]:
    cases = 0 if period.accuracy is None else period.support
    return Counts(
        cases=cases,
        squares=cases,
        right=round((period.accuracy or 0) * period.support),
        support={key: each.support for key, each in period.classes.items()},
        predicted=dict(period.predicted),
        correct={key: round(each.recall * each.support) for key, each in period.classes.items()},
    )


def _add_held_out(period: PeriodFigures, part: PeriodFigures) -> None:
    counts, both = Counts[int](**dict(held_out_counts([period, part]))), (period, part)
    cases = sum((Counter({id: own.support for id, own in each.classes.items()}) for each in both), Counter[int]())
    period.support = sum(each.support for each in both if each.accuracy is not None)
    period.predicted = dict(Counter(period.predicted) + Counter(part.predicted))
    period.classes, period.accuracy = figures_from(counts, cases), counts.right / counts.cases
    period.weighted = counts if period.weighted or part.weighted else None
    period.f1 = f1 = mean(each.f1 for each in period.classes.values())
    if f1 is not None:
        size = balanced_size(np.array(list(cases.values())))
        period.f1_interval = wilson(f1, min(size, counts.cases**2 / counts.squares) if period.weighted else size)
