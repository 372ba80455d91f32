"""torch's own layers and optimiser are the oracle."""

import numpy as np
import torch
from torch import nn

from cl_engine.features.base import Features
from cl_engine.kinds import ONE
from cl_engine.models.lstm import Lstm
from cl_engine.models.mlp import Mlp
from cl_engine.settings import LstmSettings, MlpSettings

VECTORS = np.random.default_rng(0).normal(size=(9, 5)).astype(np.float32)
TARGETS = np.arange(9) % 3


def copy(weights, module):
    for weight, parameter in zip(weights, module.parameters(), strict=False):
        parameter.data = weight.detach().clone()
    return module


def test_the_mlp_trains_as_torchs_layers_do_under_adam():
    features, model = Features.of_vectors(VECTORS), Mlp(MlpSettings(hidden=7, dropout=0), ONE, np.random.default_rng(1))
    model.observe(features, TARGETS)
    oracle = copy(model.weights.values(), nn.Sequential(nn.Linear(5, 7), nn.ReLU(), nn.Linear(7, 3)))
    optimiser = torch.optim.Adam(oracle.parameters())
    for _ in range(30):
        optimiser.zero_grad()
        nn.functional.cross_entropy(oracle(torch.tensor(VECTORS)), torch.tensor(TARGETS)).backward()
        optimiser.step()
    model.fit(features, TARGETS, 30)
    np.testing.assert_allclose(model.logits(features), oracle(torch.tensor(VECTORS)).detach(), atol=1e-5)


def test_the_lstm_reads_each_text_as_torchs_layer_does_alone():
    features = Features(np.zeros((3, 0), np.float32), VECTORS, np.array([2, 6, 1]))
    model = Lstm(LstmSettings(hidden=4), ONE, np.random.default_rng(1))
    model.observe(features, TARGETS[:3])
    weights = list(model.weights.values())
    body, output = copy(weights, nn.LSTM(5, 4)), copy(weights[4:], nn.Linear(4, 3))
    expected = [output(body(text)[0].mean(dim=0)).detach() for text in torch.tensor(VECTORS).split([2, 6, 1])]
    np.testing.assert_allclose(model.logits(features), np.stack(expected), atol=1e-5)


def test_a_new_class_leaves_the_others_as_they_were_and_torchs_generator_alone():
    features, model = Features.of_vectors(VECTORS), Mlp(MlpSettings(), ONE, np.random.default_rng(1))
    global_state = torch.get_rng_state()
    model.observe(features, TARGETS)
    model.fit(features, TARGETS, 3)
    before = model.logits(features)
    model.observe(features, TARGETS + 2)
    assert model.logits(features).shape == (9, 5)
    np.testing.assert_allclose(model.logits(features)[:, :3], before, atol=1e-6)
    assert torch.equal(torch.get_rng_state(), global_state)
