import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from cl_engine import Example, Learner, Settings
from cl_engine.checkpoint import assemble
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Withdrawal
from cl_engine.errors import SettingsError
from cl_engine.training import Training
from tests.cl_engine.conformance import FIRST, PROBES, SECOND, Conformance, ManyConformance, accuracy, taught

pytest_plugins = ["tests.embeddings"]

QUICK = {"mlp.rate": 0.02, "lstm.rate": 0.02, "lstm.hidden": 16, "lstm.length": 20, "buffer.size": 45}
BUFFERS = product(["random", "centre", "similarity", "misclassified"], ["none", "class", "period", "class+period"])


def quick(chosen, embeddings):
    preset, *changes = chosen.split()
    changed = dict(change.split("=") for change in changes)
    return Settings.of(preset, {"embeddings": embeddings, "cumulative.passes": 4, **QUICK, **changed})


class TestThesisPresets(Conformance):
    @pytest.fixture(
        params=[
            *(f"thesis-{each} strategy={way}" for each in ("mlp", "lstm") for way in ("replay", "naive", "cumulative")),
            *(f"thesis-mlp buffer.selection={selection} buffer.balance={balance}" for selection, balance in BUFFERS),
            "thesis-mlp buffer.sampler=farthest",
            "thesis-mlp model=svm strategy=cumulative",
            "thesis-mlp model=linear",
            "fast strategy=cumulative",
            "fast buffer.selection=misclassified buffer.balance=class",
        ]
    )
    def settings(self, request, tiny_embeddings):
        return quick(request.param, tiny_embeddings)


class TestThesisPresetsWithMany(ManyConformance):
    @pytest.fixture(
        params=[
            "thesis-mlp",
            "thesis-lstm",
            "thesis-mlp strategy=naive",
            "thesis-mlp strategy=cumulative cumulative.passes=20",
            "thesis-mlp buffer.selection=similarity buffer.balance=none buffer.sampler=farthest",
            "fast strategy=cumulative",
        ]
    )
    def settings(self, request, tiny_embeddings):
        return quick(request.param, tiny_embeddings)


@pytest.mark.parametrize(("preset", "parameters"), [("thesis-mlp", 15_303), ("thesis-lstm", 68_291)])
def test_the_models_have_the_published_sizes(preset, parameters, nltk_data, tmp_path):
    from cl_engine.features.fasttext import train

    train([example.text for example in FIRST], tmp_path / "wide.bin", str.split, buckets=10, epochs=1)
    learner = taught(Settings.of(preset, {"embeddings": str(tmp_path / "wide.bin")}), FIRST[:10], SECOND[:10])
    assert learner._training.classifier.first.model.size == parameters


@pytest.mark.parametrize("preset", ["thesis-mlp", "thesis-lstm"])
def test_a_service_checkpoint_without_features_continues_exactly(preset, tiny_embeddings):
    settings = Settings.of(preset, {"embeddings": tiny_embeddings, **QUICK, "buffer.balance": "class+period"})
    by_id = {example.id: example for example in FIRST + SECOND}
    steady, restarted = Training(Classifier(settings)), Training(Classifier(settings))
    for start in range(0, 200, 40):
        entries = [
            *(Withdrawal(item.id) for head in steady.heads.values() for item in head.strategy.items[:3]),
            *(FIRST + SECOND)[start : start + 40],
        ]
        for training in steady, restarted:
            list(Driver(training).run(entries))
        data = restarted.to_bytes(with_features=False)
        restarted = Training.from_state(assemble([data]), lookup=lambda _, ids: [by_id[id] for id in ids])
    assert restarted.classifier.predict(PROBES) == steady.classifier.predict(PROBES)


def test_cumulative_forgets_what_was_corrected_even_if_a_class_is_left_empty():
    learner = Learner(Settings.of("fast", {"strategy": "cumulative"}))
    learner.learn([*FIRST, Example("violin chorus", "typo", id="late", period="first")])
    learner.end_period()
    assert learner.predict(["violin chorus"])[0].label == "typo"
    learner.learn([Example("violin chorus", "garden", id="late", period="first")])
    learner.end_period()
    [answer] = learner.predict(["violin chorus"])
    assert (answer.label, list(answer.scores)) == ("garden", ["garden", "kitchen", "typo"])
    assert accuracy(learner, FIRST) == 1


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_the_svm_takes_any_number_of_classes(classes):
    settings = Settings.of("fast", {"features": "vectors", "model": "svm", "strategy": "cumulative"})
    corners = np.eye(3, dtype=np.float32)[:classes]
    learner = taught(settings, [Example("", str(number), vector=corner) for number, corner in enumerate(corners)] * 5)
    assert [answer.label for answer in learner.predict(vectors=corners)] == list(learner.classes)


@pytest.mark.parametrize(
    ("preset", "changes", "remedy"),
    [
        ("fast", {"model": "mlp"}, "Choose features from encoder"),
        ("balanced", {"model": "lstm"}, "Choose features from fasttext"),
        ("thesis-mlp", {"model": "svm"}, "Choose strategy from cumulative"),
        ("fast", {"buffer.selection": "centre"}, "Choose features from"),
        ("fast", {"buffer.sampler": "farthest"}, "Choose features from"),
        ("balanced", {"buffer.selection": "similarity"}, "at most 5000"),
        ("thesis-mlp", {"preprocessing.language": "german"}, "stems, unchanged"),
        ("thesis-mlp", {}, "replaydesk embeddings train"),
    ],
)
def test_impossible_settings_are_refused_with_the_remedy(preset, changes, remedy):
    with pytest.raises(SettingsError, match=remedy):
        Learner(Settings.of(preset, changes))


def test_other_presets_load_none_of_the_thesis_libraries():
    script = "from cl_engine import Learner, Settings; import sys; Learner(Settings.of('fast')); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"gensim", "nltk", "sklearn"} & set(modules)
