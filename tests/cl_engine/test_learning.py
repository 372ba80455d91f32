"""What the presets `balanced` and `fast` do beyond the conformance suite."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cl_engine import EngineError, Example, Learner, Settings
from tests.cl_engine.conformance import FIRST, PROBES, SECOND, accuracy, examples, taught

FAST = Settings.of("fast")


@pytest.fixture(params=["fast", "balanced"])
def settings(request, tiny_encoder):
    return Settings.of(request.param, {"encoder": str(tiny_encoder)})


def swapped(stream):
    return [replace(each, label={"garden": "kitchen", "kitchen": "garden"}[each.label]) for each in stream]


def test_ten_labels_are_enough_to_start(settings):
    assert accuracy(taught(settings, FIRST[:10]), examples(40, seed=3)) >= 0.8


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("texts", [["roses"], ["roses"] * 30, [""] * 10])
def test_one_class_and_texts_that_never_vary(settings, texts):
    learner = taught(settings, [Example(text, "garden") for text in texts])
    assert learner.predict(["oven"])[0].scores == {"garden": 1}
    learner.learn(FIRST)
    assert accuracy(learner, examples(40, seed=3)) >= 0.9


def test_a_class_first_seen_after_a_thousand_labels(settings):
    learner = taught(settings, examples(1000), examples(10, ("music",), seed=1))
    assert accuracy(learner, examples(60, ("garden", "kitchen", "music"), seed=2)) >= 0.95


def test_one_early_label_of_a_rare_class_does_not_take_over():
    learner = taught(FAST, examples(19, ("garden",)), examples(1, ("music",), seed=1))
    assert learner.predict(["quite unknown words"])[0].label == "garden"


def test_emoji_are_learned_apart():
    learner = taught(FAST, [Example("🙂", "kind"), Example("🤮", "rude")])
    assert [each.label for each in learner.predict(["🙂", "🤮", "so 🤮🤮🤮"])] == ["kind", "rude", "rude"]


@pytest.mark.parametrize("variant", ["roses and tulips\n", "r0ses and t u l i p s", "rоses and tu\u200blips"])
def test_a_trailing_newline_or_a_disguise_changes_no_score(settings, variant):
    learner = taught(settings, FIRST)
    assert learner.predict([variant]) == learner.predict(["roses and tulips"])


def test_a_correction_changes_the_answer():
    case = Example("a quite singular remark", "garden", id="case")
    learner = taught(FAST, FIRST[:50], [case], FIRST[50:])
    assert learner.predict([case.text])[0].label == "garden"
    learner.learn([replace(case, label="kitchen")])
    assert learner.predict([case.text])[0].label == "kitchen"


def test_the_spelling_of_ids_and_classes_changes_nothing():
    names = {"garden": "z", "kitchen": "m", "railway": "a"}
    renamed = [replace(each, id=each.id[::-1], label=names[each.label]) for each in FIRST + SECOND]
    small = FAST.changed({"buffer.size": 50})
    pairs = zip(taught(small, FIRST + SECOND).predict(PROBES), taught(small, renamed).predict(PROBES), strict=True)
    assert all(list(one.scores.values()) == list(other.scores.values()) for one, other in pairs)


def test_a_half_life_follows_a_change_of_policy(settings):
    before, after = examples(600), swapped(examples(200, seed=1))
    probes = swapped(examples(40, seed=2))
    assert accuracy(taught(settings, before, after), probes) < 0.5
    assert accuracy(taught(settings.changed({"half_life": 50}), before, after), probes) >= 0.9


def test_faded_counts_survive_a_restart(settings, tmp_path):
    settings = settings.changed({"half_life": 30})
    taught(settings, FIRST).save(tmp_path / "learner")
    learner = Learner.load(tmp_path / "learner")
    learner.learn(SECOND)
    assert learner.predict(PROBES) == taught(settings, FIRST, SECOND).predict(PROBES)


def test_a_half_life_needs_the_plain_buffer():
    with pytest.raises(EngineError, match=r"half_life=50 needs .*buffer\.balance=none"):
        FAST.changed({"half_life": 50, "buffer.balance": "class"})


def test_a_small_buffer_is_replayed_less():
    def answers(**changes):
        return taught(FAST.changed({f"replay.{key}": value for key, value in changes.items()} | small), FIRST).predict

    small = {"buffer.size": 100}
    assert answers()(PROBES) == answers(size=2, share=1)(PROBES) != answers(share=1)(PROBES)


def test_threads_that_predict_at_once_agree_with_one():
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(taught(FAST, FIRST).predict, [PROBES] * 16))
    assert answers == [taught(FAST, FIRST).predict(PROBES)] * 16


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:],
        lambda data: b"text,label\nroses,garden\n",
    ],
    ids=["empty", "cut short", "one bit", "another file"],
)
def test_a_damaged_checkpoint_is_refused(damage, tmp_path):
    path = tmp_path / "learner"
    taught(FAST, FIRST).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(EngineError, match="damaged"):
        Learner.load(path)
