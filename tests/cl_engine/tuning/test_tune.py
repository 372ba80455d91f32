"""Tuning through the library, the estimator and an experiment."""

import pickle
from dataclasses import replace

import pytest

from cl_engine import EngineError, Example, Learner, ReplayClassifier, Settings, checkpoint
from cl_engine.experiment.plan import Plan
from cl_engine.experiment.run import Protocol, run
from cl_engine.experiment.runs import Runner
from cl_engine.experiment.stream import Stream
from cl_engine.tuning.fine_tuning import FineTuning
from cl_engine.tuning.trial import is_kept_out
from tests.corpus import labels, negated
from tests.encoder import tunable

ROWS, UNSEEN = negated(300), negated(200, seed=9)
TEXTS = [row["text"] for row in UNSEEN]


def accuracy(predicted):
    return sum(label == row["label"] for label, row in zip(predicted, UNSEEN, strict=True)) / len(UNSEEN)


def taught(folder, examples=None, preset="accurate", **changes):
    learner = Learner(Settings.of(preset, tunable(folder, **changes)))
    learner.learn(examples or [Example(**row) for row in ROWS])
    return learner


@pytest.fixture(scope="module")
def tuned(tiny_encoder):
    learner = taught(tiny_encoder)
    assert learner.tune()
    return pickle.dumps(learner)


def test_until_it_is_tuned_it_is_balanced(tiny_encoder):
    assert taught(tiny_encoder).predict(TEXTS) == taught(tiny_encoder, preset="balanced").predict(TEXTS)


def test_tuning_learns_what_the_frozen_encoder_cannot(tiny_encoder, tuned):
    assert accuracy(each.label for each in taught(tiny_encoder).predict(TEXTS)) < 0.65
    assert accuracy(each.label for each in pickle.loads(tuned).predict(TEXTS)) > 0.95


def test_only_examples_that_the_encoder_has_not_seen_calibrate(tuned):
    state = checkpoint.unpack(pickle.loads(tuned).__getstate__())
    kept_out = {row["id"] for row in ROWS if is_kept_out(row["text"])}
    assert set(state["tuned"]["seen"]) == {row["id"] for row in ROWS} - kept_out
    assert state["calibration"]["answers"] == len(kept_out - {row["id"] for row in ROWS[:10]})


def test_saving_in_between_changes_nothing_and_new_classes_still_come(tiny_encoder, tuned, tmp_path):
    taught(tiny_encoder).save(tmp_path / "before")
    resumed, direct = Learner.load(tmp_path / "before"), pickle.loads(tuned)
    resumed.tune()
    for learner in resumed, direct:
        learner.learn(Example(row["text"], row["label"]) for row in labels(40, ("railway",)))
    resumed.save(tmp_path / "after")
    assert Learner.load(tmp_path / "after").predict(TEXTS) == direct.predict(TEXTS)
    assert direct.predict(["ticket delay platform"])[0].label == "railway"


def test_an_encoder_that_is_no_better_changes_nothing(tuned):
    learner = pickle.loads(tuned)
    before = learner.predict(TEXTS)
    assert not learner.tune()
    assert learner.predict(TEXTS) == before


def test_a_diverging_tuning_changes_nothing(tiny_encoder):
    learner = taught(tiny_encoder, tuning__rate=1e9)
    before = pickle.dumps(learner)
    with pytest.raises(EngineError, match="diverged"):
        learner.tune()
    assert pickle.dumps(learner) == before


def test_all_questions_are_tuned_on_with_their_corrections(tiny_encoder):
    """Only the second question needs the tuning, and only its corrections are right."""
    first = [Example(row["text"], answers={"length": "short", "about": []}, id=row["id"]) for row in ROWS]
    learner = taught(tiny_encoder, first, tuning__passes=40)
    learner.learn(Example(row["text"], answers={"about": [row["label"]]}, id=row["id"]) for row in ROWS)
    assert learner.tune()
    predictions = learner.predict(TEXTS)
    assert accuracy(each.answers["about"].label for each in predictions) > 0.9
    assert [each.label for each in predictions] == ["short"] * len(TEXTS)


def test_it_tunes_on_the_buffer_and_relearns_everything(tiny_encoder):
    early = [Example(row["text"], row["label"]) for row in labels(20, ("railway",))]
    learner = taught(tiny_encoder, [*early, *(Example(**row) for row in negated(600))], buffer__size=400)
    assert learner.tune()
    state = checkpoint.unpack(learner.__getstate__())
    assert (state["learned"], learner.classes[0]) == (620, "railway")
    assert 330 < len(state["tuned"]["seen"]) < 400


@pytest.mark.parametrize(
    ("preset", "examples", "message"),
    [
        ("balanced", [Example(**row) for row in ROWS], "takes the preset accurate"),
        ("accurate", [Example(**row) for row in ROWS[:49]], "at least 50 labelled texts in the buffer, which holds 49"),
        ("accurate", [Example("roses", "garden")] * 60, "Too few of the texts differ"),
    ],
)
def test_what_cannot_be_tuned_is_refused(tiny_encoder, preset, examples, message):
    with pytest.raises(EngineError, match=message):
        taught(tiny_encoder, examples, preset).tune()


@pytest.mark.parametrize("change", [{"features": "ngrams"}, {"strategy": "naive"}])
def test_tuning_needs_an_encoder_and_a_buffer(change):
    with pytest.raises(EngineError, match=r"tuning\.enabled=True does not go with"):
        Settings.of("accurate", change)


def test_the_estimator_tunes_at_the_end_of_fit(tiny_encoder):
    model = ReplayClassifier("accurate", tunable(tiny_encoder, tuning__least=300))
    model.fit([row["text"] for row in ROWS], [row["label"] for row in ROWS])
    assert accuracy(model.predict(TEXTS)) > 0.95


STREAM = Stream([Example(**row) for row in negated(400)], [Example(**row) for row in UNSEEN])


def test_an_experiment_tunes_where_a_service_would_and_learns_on(tiny_encoder):
    settings = Settings.of("accurate", tunable(tiny_encoder, tuning__least=300))
    record = run(settings, STREAM, Protocol(every=100, tunings="all"))
    assert record.labels == [100, 200, 300, 400, 400]
    assert max(record.continual_f1[:2]) < 0.65 < 0.95 < min(record.continual_f1[2:])


def test_an_experiment_ends_like_the_library_and_keeps_its_tuning(tiny_encoder, tuned, tmp_path, monkeypatch):
    stream, progress = replace(STREAM, train=STREAM.train[:300]), []
    plan = Plan.of("accurate", {name: [value] for name, value in tunable(tiny_encoder, tuning__least=300).items()})

    def carry_out(folder):
        runner = Runner(stream, Protocol(), tmp_path / folder, tmp_path / "cache")
        return plan.carry_out(runner, progress=lambda _, steps: progress.append(-steps) or progress.append)

    result = carry_out("first")
    assert result["final"]["accuracy"] == accuracy(each.label for each in pickle.loads(tuned).predict(TEXTS))
    assert max(each["final"]["accuracy"] for each in result["baselines"]) < 0.65
    assert sum(progress) == 0
    monkeypatch.delattr(FineTuning, "step")
    assert carry_out("second")["final"]["accuracy"] == result["final"]["accuracy"]
