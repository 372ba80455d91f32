"""What every kind of learner must do, for both kinds of question.

A test class inherits from `Conformance` and gives a `settings` fixture. Settings that can learn a question of the
kind `many` get a second class, which inherits from `ManyConformance`.
"""

from dataclasses import replace

import pytest

from cl_engine import Example, Learner
from tests.corpus import PROBES, labels


def examples(*args, **kwargs):
    return [Example(**row) for row in labels(*args, **kwargs)]


FIRST = examples(100, seed=1, period="first")
SECOND = examples(100, ("railway", "garden"), seed=2, period="second")


def tagged(stream):
    """Answers of the kind `many`. Every fifth text is joined with the next, and every seventh has no class."""
    rows = []
    for at, (one, other) in enumerate(zip(stream, stream[1:] + stream[:1], strict=True)):
        parts = [] if at % 7 == 6 else [one, other] if at % 5 == 4 else [one]
        text = " ".join(each.text for each in parts) or f"people maybe today {at}"
        rows.append(replace(one, text=text, label=None, answers={"tags": [each.label for each in parts]}))
    return rows


def taught(settings, *streams):
    learner = Learner(settings)
    for stream in streams:
        learner.learn(stream)
    learner.end_period()
    return learner


def accuracy(learner, stream):
    """The share of predictions that have exactly the right classes."""
    hits = [
        set(said.answers["tags"].labels) == set(example.answers["tags"])
        if example.answers
        else said.label == example.label
        for said, example in zip(learner.predict([example.text for example in stream]), stream, strict=True)
    ]
    return sum(hits) / len(stream)


class Conformance:
    @pytest.fixture
    def asked(self):
        """Turns labelled examples into answers of the question's kind."""
        return list

    def test_knows_nothing_at_first(self, settings):
        [answer] = Learner(settings).predict(["roses"])
        assert (answer.label, answer.confidence, answer.scores) == (None, None, {})

    def test_learns_and_takes_new_classes(self, settings, asked):
        learner = taught(settings, asked(FIRST))
        assert accuracy(learner, asked(examples(40, seed=3))) >= 0.8
        learner.learn(asked(SECOND))
        learner.end_period()
        assert learner.classes == ("garden", "kitchen", "railway")
        assert accuracy(learner, asked(examples(40, ("railway",), seed=4))) >= 0.7

    def test_keeps_a_class_that_later_periods_lack(self, settings, asked):
        """Without replay nothing is promised, but a network must then lose it, which shows that the stream can tell."""
        later = examples(600, ("railway", "garden"), seed=5, period="second")
        texts = [example.text for example in examples(40, ("kitchen",), seed=6)]
        said = taught(settings, asked(FIRST), asked(later)).predict(texts)
        kept = sum("kitchen" in (each.answers["tags"].labels if each.answers else [each.label]) for each in said)
        if settings.strategy not in {"naive", "ewc"}:
            assert kept >= 28
        elif settings.model != "linear" and not said[0].answers:
            assert kept < 20

    def test_equal_seeds_agree_and_prediction_changes_nothing(self, settings, asked):
        learner, first, second = Learner(settings), asked(FIRST), asked(SECOND)
        for stream in first[:50], first[50:], second:
            learner.learn(stream)
            learner.predict(PROBES)
        learner.end_period()
        assert learner.predict(PROBES) == taught(settings, first, second).predict(PROBES)

    def test_save_load_and_continue_equals_an_uninterrupted_run(self, settings, asked, tmp_path):
        learner, first, second = Learner(settings), asked(FIRST), asked(SECOND)
        for stream in [], first + second[:30], second[30:]:
            learner.learn(stream)
            learner.save(tmp_path / "learner")
            learner = Learner.load(tmp_path / "learner")
        learner.end_period()
        assert learner.predict(PROBES) == taught(settings, first, second).predict(PROBES)

    def test_scores_are_probabilities_and_the_same_alone_as_in_a_batch(self, settings, asked):
        learner = taught(settings, asked(FIRST))
        texts = [*PROBES[:3], "???", "the a", "🙂", "", "roses " * 400]
        for text, answer in zip(texts, learner.predict(texts), strict=True):
            assert all(0 <= score <= 1 for score in answer.scores.values())
            assert answer.answers or sum(answer.scores.values()) == pytest.approx(1)
            assert learner.predict([text])[0].scores == pytest.approx(answer.scores, abs=1e-5)

    def test_memory_is_bounded(self, settings, asked):
        learner = taught(settings.changed({"buffer.size": 20}), asked(FIRST), asked(SECOND))
        [head] = learner._training.heads.values()
        assert len(head.strategy.items) <= {"replay": 20, "cumulative": 200}.get(settings.strategy, 0)


class ManyConformance(Conformance):
    @pytest.fixture
    def asked(self):
        return tagged

    def test_the_first_answers_may_all_be_none(self, settings):
        learner = taught(settings, [Example(f"people today {at}", answers={"tags": []}) for at in range(20)])
        assert learner.predict(["roses"])[0].answers["tags"].labels == []
        learner.learn(tagged(FIRST))
        learner.end_period()
        assert accuracy(learner, tagged(examples(40, seed=3))) >= 0.7
