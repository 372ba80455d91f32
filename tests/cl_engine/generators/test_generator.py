import numpy as np
import pytest
import torch

from cl_engine.errors import DivergedError
from cl_engine.generators.generator import TRAINERS, Generator
from cl_engine.generators.layers import Layers
from cl_engine.generators.wgan import gradient_penalty
from cl_engine.settings import GeneratorSettings

SMALL = GeneratorSettings(steps=250, hidden=32, noise=4, components=2)
CONDITIONS = np.arange(1000) % 2


def train(kind, vectors, conditions=CONDITIONS, **changes):
    settings = SMALL.model_copy(update=changes)
    return Generator.train(kind, vectors.astype(np.float32), conditions, settings, np.random.default_rng(0))


def sample(generator, condition):
    return generator.sample(np.full(2000, condition), np.random.default_rng(1))


@pytest.mark.parametrize("kind", ["cgan", "wgan-gp", "cvae"])
def test_training_learns_what_means_and_variances_cannot_tell(kind):
    """The conditions have equal means and variances, and lie along opposite diagonals."""
    along = np.random.default_rng(0).normal(size=1000)
    vectors = np.column_stack([along, along * (2 * CONDITIONS - 1)])

    def contrast(generator):
        return np.corrcoef(sample(generator, 1).T)[0, 1] - np.corrcoef(sample(generator, 0).T)[0, 1]

    assert contrast(train(kind, vectors)) > 1.4
    assert abs(contrast(train(kind, vectors, steps=1))) < 0.7


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_samples_keep_each_condition_s_mean_and_each_feature_s_spread_at_any_scale(scale):
    spreads = np.array([3, 2, 1, 0.5, 0])  # Three of the features lie outside the two components.
    vectors = np.random.default_rng(0).normal(size=(1000, 5)) * spreads + 10 * CONDITIONS[:, None] + 50
    generator = train("cvae", vectors * scale, steps=50)
    for condition in 0, 1:
        made = sample(generator, condition) / scale
        assert made.mean(axis=0) == pytest.approx(50 + 10 * condition, abs=0.4)
        assert made.std(axis=0) == pytest.approx(spreads, rel=0.2, abs=0.01)


@pytest.mark.parametrize("kind", TRAINERS)
def test_vectors_without_variance_come_back_as_they_are(kind):
    generator = train(kind, np.array([[1, 2, 3]]), np.array([0]), steps=2, components=100)
    assert np.allclose(sample(generator, 0), [1, 2, 3])


def test_a_rate_that_breaks_the_generator_is_named():
    with pytest.raises(DivergedError, match=r"generator\.rate"):
        train("cvae", np.random.default_rng(0).normal(size=(1000, 2)), steps=5, rate=1e6)


def test_the_gradient_penalty_is_the_squared_distance_of_the_slope_from_one():
    weights = [torch.tensor([[3.0], [4.0]]), torch.ones(1, 1), torch.ones(1, 1)]  # Its slope is 5 where it is positive.
    critic = Layers(weights, [torch.zeros(1, 1), torch.zeros(1), torch.zeros(1)])
    assert gradient_penalty(critic, torch.ones(3, 2), torch.zeros(3, dtype=torch.long)).item() == pytest.approx(16)
