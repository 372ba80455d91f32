"""Marginal replay, conditional replay and EWC."""

import numpy as np
import pytest
import torch

from cl_engine import Example, Learner, Settings
from cl_engine.errors import SettingsError
from tests.cl_engine.conformance import Conformance, taught

QUICK = {"mlp.hidden": 32, "mlp.rate": 0.01, "periodic.passes": 10, "ewc.examples": 50}
QUICK |= {"generator.hidden": 16, "generator.steps": 60, "generator.components": 4, "generator.noise": 4}
GENERATIVE = {
    "gan": {"strategy": "marginal", "marginal.generator": "gan"},
    "wgan-gp": {"strategy": "marginal", "marginal.generator": "wgan-gp"},
    "cgan": {"strategy": "conditional", "conditional.generator": "cgan"},
    "cvae": {"strategy": "conditional", "conditional.generator": "cvae"},
}
METHODS = GENERATIVE | {"ewc": {"strategy": "ewc"}}
CENTRES = np.random.default_rng(0).normal(size=(6, 24))


def quick(method, changes=None):
    return Settings.of("images", QUICK | METHODS[method] | (changes or {}))


def blobs(classes, period, count=100, seed=0, order=slice(None)):
    """A cloud of vectors for each class. `order` permutes the features."""
    noise = np.random.default_rng([seed, *classes]).normal(0, 0.4, (count, 24))
    rows = zip(np.resize(classes, count), noise, strict=True)
    return [Example("", str(each), period=period, vector=(CENTRES[each] + row)[order]) for each, row in rows]


def disjoint(classes):
    return [blobs([each], f"class {each}") for each in range(classes)]


def accuracy(learner, examples):
    answers = learner.predict(vectors=[example.vector for example in examples])
    return np.mean([answer.label == example.label for answer, example in zip(answers, examples, strict=True)])


class TestOnTextEmbeddings(Conformance):
    @pytest.fixture(params=METHODS)
    def settings(self, request, tiny_encoder):
        text = {"features": "encoder", "encoder": str(tiny_encoder), "generator.steps": 15, "ewc.strength": 1}
        return quick(request.param, text | {"mlp.layers": 1, "periodic.passes": 25})


@pytest.mark.parametrize("method", GENERATIVE)
def test_generative_replay_keeps_every_class_of_a_disjoint_stream(method):
    learner = taught(quick(method), *disjoint(4))
    assert min(accuracy(learner, blobs([each], "test", seed=1)) for each in range(4)) >= 0.9


@pytest.mark.parametrize("strategy", ["naive", "ewc"])
def test_without_replay_a_disjoint_stream_loses_its_first_class(strategy):
    learner = taught(quick("ewc", {"strategy": strategy}), *disjoint(4))
    assert accuracy(learner, blobs([3], "test", seed=1)) >= 0.9
    assert accuracy(learner, blobs([0], "test", seed=1)) <= 0.5


def test_with_few_generated_examples_only_conditional_replay_keeps_the_first_class():
    few = {"generator.schedule": "tenth"}
    first = blobs([0], "test", seed=1)
    assert accuracy(taught(quick("cvae", few), *disjoint(6)), first) >= 0.9
    assert accuracy(taught(quick("wgan-gp", few), *disjoint(6)), first) <= 0.5


def test_ewc_protects_the_first_of_several_permutations():
    orders = [np.random.default_rng(seed).permutation(24) for seed in range(5)]
    tasks = [blobs(range(6), f"task {number}", order=order) for number, order in enumerate(orders)]
    first = blobs(range(6), "test", seed=1, order=orders[0])
    brief = quick("ewc", {"periodic.passes": 5})  # A model that is sure of everything has no Fisher information.
    free, held = (accuracy(taught(brief.changed({"ewc.strength": each}), *tasks), first) for each in (0, 1000))
    assert held >= 0.9 and free <= 0.6


def test_ewc_s_one_penalty_pulls_as_the_sum_of_a_penalty_for_each_period(monkeypatch):
    learner = Learner(quick("ewc", {"periodic.passes": 1}))
    learner.learn(blobs([0, 1], "a"))
    ewc, model = learner._training.heads["label"].strategy, learner._training.classifier.first.model
    estimate, periods = ewc._estimate_fisher, []

    def recording(items):
        fisher = estimate(items)
        periods.append({name: (fisher[name].clone(), each.detach().clone()) for name, each in model.weights.items()})
        return fisher

    monkeypatch.setattr(ewc, "_estimate_fisher", recording)
    learner.learn(blobs([1, 2], "b") + blobs([2, 3], "c"))
    learner.end_period()
    terms = (
        (fisher * (model.weights[name][: len(anchor)] - anchor).square()).sum()
        for period in periods
        for name, (fisher, anchor) in period.items()
    )
    weights = list(model.weights.values())
    expected = torch.autograd.grad(sum(terms), weights)
    assert len(periods) == 3 and all(each.any() for each in expected)
    torch.testing.assert_close(torch.autograd.grad(ewc._penalty(), weights), expected, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize("method", ["gan", "cvae", "ewc"])
def test_a_checkpoint_does_not_grow_with_examples_or_periods(method, tmp_path):
    settings, sizes = quick(method, {"generator.steps": 2, "periodic.passes": 1}), []
    for periods in 2, 5:  # By the second, the calibration's window is full.
        taught(settings, *(blobs([0, 1], str(each), count=600) for each in range(periods))).save(tmp_path / "learner")
        sizes.append((tmp_path / "learner").stat().st_size)
    assert sizes[1] - sizes[0] < 200


@pytest.mark.parametrize("method", METHODS)
def test_a_correction_within_its_period_replaces_the_label_even_if_that_empties_a_class(method):
    vector = CENTRES[5]
    wrong = [Example("", "typo", id="case", period="a", vector=vector)]
    right = [Example("", "1", id="case", period="a", vector=vector)]
    learner = taught(quick(method), wrong, blobs([0, 1], "a"), right, blobs([0, 1], "b"))
    assert learner.predict(vectors=[vector])[0].label != "typo"
    assert accuracy(learner, blobs([0, 1], "test", seed=1)) >= 0.9


@pytest.mark.parametrize("method", METHODS)
def test_ending_a_period_twice_changes_nothing_and_torch_s_random_state_is_left_alone(method):
    before = torch.get_rng_state()
    learner = taught(quick(method, {"generator.steps": 2}), blobs([0], "a", count=1), blobs([1, 2], "b"))
    once = learner.predict(vectors=CENTRES)
    learner.end_period()
    assert learner.predict(vectors=CENTRES) == once
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("preset", "changes", "choices"),
    [
        ("fast", {"strategy": "conditional"}, "model from mlp"),
        ("thesis-lstm", {"strategy": "marginal"}, "model from mlp"),
        ("fast", {"strategy": "ewc"}, "model from mlp, lstm"),
        ("fast", {"strategy": "marginal", "model": "mlp"}, "features from .*encoder"),
        ("images", {"marginal.generator": "cvae"}, "'wgan-gp' or 'gan'"),
        ("images", {"generator.schedule": "half"}, "'growing', 'constant' or 'tenth'"),
    ],
)
def test_impossible_settings_are_refused_with_the_choices(preset, changes, choices):
    with pytest.raises(SettingsError, match=choices):
        Settings.of(preset, changes)
