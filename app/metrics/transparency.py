"""Accuracy, precision, recall and counts by period and class, as transparency reports ask for them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from app.metrics.parts import answered_rightly, held_out_counts
from app.metrics.report import HistoricalPeriod, Metrics, NamedPeriod
from app.spreadsheet import csv_bytes
from cl_engine.evaluation.scores import mean

COUNTS = "labels", "held_out", "predicted", "correct"
COLUMNS = "period", "class", *COUNTS, "accuracy", "precision", "recall", "f1", "historical", "model_version"


def transparency_csv(metrics: Metrics) -> bytes:
    """An empty `period` stands for all current periods, and an empty `class` for all classes."""
    by_name = {period.period: period for period in (*metrics.historical_periods, *metrics.periods)}
    parts: list[tuple[str | None, Sequence[NamedPeriod], bool]] = [
        *((name, [by_name[name]], isinstance(by_name[name], HistoricalPeriod)) for name in metrics.period_order),
        (None, metrics.periods, False),
    ]
    rows = (
        [name, *row, *(("yes", None) if historical else ("no", metrics.evaluated_version))]
        for name, periods, historical in parts
        for row in _rows(periods)
    )
    return csv_bytes(COLUMNS, rows)


def _rows(periods: Sequence[NamedPeriod]) -> Iterator[list[object]]:
    labels, held_out, predicted, correct = tallies = [Counter[str]() for _ in COUNTS]
    for period in periods:
        labels.update(period.labels)
        predicted.update(period.predicted)
        for tally, counts in zip((held_out, correct), held_out_counts(period), strict=True):
            tally.update(counts)
    right, total = (sum(answered_rightly(period)[part] for period in periods) for part in (0, 1))
    averaged = []
    for name in sorted({*labels, *predicted}):
        hits, support, named = correct[name], held_out[name], predicted[name]
        scores = _share(hits, named), _share(hits, support), _share(2 * hits, support + named)
        if support:
            averaged.append(scores)
        against_the_rest = _share(total - support - named + 2 * hits, total)
        yield [name, *(tally[name] for tally in tallies), *map(_rounded, (against_the_rest, *scores))]
    if labels:
        means = (mean(scores[column] for scores in averaged) for column in range(3))
        yield [None, *(tally.total() for tally in tallies), *map(_rounded, (_share(right, total), *means))]


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _rounded(share: float | None) -> float | None:
    return share and round(share, 4)
