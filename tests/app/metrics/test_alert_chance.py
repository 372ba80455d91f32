"""Which falls of F1 raise the alert, and which are put down to chance."""

import numpy as np
import pytest

from app.metrics.alert import Baseline
from app.metrics.codebooks import SingleClasses
from app.metrics.intervals import Sample


def cases(count, label, before, after, weight=1):
    return [(label, before, after, weight)] * count


def steady(count):
    return cases(count // 2, 1, 1, 1) + cases(count // 2, 2, 2, 2)


def lost(count, weight=1):
    return cases(count // 2, 1, 1, 2, weight) + cases(count // 2, 2, 2, 1, weight)


def gained(count):
    return cases(count // 2, 1, 2, 1) + cases(count // 2, 2, 1, 2)


def compare(rows, has_alert=False):
    truth, before, after, weights = np.array(rows).T
    baseline = Baseline(1, is_inherited=has_alert, has_alert=has_alert, case_ids=np.arange(len(rows)))
    return baseline.compare(SingleClasses({1: 1, 2: 2, 3: 3}), 2, Sample(truth, after, weights * 1.0), before, 0.1)


REAL = {
    "ten of forty": steady(30) + lost(10),
    "a few regained": steady(60) + lost(30) + gained(10),
    "beside a rare class that is kept": steady(40) + lost(40) + cases(1, 3, 3, 3),
    "beside a rare class that is lost": steady(40) + lost(40) + cases(1, 3, 3, 1),
    "beside heavy audits that are kept": lost(60) + cases(2, 1, 1, 1, 100),
    "beside heavy audits that are lost": lost(60) + lost(2, 100),
    "a minority, at the same accuracy": cases(160, 1, 1, 1) + cases(20, 1, 2, 1) + cases(20, 2, 2, 1),
}
CHANCE = {
    "six of forty": steady(34) + lost(6),
    "most regained": steady(30) + lost(20) + gained(10),
    "a rare class": steady(60) + cases(3, 3, 3, 1),
    "four audits": steady(100) + lost(4, 10),
    "two heavy audits": steady(60) + lost(2, 100),
}


@pytest.mark.parametrize("name", REAL)
def test_a_fall_on_many_cases_raises_it(name):
    assert compare(REAL[name])[1]


@pytest.mark.parametrize("name", CHANCE)
def test_a_fall_within_chance_neither_raises_it_nor_ends_it(name):
    assert compare(CHANCE[name]) == (1, None)
    baseline, alert = compare(CHANCE[name], has_alert=True)
    assert (baseline, alert.baseline_version) == (1, 1)


@pytest.mark.parametrize("rows", [steady(400) + lost(20), lost(28)], ids=["a small fall", "few cases"])
def test_a_sure_fall_is_not_enough(rows):
    assert compare(rows, has_alert=True) == (2, None)
