"""The other measures of Demus (2023, section 3.2), over a full matrix as `evaluation.matrix` describes it.

Each is taken at the last row; pass the first k rows for its value after period k.
"""

from collections.abc import Sequence

from cl_engine.evaluation.matrix import Matrix
from cl_engine.evaluation.scores import known, mean

Scores = Sequence[float | None]


def average(matrix: Matrix) -> float | None:
    """ACC (3.1): the current model's mean score on the periods so far."""
    return mean(matrix[-1][: len(matrix)])


def incremental_average(matrix: Matrix) -> float | None:
    """AIA (3.2): the mean of ACC over time."""
    return mean(average(matrix[:end]) for end in range(1, len(matrix) + 1))


def learning_curve(shots: Sequence[Scores]) -> list[float | None]:
    """Z (3.3), whose mean is LCA (3.4). `shots[i][b]` is the score on period i after b of its updates."""
    return [mean(scores) for scores in zip(*shots, strict=True)]


def forgetting_over_all_rows(matrix: Matrix) -> float | None:
    """Equations 3.5 and 3.6 to the letter: the best earlier score may date from before the period was learned."""
    columns = ([row[period] for row in matrix] for period in range(len(matrix) - 1))
    return mean(max(scores[:-1]) - scores[-1] for column in columns if (scores := known(column)))


def forward_transfer(matrix: Matrix, chance: Scores) -> float | None:
    """FWT (3.8): how far above chance a period scored just before it was learned."""
    return mean(_minus(row[period], chance[period]) for period, row in enumerate(matrix[:-1], start=1))


def relative_performance(matrix: Matrix, joint: Matrix) -> float | None:
    """Ω (3.9): each period's score at its end, as a share of what training on all data at once gives."""
    pairs = ((matrix[period][period], joint[period][period]) for period in range(len(matrix)))
    return mean(ours / theirs for ours, theirs in pairs if ours is not None and theirs)


def intransigence(matrix: Matrix, joint: Matrix) -> float | None:
    """Equation 3.10: how far the newest period falls short of training on all data at once."""
    newest = len(matrix) - 1
    return _minus(joint[newest][newest], matrix[newest][newest])


def windowed_forgetting(history: Scores, window: int) -> float | None:
    """The largest fall of one period's score within `window` evaluations in a row (De Lange et al., 2023).

    >>> windowed_forgetting([1.0, 0.75, 0.5, 0.25], window=3)
    0.5
    """
    scores = known(history)
    return max(
        (max(scores[max(0, now - window + 1) : now]) - scores[now] for now in range(1, len(scores))), default=None
    )


def worst(history: Scores) -> float | None:
    return min(known(history), default=None)


def model_size_efficiency(sizes: Sequence[int]) -> float:
    """MS (3.11), from the number of parameters at each period's end: 1 if the model never grew."""
    built = [size for size in sizes if size] or [1]  # There is no model while every answer so far was "none".
    return min(1, sum(built[0] / size for size in built) / len(built))


def storage_efficiency(stored: Sequence[int], total: int) -> float:
    """SSS (3.12), from the number of examples held at each period's end: 1 if none were."""
    return 1 - min(1, sum(stored) / total / len(stored))


def compute_efficiency(one_pass: Sequence[float], spent: Sequence[float]) -> float:
    """For each period, the cost of one pass over its examples as a share of what was spent on it; their mean."""
    return min(1, sum(ideal / max(real, 1e-9) for ideal, real in zip(one_pass, spent, strict=True)) / len(spent))


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
