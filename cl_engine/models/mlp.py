"""A perceptron with ReLU and dropout over each example's vector. Its defaults are those of Demus (2023, 5.3.1)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cl_engine.features.base import Features
from cl_engine.kinds import Kind
from cl_engine.models.network import Network
from cl_engine.settings import MlpSettings


class Mlp(Network):
    def __init__(self, settings: MlpSettings, kind: Kind, random: np.random.Generator) -> None:
        super().__init__(settings.rate, settings.hidden, kind, random)
        self._settings = settings

    def _build(self, features: Features) -> None:
        inputs, hidden = features.vectors.shape[1], self._settings.hidden
        for layer in range(self._settings.layers):
            self._grow(f"{layer}.weight", (hidden, inputs), inputs)
            self._grow(f"{layer}.bias", (hidden,), inputs)
            inputs = hidden

    def _body(self, features: Features, training: bool) -> Tensor:
        values = torch.from_numpy(features.vectors)
        for layer in range(self._settings.layers):
            values = F.linear(values, self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]).relu()
            values = self._dropout(values, self._settings.dropout * training)
        return values
