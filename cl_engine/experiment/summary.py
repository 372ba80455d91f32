"""From the records of runs to the figures of result.json, which docs/experiments.md defines."""

from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import Any

from cl_engine.evaluation import transfer
from cl_engine.evaluation.matrix import backward_transfer, forgetting
from cl_engine.evaluation.scores import Score, known, mean
from cl_engine.experiment.run import Record

Json = dict[str, Any]
WINDOW = 10  # Evaluations, for windowed forgetting.


def summarise(records: Sequence[Record], joint: Record | None = None) -> Json:
    """Means over the records, their standard deviations under `spread`, and each one's final figures under `runs`.

    `joint` is the cumulative baseline, without which the figures that compare with it are None.
    """
    figures = [_figures(record, joint) for record in records]
    return {
        **_across(figures, fmean),
        "spread": _across(figures, lambda values: stdev(values) if len(values) > 1 else None),
        "labels": records[0].labels,
        "runs": [each["final"] for each in figures],
    }


def _figures(record: Record, joint: Record | None) -> Json:
    so_far = [record.matrix[:end] for end in range(1, len(record.matrix) + 1)]
    curves: Json = {
        "macro_f1": record.pooled_f1,
        "forgetting": [forgetting(rows) for rows in so_far],
        "bwt": [backward_transfer(rows) for rows in so_far],
        "forgetting_all_rows": [transfer.forgetting_over_all_rows(rows) for rows in so_far],
        "fwt": [transfer.forward_transfer(rows, record.chance) for rows in so_far],
        "acc": [transfer.average(rows) for rows in so_far],
        "class_range": [_range(scores) for scores in record.class_f1],
        "accuracy": record.accuracy,
        "first_accuracy": [row[0] for row in record.accuracy_matrix],
        "relative_performance": [joint and transfer.relative_performance(rows, joint.matrix) for rows in so_far],
        "intransigence": [joint and transfer.intransigence(rows, joint.matrix) for rows in so_far],
    }
    learning_curve = transfer.learning_curve(record.shots)
    earlier = record.histories[:-1] or [record.continual_f1]  # A stream of one period is its own history.
    final = {name: curve[-1] for name, curve in curves.items()} | {
        "aia": transfer.incremental_average(record.matrix),
        "lca": mean(learning_curve),
        "windowed_forgetting": mean(transfer.windowed_forgetting(history, WINDOW) for history in earlier),
        "worst_case": mean(transfer.worst(history) for history in earlier),
        "prequential_f1": record.prequential_f1,
        "parameters": record.parameters[-1],
        "model_size": transfer.model_size_efficiency(record.parameters),
        "sample_storage": transfer.storage_efficiency(record.stored, record.labels[-1]),
        "compute_efficiency": transfer.compute_efficiency(record.one_pass, record.seconds) if record.one_pass else None,
        "seconds": sum(record.seconds),
    }
    return {
        "final": final,
        "curves": curves | {"prequential_f1": record.prequential},
        "matrix": record.matrix,
        "accuracy_matrix": record.accuracy_matrix,
        "class_f1": record.class_f1,
        "continual_f1": record.continual_f1,
        "learning_curve": learning_curve,
    }


def _range(scores: Sequence[Score]) -> Score:
    values = known(scores)
    return max(values) - min(values) if values else None


def _across(values: Sequence[Any], combine: Callable[[list[float]], Score]) -> Any:
    """Combine, number by number, nested dictionaries and lists of one shape."""
    if isinstance(values[0], dict):
        return {key: _across([value[key] for value in values], combine) for key in values[0]}
    if isinstance(values[0], list):
        return [_across(column, combine) for column in zip(*values, strict=True)]
    scores = known(values)
    return combine(scores) if scores else None
