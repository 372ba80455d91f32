import numpy as np
import pytest

from app.automation.thresholds import CHECKED, ClassEvidence
from app.automation.watches import Evidence

NONE = np.zeros(0, CHECKED)


def calibrated(rng, size, first=1):
    """Predictions of two classes that are right as often as they claim."""
    checked = np.zeros(size, CHECKED)
    checked["case"], checked["class_id"], checked["weight"] = np.arange(size) + first, rng.integers(1, 3, size), 1
    checked["confidence"] = rng.uniform(0.5, 1, size)
    checked["is_right"] = rng.random(size) < checked["confidence"]
    return checked


def true_precision(threshold):
    return (threshold.confidence + 1) / 2


def audited(rng, checked):
    checked["weight"][checked["confidence"] > 0.85] = 10
    return checked[rng.random(len(checked)) < 1 / checked["weight"]]


def test_with_the_sure_ones_only_audited_the_bound_holds_and_the_estimates_are_true():
    rng = np.random.default_rng(1)
    samples = [audited(rng, calibrated(rng, 12_000)) for _ in range(200)]
    found = list(filter(None, (ClassEvidence(each, 1).threshold(0.9) for each in samples)))
    assert len(found) > 190
    true = np.array(list(map(true_precision, found)))
    assert np.mean(true >= 0.9) >= 0.9
    assert true.mean() < 0.93
    errors = np.array([each.precision for each in found]) - true
    assert (errors.mean(), errors.std()) == pytest.approx((0, np.mean([each.error for each in found])), abs=0.004)
    assert np.mean([each.share - (1 - each.confidence) for each in found]) == pytest.approx(0, abs=0.005)

    for each in samples:
        each["weight"] = 1
    unweighted = filter(None, (ClassEvidence(each, 1).threshold(0.9) for each in samples))
    assert np.mean([each.share for each in unweighted]) < np.mean([each.share for each in found]) * 0.7


def test_the_curve_follows_a_model_that_is_too_sure():
    rng = np.random.default_rng(0)
    checked = calibrated(rng, 4000)
    honest = ClassEvidence(checked, 1).threshold(0.9)
    checked["confidence"] = 1 / (1 + (1 / checked["confidence"] - 1) ** 2)
    assert ClassEvidence(checked, 1).threshold(0.9)[1:] == pytest.approx(honest[1:], abs=0.005)


def test_no_threshold_promises_more_than_careless_labels_leave():
    rng = np.random.default_rng(0)
    for _ in range(20):
        checked = calibrated(rng, 6000)
        checked["is_right"] &= rng.random(6000) > 0.1
        assert ClassEvidence(audited(rng, checked), 1).threshold(0.96) is None


def test_a_few_hits_or_a_file_sorted_by_class_are_no_evidence():
    checked = calibrated(np.random.default_rng(2), 500)
    checked["is_right"] = True
    assert ClassEvidence(checked, 1).threshold(0.95)
    assert ClassEvidence(checked[:50], 1).threshold(0.95) is None
    assert ClassEvidence(checked[checked["class_id"] == 1], 1).threshold(0.95) is None


def test_doubtful_predictions_never_pass_on_the_merits_of_the_sure_ones():
    checked = calibrated(np.random.default_rng(2), 500)
    checked["is_right"] = True
    assert 0.8 <= ClassEvidence(checked, 1).threshold(0.9).confidence < 0.81


def test_a_sudden_change_outdates_all_evidence_and_a_steady_model_keeps_it():
    rng = np.random.default_rng(3)
    for _ in range(20):
        before, after = calibrated(rng, 5000), calibrated(rng, 60, first=5001)
        after["is_right"] ^= True
        steady, changed = (Evidence(each, NONE, {1: 0.9}) for each in (before, np.append(before, after)))
        assert (len(steady.of(1)), steady.had_alarm(1)) == ((before["class_id"] == 1).sum(), False)
        assert (changed.of(1).threshold(0.9), changed.had_alarm(1)) == (None, True)


def test_wrong_audits_stop_their_class_alone_until_it_has_new_evidence():
    rng = np.random.default_rng(4)
    before, later, wanted = calibrated(rng, 3000), calibrated(rng, 3000, first=3011), {1: 0.9, 2: 0.9}
    audits = np.array([(case, 1, 0.97, False, 10) for case in range(3001, 3011)], CHECKED)
    evidence = Evidence(before, audits, wanted)
    assert [(bool(evidence.of(id).threshold(0.9)), evidence.had_alarm(id)) for id in wanted] == [(0, 1), (1, 0)]
    evidence = Evidence(np.append(before, later), audits, wanted)
    assert (bool(evidence.of(1).threshold(0.9)), evidence.had_alarm(1)) == (True, False)


def test_a_class_that_is_steadily_too_sure_gives_no_alarm_but_one_that_gets_worse_does():
    rng = np.random.default_rng(5)
    checked = calibrated(rng, 5000)
    checked["class_id"] = rng.choice([1, 2], 5000, p=[0.1, 0.9])
    odds = np.where(checked["class_id"] == 1, 2, 1) * checked["confidence"] / (1 - checked["confidence"])
    checked["confidence"] = odds / (1 + odds)
    assert len(Evidence(checked, NONE, {}).of(1)) > 450
    checked["is_right"][-400:] &= (checked["class_id"][-400:] == 2) | (checked["confidence"][-400:] > 0.95)
    evidence = Evidence(checked, NONE, {})
    assert (evidence.had_alarm(1), evidence.had_alarm(2)) == (True, False)
