import numpy as np
import pytest
from sklearn.metrics import f1_score

from app.metrics.codebooks import SingleClasses
from app.metrics.comparison import compare
from app.metrics.intervals import Sample


def test_the_interval_is_that_of_leaving_out_each_case_for_both_models():
    rng, size = np.random.default_rng(0), 60
    truth = rng.integers(1, 5, size)
    own, active = (np.where(rng.random(size) < right, truth, rng.integers(1, 6, size)) for right in (0.9, 0.4))

    def difference(kept):
        first, second = (
            f1_score(truth[kept], each[kept], labels=[1, 2, 3, 4], average="macro") for each in (own, active)
        )
        return first - second

    left_out = [difference(np.arange(size) != case) for case in range(size)]
    whole, reach = difference(np.arange(size)), 1.96 * np.sqrt((size - 1) * np.var(left_out))
    found = compare(SingleClasses({}), np.arange(size), Sample(truth, own, np.ones(size)), active)
    assert found.difference_interval == pytest.approx((whole - reach, whole + reach), abs=1e-4)
    assert (
        found.verdict,
        compare(SingleClasses({}), np.arange(size), Sample(truth, active, np.ones(size)), own).verdict,
    ) == (
        "better",
        "worse",
    )
