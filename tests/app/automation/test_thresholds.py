import numpy as np
import pytest
from scipy.stats import binomtest, norm

from app.automation.thresholds import CHECKED, MARGIN, ClassEvidence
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


def test_the_threshold_is_the_lowest_at_which_scipys_bound_reaches_the_precision(monkeypatch):
    monkeypatch.setattr("app.automation.thresholds.HALF_LIFE", np.inf)
    monkeypatch.setattr("app.automation.thresholds.DOUBTED", 0)
    monkeypatch.setattr("app.automation.thresholds.SLACK", 1)
    checked = calibrated(np.random.default_rng(0), 300)
    own = checked[checked["class_id"] == 1]

    def bound(least):
        hits = own["is_right"][own["confidence"] >= least]
        return binomtest(hits.sum(), len(hits)).proportion_ci(2 * norm.cdf(MARGIN) - 1, method="wilson").low

    found = ClassEvidence(checked, 1).threshold(0.8)
    passed = own[own["confidence"] >= found.confidence]
    assert found.confidence == min(each for each in own["confidence"] if bound(each) >= 0.8)
    assert found[1:] == pytest.approx((len(passed) / 300, passed["is_right"].mean(), len(passed)))


def test_with_the_sure_ones_only_audited_weights_keep_the_threshold_and_its_share_true(monkeypatch):
    monkeypatch.setattr("app.automation.thresholds.SLACK", 1)
    rng, weighted, unweighted = np.random.default_rng(1), [], []
    for _ in range(40):
        checked = calibrated(rng, 6000)
        checked["weight"][checked["confidence"] > 0.85] = 10
        reviewed = checked[rng.random(6000) < 1 / checked["weight"]]
        weighted.append(ClassEvidence(reviewed, 1).threshold(0.8))
        reviewed["weight"] = 1
        unweighted.append(ClassEvidence(reviewed, 1).threshold(0.8))
    assert 0.8 < np.mean(list(map(true_precision, weighted))) < 0.83
    assert np.mean([each.share - (1 - each.confidence) for each in weighted]) == pytest.approx(0, abs=0.01)
    assert np.mean([true_precision(each) for each in unweighted if each]) > 0.85


def test_a_few_hits_or_a_file_sorted_by_class_are_no_evidence():
    checked = calibrated(np.random.default_rng(2), 500)
    checked["is_right"] = True
    assert ClassEvidence(checked, 1).threshold(0.95)
    assert ClassEvidence(checked[:60], 1).threshold(0.95) is None
    assert ClassEvidence(checked[checked["class_id"] == 1], 1).threshold(0.95) is None


def test_doubtful_predictions_never_pass_on_the_merits_of_the_sure_ones():
    checked = calibrated(np.random.default_rng(2), 500)
    checked["is_right"] = True
    assert 0.7 <= ClassEvidence(checked, 1).threshold(0.8).confidence < 0.71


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
