"""The matrix, and with each row the forgetting and BWT of that time, as `cl_engine.evaluation.matrix` defines them."""

from collections.abc import Iterable, Iterator

import numpy as np

from app.metrics.figures import Interval, Retained
from app.metrics.intervals import Reals, around, jackknife, score
from app.metrics.ledger import Cases
from cl_engine.features.base import Ints

LEAST_FOR_INTERVAL = 20  # Held-out cases. Two models often answer fewer alike, which would look like certainty.


def matrix_rows(exam: Cases, rows: Iterable[Ints]) -> Iterator[tuple[list[float | None], Retained]]:
    """`rows` holds the answers of each trained period's last model."""
    periods, places = len(exam.periods), np.arange(len(exam.periods))
    # For each period, its F1 at its own end and at its best, and the same for each case as if it were left out.
    own, best = np.full(periods, np.nan), np.full(periods, np.nan)
    own_left_out, best_left_out = np.zeros(len(exam.ids)), np.zeros(len(exam.ids))
    for end, answers in enumerate(rows):
        now = score(exam.truth, answers, exam.period_of, periods)
        forgetting, forgetting_interval = _mean_gap(exam, best - now.f1, best_left_out - now.left_out)
        bwt, bwt_interval = _mean_gap(exam, now.f1 - own, now.left_out - own_left_out)
        yield (
            [now.value(place) for place in range(end + 1)],
            Retained(
                forgetting=forgetting, forgetting_interval=forgetting_interval, bwt=bwt, bwt_interval=bwt_interval
            ),
        )
        ending, record = places == end, (places <= end) & (now.f1 > np.nan_to_num(best, nan=-1))
        for chosen, f1, left_out in (ending, own, own_left_out), (record, best, best_left_out):
            np.copyto(f1, now.f1, where=chosen)
            np.copyto(left_out, now.left_out, where=chosen[exam.period_of])


def _mean_gap(exam: Cases, gaps: Reals, left_out: Reals) -> tuple[float | None, Interval | None]:
    known = ~np.isnan(gaps)
    if not known.any():
        return None, None
    mean = float(gaps[known].mean())
    variance = float(jackknife(left_out, exam.period_of, len(gaps))[known].sum() / known.sum() ** 2)
    return mean, around(mean, variance) if known[exam.period_of].sum() >= LEAST_FOR_INTERVAL else None
