from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from app.metrics.agreement import reading_of
from app.metrics.intervals import Z
from app.metrics.reliability import JudgedCases, Measured
from tests.opinions import drawn, hamming, nltk_alpha

ONE = st.tuples(st.integers(1, 4))
MANY = st.lists(st.integers(1, 4), unique=True).map(tuple)


def cases_of(opinion):
    return st.lists(st.lists(opinion, min_size=2, max_size=6), min_size=2, max_size=30)


def vary(cases):
    return len({frozenset(opinion) for case in cases for opinion in case}) > 1


@given(cases_of(ONE))
def test_alpha_for_one_class_is_nltks_nominal_alpha(cases):
    assume(vary(cases))
    assert JudgedCases(cases).alpha().value == pytest.approx(nltk_alpha(cases), abs=1e-9)


@given(cases_of(MANY))
def test_alpha_for_many_classes_is_nltks_with_the_hamming_distance(cases):
    assume(vary(cases))
    assert JudgedCases(cases).alpha().value == pytest.approx(nltk_alpha(cases, hamming), abs=1e-9)


@given(cases_of(ONE) | cases_of(MANY))
def test_f1_is_scikit_learns_on_all_pairs_of_opinions_with_each_case_counting_once(cases):
    classes = sorted({id for case in cases for opinion in case for id in opinion})
    assume(len(classes) > 1)
    pairs = [(pair, 1 / (len(case) * (len(case) - 1))) for case in cases for pair in permutations(case, 2)]
    truth, answers = ([[id in pair[side] for id in classes] for pair, _ in pairs] for side in (0, 1))
    expected = f1_score(truth, answers, average=None, sample_weight=[weight for _, weight in pairs])
    judged = JudgedCases(cases)
    assert [judged.class_f1()[id][0] for id in classes] == pytest.approx(expected)
    assert judged.macro_f1().value == pytest.approx(expected.mean())


@pytest.mark.parametrize(("figure", "widest"), [(JudgedCases.alpha, 1.04), (JudgedCases.macro_f1, 1.02)])
def test_an_interval_is_as_wide_as_leaving_each_case_out_in_turn_says(figure, widest):
    """Alpha's is a little wider, since it never counts more cases than there are opinions that could differ."""
    cases = drawn(np.random.default_rng(0), 300, 2, [0.5, 0.3, 0.2], 0.7)
    left_out = [figure(JudgedCases(cases[:place] + cases[place + 1 :])).value for place in range(len(cases))]
    low, high = figure(JudgedCases(cases)).interval
    assert 0.98 < (high - low) / 2 / (Z * np.sqrt(np.var(left_out) * (len(cases) - 1))) < widest


@pytest.mark.parametrize("shares, alpha", [([0.5, 0.5], 0.5), ([0.85, 0.15], 0.9)])
def test_the_interval_covers_the_true_alpha(shares, alpha):
    rng = np.random.default_rng(0)
    intervals = [JudgedCases(drawn(rng, 100, 2, shares, alpha)).alpha().interval for _ in range(300)]
    assert 0.91 <= np.mean([low <= alpha <= high for low, high in intervals]) <= 0.99


def test_full_agreement_has_an_interval_that_narrows_with_more_cases():
    few, many = (JudgedCases([[(1,), (1,)], [(2,), (2,)]] * count).alpha() for count in (10, 100))
    assert few.value == many.value == few.interval[1] == 1
    assert few.interval[0] < 0.8 < many.interval[0] < 1


def test_what_cannot_be_measured_has_no_figure():
    same = [[(1,), (1,)]] * 50
    assert JudgedCases([]).alpha() == JudgedCases([]).macro_f1() == JudgedCases(same).alpha() == Measured()
    assert JudgedCases([[(), ()]] * 50).macro_f1() == Measured()
    assert JudgedCases([[(1,), (1,)], [(2,), (2,)]] * 9).alpha() == Measured(1)
    assert JudgedCases([*same, [(2,), (2,)]]).alpha() == Measured(1)  # One case alone makes it defined.


def test_a_class_is_confused_only_with_one_that_stands_in_its_place():
    cases = [[(1,), (2,), (2,)], [(1,), (2,)], [(1, 3), (1,)], [(1, 3), (1, 4)], [(), (5,)]]
    assert JudgedCases(cases).confused() == {(1, 2): 2, (3, 4): 1}


def test_a_reading_needs_an_interval_that_rules_out_the_opposite():
    estimates = [(0.9, (0.7, 1)), (0.7, (0.6, 0.79)), (0.5, (0.2, 0.75)), (0.9, (0.6, 1)), (0.9, None), (None, None)]
    readings = ["high", "moderate", "low", "unclear", "unclear", None]
    assert [reading_of(Measured(*each)) for each in estimates] == readings
