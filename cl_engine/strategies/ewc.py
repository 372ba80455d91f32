"""Elastic weight consolidation (Kirkpatrick et al., 2017), the baseline of Lesort et al. (2019).

Each period leaves a quadratic penalty on moving the weights, in proportion to their Fisher information. A sum of such
penalties is again one, up to a constant, so two numbers a weight do for any number of periods.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cl_engine.checkpoint import State
from cl_engine.examples import Item, collate
from cl_engine.models.network import Network
from cl_engine.settings import EwcSettings, PeriodicSettings
from cl_engine.strategies.periodic import Periodic


class Ewc(Periodic):
    def __init__(
        self, model: Network, settings: EwcSettings, training: PeriodicSettings, random: np.random.Generator
    ) -> None:
        super().__init__(training, random)
        self._model, self._settings = model, settings
        self.restore({"fisher": {}, "anchors": {}}, [])

    def _learn(self, new: Sequence[Item]) -> None:
        for batch in self._batches(len(new)):
            features, targets = collate([new[place] for place in batch])
            loss = F.cross_entropy(self._model.forward(features, training=True), torch.from_numpy(targets))
            self._model.step(loss + self._settings.strength / 2 * self._penalty())
        for name, fisher in self._estimate_fisher(new).items():
            anchor = self._model.weights[name].detach().clone()
            if name in self._fisher:
                old = slice(len(self._fisher[name]))
                fisher[old] += self._fisher[name]
                anchor[old].lerp_(self._anchors[name], (self._fisher[name] / fisher[old]).nan_to_num())
            self._fisher[name], self._anchors[name] = fisher, anchor

    def _penalty(self) -> Tensor | float:
        """The outputs of new classes lie beyond their anchor's length, and are free."""
        weights = self._model.weights
        return sum(
            (self._fisher[name] * (weights[name][: len(anchor)] - anchor).square()).sum()
            for name, anchor in self._anchors.items()
        )

    def _estimate_fisher(self, items: Sequence[Item]) -> dict[str, Tensor]:
        """The diagonal: the mean squared gradient of the log-probability of a class drawn from the model's answer."""
        weights = self._model.weights
        sums = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        places = self._random.permutation(len(items))[: self._settings.examples]
        for place in places:
            answer = self._model.forward(items[place].features)[0].log_softmax(dim=0)
            drawn = int(np.argmax(answer.detach().numpy() + self._random.gumbel(size=len(answer))))
            for name, gradient in zip(weights, torch.autograd.grad(answer[drawn], [*weights.values()]), strict=True):
                sums[name].addcmul_(gradient, gradient)
        return {name: total / len(places) for name, total in sums.items()}

    def state(self) -> State:
        return {
            "fisher": {name: tensor.numpy() for name, tensor in self._fisher.items()},
            "anchors": {name: tensor.numpy() for name, tensor in self._anchors.items()},
        }

    def restore(self, state: State, items: Sequence[Item]) -> None:
        super().restore(state, items)
        self._fisher: dict[str, Tensor] = {name: torch.tensor(array) for name, array in state["fisher"].items()}
        self._anchors: dict[str, Tensor] = {name: torch.tensor(array) for name, array in state["anchors"].items()}
