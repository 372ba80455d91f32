"""The test itself, on predictions whose confidence is known to be true."""

import random
from collections import Counter

import pytest

from app.training.contradictions import LEARNED, Mark, Observation, SourceEvidence, SourceWatch
from app.versions.source_alert import LabelSource

ADA, EVE = LabelSource("ada"), LabelSource("eve")


class Desk:
    def __init__(self, seed, learned=LEARNED):
        start = Mark(1, None)
        self.watch = SourceWatch(
            {each: SourceEvidence(start, start) for each in (ADA, EVE)}, Counter({1: learned, 2: learned})
        )
        self.lot, self.events = random.Random(seed), 0

    def names(self, source, confidence, agreement):
        self.events += 1
        answer = Observation(1, [1 if self.lot.random() < agreement else 2], 1, confidence)
        return self.watch.see(source, Mark(self.events, None), [answer]) is not None


@pytest.mark.parametrize("seed", range(20))
def test_an_inversion_is_named_and_the_baseline_lies_shortly_before_it(seed):
    desk = Desk(seed)
    assert not any(desk.names(EVE, 0.75, 0.75) for _ in range(1000))
    assert any(desk.names(EVE, 0.75, 0.25) for _ in range(100))
    assert 850 < desk.watch.evidence[EVE].baseline.event <= 1001


def test_the_same_disagreement_is_no_fault_where_the_model_is_unsure():
    unsure, sure = Desk(0), Desk(0)
    assert not any(unsure.names(EVE, 0.52, 0.45) for _ in range(2000))
    assert any(sure.names(EVE, 0.95, 0.45) for _ in range(2000))


@pytest.mark.parametrize(("others_agreement", "is_named"), [(0.8, True), (0.3, False)])
def test_nobody_is_named_when_the_model_fails_everybody(others_agreement, is_named):
    desk, named = Desk(0), False
    for _ in range(300):
        for _ in range(3):
            desk.names(LabelSource(), 0.8, others_agreement)
        named |= desk.names(EVE, 0.8, 0.3)
    assert named == is_named


def test_a_burst_that_the_model_then_learns_names_nobody():
    desk = Desk(0)
    assert not any(desk.names(EVE, 1, agreement) for agreement in [0] * 15 + [1] * 20)


def test_labels_of_a_class_that_is_hardly_learned_prove_nothing():
    desk = Desk(0, learned=0)
    assert not any(desk.names(EVE, 1, 0) for _ in range(100))


def test_a_label_that_is_learned_again_counts_once():
    desk = Desk(0)
    for _ in range(10):
        desk.events = 0
        assert not any(desk.names(EVE, 1, 0) for _ in range(5))
