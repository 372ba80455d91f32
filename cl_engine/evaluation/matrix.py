"""Forgetting and backward transfer (Demus, 2023, equations 3.5 to 3.7).

`matrix[k][i]` is the score on period i of the model as it stood at the end of period k, or None where period i has no
test rows. The last row is the current model. Cells above the diagonal may be left out.
"""

from collections.abc import Sequence

from cl_engine.evaluation.scores import mean

Matrix = Sequence[Sequence[float | None]]


def period_forgetting(matrix: Matrix, period: int) -> float | None:
    """The best earlier score, from the period's own end on, minus the current one."""
    earlier = [score for row in matrix[period:-1] if (score := row[period]) is not None]
    current = matrix[-1][period] if earlier else None
    return None if current is None else max(earlier) - current


def forgetting(matrix: Matrix) -> float | None:
    """
    >>> forgetting([[0.5], [0.75, 1.0], [0.25, 1.0, 0.5]])
    0.25
    """
    return mean(period_forgetting(matrix, period) for period in range(len(matrix) - 1))


def backward_transfer(matrix: Matrix) -> float | None:
    """The current score minus the score at the period's own end, averaged over the earlier periods.

    >>> backward_transfer([[0.5], [0.75, 1.0], [0.25, 1.0, 0.5]])
    -0.125
    """
    pairs = ((matrix[-1][period], row[period]) for period, row in enumerate(matrix[:-1]))
    return mean(now - then for now, then in pairs if now is not None and then is not None)
