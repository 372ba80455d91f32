import numpy as np
import pytest
from sklearn.metrics import f1_score

from cl_engine.checkpoint import pack, unpack
from cl_engine.examples import NO, YES
from cl_engine.platt import Platt
from cl_engine.temperature import Temperature


def answers(count, exaggeration=1.0, seed=0):
    """Logits, and labels drawn from the probabilities that they would give without the exaggeration."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, 2, (count, 3))
    return (exaggeration * logits).astype(np.float32), (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def calibrated(logits, targets):
    calibration = Temperature() if targets.ndim == 1 else Platt()
    for start in range(0, len(targets), 10):
        calibration.observe(logits[start : start + 10], targets[start : start + 10])
    return calibration


@pytest.mark.parametrize("exaggeration", [0.3, 1, 5])
def test_confidence_comes_to_match_accuracy(exaggeration):
    logits, targets = answers(20_000, exaggeration, seed=1)
    confidence = calibrated(*answers(3000, exaggeration)).probabilities(logits).max(axis=1)
    assert confidence.mean() == pytest.approx((logits.argmax(axis=1) == targets).mean(), abs=0.03)


@pytest.mark.parametrize("labels", [100, 2000])
def test_answers_above_the_threshold_have_the_wanted_precision(labels):
    logits, targets = answers(20_000, seed=99)
    hits, kept, shares = logits.argmax(axis=1) == targets, [], []
    for seed in range(20):
        calibration = calibrated(*answers(labels, seed=seed))
        certain = calibration.probabilities(logits).max(axis=1) >= calibration.threshold(0.85)
        kept.append(not certain.any() or hits[certain].mean() >= 0.85)
        shares.append(certain.mean())
    assert sum(kept) >= 17
    assert np.mean(shares) > 0.15


def test_a_lucky_few_make_nothing_certain():
    logits = np.array([[3, 0]] * 40, np.float32)
    assert Temperature().threshold(0.9) == np.inf
    assert calibrated(logits[:10], np.zeros(10, int)).threshold(0.9) == np.inf
    assert calibrated(logits, np.zeros(40, int)).threshold(0.9) < 1


def test_answers_of_equal_confidence_count_together():
    calibration = Temperature()
    calibration.observe(np.array([[3, 0]] * 200, np.float32), np.repeat([0, 1], 100))
    assert calibration.threshold(0.8) == np.inf


def test_a_single_class_vouches_for_nothing():
    assert calibrated(np.zeros((200, 1), np.float32), np.zeros(200, int)).threshold(0.9) == np.inf


def many_answers(count, exaggeration=1.0, seed=0):
    """Like `answers`, with a yes or no for a clear class, a vague one and a rare one."""
    random = np.random.default_rng(seed)
    logits = random.normal([0, -2, -5], [5, 1, 1.5], (count, 3))
    targets = np.where(logits + random.logistic(size=logits.shape) > 0, YES, NO).astype(np.int8)
    return (exaggeration * logits).astype(np.float32), targets


@pytest.mark.parametrize("exaggeration", [0.3, 1, 5])
def test_with_many_each_class_is_calibrated_and_cut_near_its_best_f1(exaggeration):
    calibration = calibrated(*many_answers(5000, exaggeration))
    logits, targets = many_answers(20_000, exaggeration, seed=1)
    probabilities, truth, cutoffs = calibration.probabilities(logits), targets == YES, calibration.cutoffs(3)
    np.testing.assert_allclose(probabilities.mean(axis=0), truth.mean(axis=0), atol=0.02)
    best = np.max([f1_score(truth, probabilities >= cut / 20, average=None) for cut in range(1, 12)], axis=0)
    np.testing.assert_allclose(f1_score(truth, probabilities >= cutoffs, average=None), best, atol=0.03)
    assert cutoffs[0] > cutoffs[1:].max() + 0.1


@pytest.mark.parametrize("said", [0, YES], ids=["left open", "never denied"])
def test_with_many_a_class_without_a_no_moves_nothing(said):
    logits, targets = many_answers(200)
    calibration = calibrated(logits, np.full_like(targets, said))
    assert np.array_equal(calibration.probabilities(logits), Platt().probabilities(logits))
    assert np.array_equal(calibration.cutoffs(3), Platt().cutoffs(3))


@pytest.mark.parametrize("kind", [Temperature, Platt])
def test_weights_make_up_for_sure_answers_that_are_only_sampled(kind):
    """The model is right less often than it claims where it is sure, so the sample misleads without weights."""
    random, (logits, classes) = np.random.default_rng(1), answers(30_000)
    is_sure = Temperature().probabilities(logits).max(axis=1) > 0.6
    classes = np.where(is_sure & (random.random(30_000) < 0.2), random.integers(0, 3, 30_000), classes)
    targets = classes if kind is Temperature else np.where(np.eye(3)[classes], YES, NO)

    def fitted(reviewed, weights):
        calibration = kind()
        for rows in np.array_split(np.flatnonzero(reviewed), reviewed.sum() // 10):
            calibration.observe(logits[rows], targets[rows], weights[rows])
        restored = kind()
        restored.restore(unpack(pack(calibration.state())))
        assert restored.threshold(0.6) == calibration.threshold(0.6)
        return restored.probabilities(logits).max(axis=1).mean(), restored.threshold(0.62)

    ones, weights = np.ones(30_000), np.where(is_sure, 5.0, 1)
    sampled = random.random(30_000) < 1 / weights
    whole, weighted, unweighted = fitted(ones > 0, ones), fitted(sampled, weights), fitted(sampled, ones)
    assert abs(weighted[0] - whole[0]) < abs(unweighted[0] - whole[0]) / 2
    assert weighted[1] < unweighted[1]


def test_a_weight_of_nothing_changes_nothing_and_a_huge_one_does_not_undo_the_fit():
    logits, targets = answers(6000)
    calibration, miss = calibrated(logits, targets), (np.array([[9, 0, 0]], np.float32), np.array([1]))
    before = pack(calibration.state())
    calibration.observe(*miss, np.array([0.0]))
    assert pack(calibration.state()) == before
    calibration.observe(*miss, np.array([1e9]))
    assert 0.8 < calibration.state()["scale"] / unpack(before)["scale"] < 0.95
