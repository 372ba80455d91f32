from collections import Counter
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cl_engine.buffers import selection
from cl_engine.buffers.adaptive import Adaptive
from cl_engine.examples import Item
from cl_engine.features.base import Features
from cl_engine.settings import BufferSettings

IDS = count()


def item(target=0, period=0, vector=(1, 0)):
    return Item(str(next(IDS)), Features.of_vectors(np.array([vector], np.float32)), target, period)


def filled(items, select=selection.by_lot, step=10, **settings):
    buffer = Adaptive(BufferSettings(**settings), select, np.random.default_rng(0))
    for start in range(0, len(items), step):
        buffer.add(items[start : start + step])
    return buffer


def vectors(items):
    return sorted(tuple(each.features.vectors[0].tolist()) for each in items)


def test_classes_share_equally_and_a_rare_one_leaves_its_rest():
    items = [item(0) for _ in range(500)] + [item(1) for _ in range(4)] + [item(2) for _ in range(60)]
    assert Counter(each.target for each in filled(items, size=30, balance="class").items) == {0: 13, 1: 4, 2: 13}


def test_periods_share_in_proportion_to_their_sizes():
    items = [item(period=period) for period, size in enumerate([100, 300, 200]) for _ in range(size)]
    assert Counter(each.period for each in filled(items, size=60, balance="period").items) == {0: 10, 1: 30, 2: 20}


def test_both_balances_split_each_classs_equal_share_by_period():
    sizes = {(0, 0): 300, (1, 0): 50, (0, 1): 100, (1, 1): 50}
    buffer = filled([item(*key) for key, size in sizes.items() for _ in range(size)], size=40, balance="class+period")
    assert Counter((each.target, each.period) for each in buffer.items) == {
        (0, 0): 15,
        (0, 1): 5,
        (1, 0): 10,
        (1, 1): 10,
    }


def test_random_selection_favours_no_age():
    ages = [each.period for each in filled([item(period=age) for age in range(4000)], size=400).items]
    assert np.mean(ages) == pytest.approx(2000, abs=150)


def test_close_to_centre_drops_the_outliers():
    items = [item(vector=(x, 0)) for x in (-9, -1, 0, 1, 10)]
    assert vectors(filled(items, selection.close_to_centre, size=3).items) == [(-1, 0), (0, 0), (1, 0)]


def test_similarity_keeps_one_of_each_direction():
    items = [item(vector=vector) for vector in [(1, 0), (2, 0), (3, 0), (0, 1), (0, 5), (-1, 0)]]
    kept = vectors(filled(items, selection.by_similarity, size=3).items)
    assert np.sign(kept).tolist() == [[-1, 0], [0, 1], [1, 0]]


def test_misclassification_keeps_what_the_model_gets_wrong():
    class Echo:
        def uncached_logits(self, features):
            return features.vectors

    items = [item(0, vector=(0, 1) if number % 5 == 0 else (1, 0)) for number in range(20)]
    assert vectors(filled(items, selection.by_misclassification(Echo()), size=4).items) == [(0, 1)] * 4


def test_the_farthest_sampler_looks_away_from_the_new_examples():
    buffer = filled([item(vector=(x, 0)) for x in range(10)], size=10, sampler="farthest")
    assert vectors(buffer.sample(2, [item(vector=(7, 0)), item(vector=(9, 0))])) == [(0, 0), (1, 0)]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.tuples(st.integers(-1, 1), st.integers(-1, 1)))),
    st.sampled_from([selection.by_lot, selection.close_to_centre, selection.by_similarity]),
    st.sampled_from(["none", "class", "period", "class+period"]),
    st.integers(1, 12),
    st.integers(1, 12),
)
def test_it_is_as_full_as_it_may_be_and_lets_go_on_request(rows, select, balance, size, step):
    buffer = filled([item(*row) for row in rows], select, step, size=size, balance=balance)
    assert len({each.id for each in buffer.items}) == min(size, len(rows))
    for each in buffer.items:
        buffer.discard(each.id)
    assert buffer.sample(5, []) == []
