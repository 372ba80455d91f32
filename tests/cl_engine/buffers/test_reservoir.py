import numpy as np
import pytest

from cl_engine.buffers.reservoir import Reservoir
from cl_engine.examples import Item


def filled(capacity, count, **options):
    buffer = Reservoir(capacity, np.random.default_rng(0), **options)
    buffer.add([Item(str(number), None, 0, 0) for number in range(count)])
    return buffer


def numbers(items):
    return np.array(sorted(int(item.id) for item in items))


def test_old_and_new_examples_are_kept_alike():
    kept = numbers(filled(2000, 20_000).items)
    assert len(set(kept)) == 2000
    assert np.bincount(kept // 5000).tolist() == pytest.approx([500] * 4, rel=0.15)


def test_with_a_half_life_an_example_that_much_older_is_half_as_likely_kept():
    ages = 19_999 - numbers(filled(50_000, 20_000, half_life=2000).items)
    assert np.bincount(ages // 2000)[:3].tolist() == pytest.approx([1443, 721, 361], rel=0.1)


def test_a_half_life_respects_the_capacity():
    assert len(filled(20, 1000, half_life=500).items) == 20


def test_a_discarded_example_is_never_replayed():
    buffer = filled(10, 6)
    for id in "0", "5", "4", "0", "unknown":
        buffer.discard(id)
    assert numbers(buffer.sample(90, [])).tolist() == [1, 2, 3]
