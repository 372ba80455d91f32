"""A learner with several questions, and questions that take any number of classes."""

from dataclasses import replace

import pytest

from cl_engine import Answer, EngineError, Example, Learner, Settings
from cl_engine.features.encoder import Encoder
from cl_engine.models.linear import Linear
from tests.cl_engine.conformance import FIRST, PROBES, examples, tagged, taught
from tests.corpus import answered

FAST = Settings.of("fast")
FORM = [Example(**row) for row in answered(200)]


@pytest.fixture(params=["fast", "balanced"])
def settings(request, tiny_encoder):
    return Settings.of(request.param, {"encoder": str(tiny_encoder)})


def share_with(name, learner, stream):
    predictions = learner.predict([example.text for example in stream])
    return sum(name in each.answers["tags"].labels for each in predictions) / len(stream)


def only(key, stream):
    return [replace(example, answers={key: example.answers.get(key)}) for example in stream]


def test_a_prediction_has_every_answer_and_the_first_at_its_top(settings):
    garden, kitchen = taught(settings, FORM).predict(["roses tulips friday sunday dreadful", "oven butter flour"])
    chosen = {key: set(answer.labels) for key, answer in garden.answers.items()}
    assert chosen == {"topic": {"garden"}, "days": {"friday", "sunday"}, "mood": {"cross"}}
    assert garden.answers["topic"] == Answer(garden.label, garden.confidence, garden.scores, ["garden"])
    assert (kitchen.label, kitchen.answers["days"].labels) == ("kitchen", [])


def test_a_learner_of_labels_has_no_answers_until_a_question_joins_it():
    learner = taught(FAST, FIRST)
    before = learner.predict(PROBES)
    assert before[0].answers == {}
    learner.learn(only("days", FORM))
    after = learner.predict(PROBES)
    assert list(after[0].answers) == ["label", "days"]
    assert [each.scores for each in after] == [each.scores for each in before]


@pytest.mark.parametrize("key", ["topic", "days"])
def test_other_questions_do_not_change_what_one_learns(key):
    together, alone = (taught(FAST, stream).predict(PROBES) for stream in (FORM, only(key, FORM)))
    assert [each.answers[key] for each in together] == [each.answers[key] for each in alone]


def test_the_encoder_runs_once_a_text(tiny_encoder, monkeypatch):
    encoded, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    taught(Settings.of("balanced", {"encoder": str(tiny_encoder)}), FORM[:30]).predict(PROBES)
    assert encoded == [example.text for example in FORM[:30]] + PROBES


def test_a_correction_changes_only_the_questions_that_it_names():
    learner, case = taught(FAST, FORM[:10]), FORM[0]
    learner.learn([replace(case, answers={"days": ["holiday"], "mood": None})])
    held = {key: [item.id for item in head.strategy.items] for key, head in learner._training.heads.items()}
    assert {key: ids.count(case.id) for key, ids in held.items()} == {"topic": 1, "days": 1, "mood": 0}
    assert "holiday" in learner.predict([case.text])[0].answers["days"].scores


@pytest.mark.parametrize(
    ("answers", "message"), [({"topic": ["garden"]}, "'topic' takes one class"), ({"days": "a"}, "'days' takes a list")]
)
def test_a_list_with_an_answer_of_the_wrong_kind_is_refused_whole(answers, message):
    learner = Learner(FAST)
    with pytest.raises(EngineError, match=message):
        learner.learn([*FORM[:30], Example("roses", answers=answers)])
    assert learner.classes == ()


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"strategy": "ewc"}, "strategy=ewc"),
        ({"strategy": "marginal"}, "strategy=marginal"),
        ({"strategy": "conditional"}, "strategy=conditional"),
        ({"strategy": "cumulative", "model": "svm"}, "model=svm"),
        ({"buffer.balance": "class"}, "buffer.balance=class"),
        ({"buffer.selection": "misclassified"}, "buffer.selection=misclassified"),
    ],
)
def test_what_cannot_learn_many_says_so_before_any_work(changes, named):
    learner = Learner(Settings.of("images", changes))
    with pytest.raises(EngineError, match=f"{named} needs exactly one class .* 'days'"):
        learner.learn(FIRST + FORM)
    assert learner.classes == ()


def test_older_answers_are_not_a_no_for_a_late_class(settings):
    music = examples(200, ("music",), seed=1)
    unaware = [replace(example, label=None, answers={"tags": []}) for example in music]
    learner = taught(settings, tagged(FIRST), unaware, tagged(examples(60, ("garden", "kitchen", "music"), seed=2)))
    assert share_with("music", learner, examples(40, ("music",), seed=3)) >= 0.9


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("earlier", ["other classes", "none"])
def test_a_late_class_that_every_answer_chooses_is_not_given_to_every_text(settings, earlier, count):
    old = tagged(examples(200))
    old = old if earlier == "other classes" else [replace(example, answers={"tags": []}) for example in old]
    new = [Example(example.text, answers={"tags": ["music"]}) for example in examples(count, ("music",), seed=1)]
    learner = taught(settings, old, new)
    assert share_with("music", learner, examples(40, seed=2)) <= 0.1
    assert count < 40 or share_with("music", learner, examples(40, ("music",), seed=3)) >= 0.8


def test_a_late_class_is_learned_from_ten_answers_among_others(settings):
    learner = taught(settings, tagged(examples(200)), tagged(examples(30, ("garden", "kitchen", "music"), seed=1)))
    assert share_with("music", learner, examples(40, ("music",), seed=2)) >= 0.8
    assert share_with("music", learner, examples(40, seed=3)) <= 0.1


def test_a_class_that_an_answer_leaves_open_is_not_taught():
    def taught_with(answer):
        return taught(FAST, tagged(FIRST), [Example(each.text, answers={"tags": answer}) for each in garden])

    garden = examples(300, ("garden",), seed=1)
    assert share_with("garden", taught_with({"kitchen": False}), garden) == 1
    assert share_with("garden", taught_with([]), garden) < 0.1


def test_a_rare_class_is_found_without_false_alarms(settings):
    learner = taught(settings, tagged(examples(600, ("garden", "kitchen") * 30 + ("music",))))
    assert share_with("music", learner, examples(40, ("music",), seed=1)) >= 0.8
    assert share_with("music", learner, examples(100, seed=2)) == 0


def test_a_half_life_follows_a_change_of_policy(settings):
    names = {"garden": "kitchen", "kitchen": "garden", "railway": "railway", "music": "music"}
    before = tagged(examples(600, tuple(names)))
    after = tagged([replace(each, label=names[each.label]) for each in examples(240, tuple(names), seed=1)])
    probes = examples(40, ("garden",), seed=2)
    assert share_with("garden", taught(settings, before, after), probes) > 0.5
    forgetful = taught(settings.changed({"half_life": 50}), before, after)
    assert share_with("garden", forgetful, probes) <= 0.1 < 0.9 <= share_with("kitchen", forgetful, probes)


def test_a_question_that_part_of_an_update_answers_replays_that_part(monkeypatch):
    learner, sizes, fit = Learner(FAST), [], Linear.fit
    learner.learn(Example(each.text, answers={"often": "yes", "rarely": "no"}) for each in FORM)
    monkeypatch.setattr(Linear, "fit", lambda self, batch, *rest: sizes.append(len(batch)) or fit(self, batch, *rest))
    learner.learn(Example("a", answers={"often": "no", "rarely": "yes" if at < 2 else None}) for at in range(10))
    assert sizes == [10 + FAST.replay.size, 2 + FAST.replay.size // 5]
