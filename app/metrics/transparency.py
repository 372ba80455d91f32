"""Accuracy, precision, recall and counts by period and class, as transparency reports ask for them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from app.metrics.decisions import Group, decided_audits, decision_figures
from app.metrics.figures import Counts
from app.metrics.parts import held_out_counts
from app.metrics.report import Metrics, NamedPeriod
from app.spreadsheet import csv_bytes
from cl_engine.evaluation.scores import mean

COUNTS = "labels", "held_out", "predicted", "correct"
COLUMNS = "period", "class", *COUNTS, "accuracy", "precision", "recall", "f1", "historical", "model_version"
DECISIONS = "automatic", "appeals", "reversals", "audits"
AUTOMATIC_COLUMNS = *DECISIONS, "automatic_accuracy", "automatic_precision", "automatic_recall"


def transparency_csv(metrics: Metrics, groups: Sequence[Group], names: Mapping[int, str]) -> bytes:
    """An empty `period` stands for all current periods, and an empty `class` for all classes.

    The columns about automatic decisions are there only if there are `groups` of them, whose classes have those names.
    """
    by_name = {period.period: [period] for period in (*metrics.historical_periods, *metrics.periods)}
    historical = {period.period for period in metrics.historical_periods}
    parts: list[tuple[str | None, Sequence[NamedPeriod], list[Group]]] = [
        (name, by_name.get(name, []), [each for each in groups if each.period == name])
        for name in [*metrics.period_order, *sorted({each.period for each in groups} - by_name.keys())]
    ]
    parts.append((None, metrics.periods, [each for each in groups if each.period not in historical]))

    def rows() -> Iterator[list[object]]:
        for period, periods, own in parts:
            counts, audited = held_out_counts(periods), _audited(own, names)
            labels = sum((Counter(each.labels) for each in periods), Counter[str]())
            classes = sorted({*labels, *counts.predicted, *audited.support, *(names[each.class_id] for each in own)})
            scored = ("yes", None) if period in historical else ("no", metrics.evaluated_version)
            for name in [*classes, None] if classes else ():
                numbers = (_count(each, name) for each in (labels, counts.support, counts.predicted, counts.correct))
                row = [period, name, *numbers, *_scores(counts, name), *scored]
                if groups:
                    figures = decision_figures([each for each in own if name in {None, names[each.class_id]}])
                    row += [*(getattr(figures, field) for field in DECISIONS), *_automatic_scores(audited, name)]
                yield row

    return csv_bytes(COLUMNS + (AUTOMATIC_COLUMNS if groups else ()), rows())


def _audited(groups: Sequence[Group], names: Mapping[int, str]) -> Counts[str]:
    counts = Counts[str](cases=0, squares=0, right=0, support={}, predicted={}, correct={})
    for class_id, answer, weight in decided_audits(groups):
        hits = {class_id} & set(answer)
        counts.cases, counts.right = counts.cases + weight, counts.right + weight * len(hits)
        for tally, ids in (counts.support, answer), (counts.predicted, [class_id]), (counts.correct, hits):
            for name in map(names.__getitem__, ids):
                tally[name] = tally.get(name, 0) + weight
    return counts


def _count(by_class: Mapping[str, float], name: str | None) -> float:
    """A weighted count need not be whole."""
    count = round(sum(by_class.values()) if name is None else by_class.get(name, 0), 2)
    return int(count) if count == int(count) else count


def _scores(counts: Counts[str], name: str | None) -> list[float | None]:
    """Accuracy, precision, recall and F1 of a class against the rest, or of all classes."""
    if name is None:
        each = [_of_class(counts, name) for name in sorted(counts.support)]
        scores = [_share(counts.right, counts.cases), *(mean(own[column] for own in each) for column in (1, 2, 3))]
    else:
        scores = _of_class(counts, name)
    return _rounded(scores)


def _automatic_scores(audited: Counts[str], name: str | None) -> list[float | None]:
    """Accuracy, precision and recall. A class that no audit has named has none, and is not in the mean recall."""
    if name is None:
        right = _share(audited.right, audited.cases)
        scores = [right, right, mean(_of_class(audited, each)[2] for each in sorted(audited.predicted))]
    else:
        scores = _of_class(audited, name)[:3] if name in audited.predicted else [None] * 3
    return _rounded(scores)


def _of_class(counts: Counts[str], name: str) -> list[float | None]:
    hits, support, named = (tally.get(name, 0) for tally in (counts.correct, counts.support, counts.predicted))
    accuracy = _share(counts.cases - support - named + 2 * hits, counts.cases)
    return [accuracy, _share(hits, named), _share(hits, support), _share(2 * hits, support + named)]


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _rounded(scores: Sequence[float | None]) -> list[float | None]:
    return [score and round(score, 4) for score in scores]
