"""Each equation on a matrix small enough to work by hand."""

from pytest import approx

from cl_engine.evaluation import transfer
from cl_engine.evaluation.matrix import forgetting

MATRIX = [[0.8, 0.9, 0.1], [0.6, 0.7, 0.4], [0.5, 0.6, 1.0]]
JOINT = [[0.8, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 0.8]]


def test_averages():
    assert transfer.average(MATRIX[:2]) == approx(0.65)
    assert transfer.incremental_average(MATRIX) == approx((0.8 + 0.65 + 0.7) / 3)
    assert transfer.learning_curve([[0.0, 0.5], [None, None], [0.2, 1.0]]) == approx([0.1, 0.75])


def test_equation_3_5_also_counts_a_best_score_from_before_the_period():
    assert transfer.forgetting_over_all_rows(MATRIX) == approx((0.3 + 0.3) / 2)
    assert forgetting(MATRIX) == approx((0.3 + 0.1) / 2)


def test_transfer_and_the_comparisons_with_joint_training():
    assert transfer.forward_transfer(MATRIX, [0.0, 0.5, 0.3]) == approx((0.4 + 0.1) / 2)
    assert transfer.relative_performance(MATRIX, JOINT) == approx((1 + 0.7 + 1.25) / 3)
    assert transfer.intransigence(MATRIX[:2], JOINT) == approx(0.3)


def test_resources():
    assert transfer.model_size_efficiency([100, 200, 400]) == approx((1 + 0.5 + 0.25) / 3)
    assert transfer.storage_efficiency([10, 30], total=100) == approx(0.8)
    assert transfer.compute_efficiency([1, 2], [2, 8]) == approx(0.375)


def test_what_cannot_be_computed_is_none():
    for matrix in [[0.5]], [[None, None], [None, None]]:
        assert transfer.forgetting_over_all_rows(matrix) is None
        assert transfer.forward_transfer(matrix, [None, None]) is None
    assert transfer.relative_performance([[0.5]], [[0.0]]) is None
    assert transfer.windowed_forgetting([0.5], 10) is None
