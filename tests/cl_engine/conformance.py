"""What every kind of learner must do. A test class inherits from `Conformance` and gives a `settings` fixture."""

import pytest

from cl_engine import Example, Learner
from tests.corpus import PROBES, labels


def examples(*args, **kwargs):
    return [Example(**row) for row in labels(*args, **kwargs)]


FIRST = examples(100, seed=1, period="first")
SECOND = examples(100, ("railway", "garden"), seed=2, period="second")


def taught(settings, *streams):
    learner = Learner(settings)
    for stream in streams:
        learner.learn(stream)
    learner.end_period()
    return learner


def accuracy(learner, stream):
    answers = learner.predict([example.text for example in stream])
    return sum(answer.label == example.label for answer, example in zip(answers, stream, strict=True)) / len(stream)


class Conformance:
    def test_knows_nothing_at_first(self, settings):
        [answer] = Learner(settings).predict(["roses"])
        assert (answer.label, answer.confidence, answer.scores) == (None, None, {})

    def test_learns_and_takes_new_classes(self, settings):
        learner = taught(settings, FIRST)
        assert accuracy(learner, examples(40, seed=3)) >= 0.8
        learner.learn(SECOND)
        learner.end_period()
        assert learner.classes == ("garden", "kitchen", "railway")
        assert accuracy(learner, examples(40, ("railway",), seed=4)) >= 0.7

    def test_equal_seeds_agree_and_prediction_changes_nothing(self, settings):
        asked = Learner(settings)
        for stream in FIRST[:50], FIRST[50:], SECOND:
            asked.learn(stream)
            asked.predict(PROBES)
        asked.end_period()
        assert asked.predict(PROBES) == taught(settings, FIRST, SECOND).predict(PROBES)

    def test_save_load_and_continue_equals_an_uninterrupted_run(self, settings, tmp_path):
        learner = Learner(settings)
        for stream in [], FIRST + SECOND[:30], SECOND[30:]:
            learner.learn(stream)
            learner.save(tmp_path / "learner")
            learner = Learner.load(tmp_path / "learner")
        learner.end_period()
        assert learner.predict(PROBES) == taught(settings, FIRST, SECOND).predict(PROBES)

    def test_scores_are_probabilities_and_the_same_alone_as_in_a_batch(self, settings):
        learner = taught(settings, FIRST)
        texts = [*PROBES[:3], "???", "the a", "🙂", "", "roses " * 400]
        for text, answer in zip(texts, learner.predict(texts), strict=True):
            assert sum(answer.scores.values()) == pytest.approx(1)
            assert learner.predict([text])[0].scores == pytest.approx(answer.scores, abs=1e-5)

    def test_memory_is_bounded(self, settings):
        learner = taught(settings.changed({"buffer.size": 20}), FIRST, SECOND)
        bound = {"replay": 20, "cumulative": 200}.get(settings.strategy, 0)
        assert len(learner._training.heads["label"].strategy.items) <= bound
