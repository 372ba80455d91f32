"""The base of the models that learn by autograd: a body of their choice under an output layer that grows.

Weights are plain tensors and every random draw comes from the learner's generator, so there is no global state and no
training mode, and several threads may predict at once.
"""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.adam import adam

from cl_engine.checkpoint import State
from cl_engine.examples import Targets
from cl_engine.features.base import Features, Floats
from cl_engine.kinds import Kind
from cl_engine.models.base import Model

_PARTS = "weights", "means", "squares"


class Network(Model):
    """Trains with Adam on the cross-entropy. A strategy with a loss of its own uses `forward`, `weights` and `step`."""

    def __init__(self, rate: float, width: int, kind: Kind, random: np.random.Generator) -> None:
        """`width` is that of the body's output."""
        self._rate, self._width, self._kind, self._random = rate, width, kind, random
        self.restore({"steps": 0} | {part: {} for part in _PARTS})

    @abstractmethod
    def _build(self, features: Features) -> None:
        """Make the body's weights with `_grow`, now that the first features show their width."""

    @abstractmethod
    def _body(self, features: Features, training: bool) -> Tensor:
        """(texts, width)"""

    def observe(self, features: Features, targets: Targets) -> None:
        if not self.weights:
            self._build(features)
        added = self._kind.classes_in(targets) - len(self.weights.get("output.bias", ()))
        if added > 0:
            self._grow("output.weight", (added, self._width), self._width)
            self._grow("output.bias", (added,), self._width)

    def forward(self, features: Features, *, training: bool = False) -> Tensor:
        """Logits that carry gradients. `training` turns dropout on."""
        return F.linear(self._body(features, training), self.weights["output.weight"], self.weights["output.bias"])

    def step(self, loss: Tensor) -> None:
        weights = list(self.weights.values())
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, weights)]
        steps = list(torch.full((len(weights),), float(self._steps)))
        means, squares = list(self._means.values()), list(self._squares.values())
        adam(
            weights, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False,
            lr=self._rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0,
        )  # fmt: skip
        self._steps += 1

    def fit(self, features: Features, targets: Targets, iterations: int) -> None:
        for _ in range(iterations):
            self.step(self._kind.loss(self.forward(features, training=True), targets))

    @torch.no_grad()
    def logits(self, features: Features) -> Floats:
        return self.forward(features).numpy()

    def state(self) -> State:
        parts = zip(_PARTS, (self.weights, self._means, self._squares), strict=True)
        arrays = {part: {name: each.detach().numpy() for name, each in tensors.items()} for part, tensors in parts}
        return {"steps": self._steps, **arrays}

    def restore(self, state: State) -> None:
        self._steps: int = state["steps"]
        tensors = ({name: torch.tensor(array) for name, array in state[part].items()} for part in _PARTS)
        self.weights, self._means, self._squares = tensors
        for weight in self.weights.values():
            weight.requires_grad_()

    @property
    def size(self) -> int:
        return sum(weight.numel() for weight in self.weights.values())

    def _grow(self, name: str, shape: tuple[int, ...], fan_in: int) -> None:
        """Make a weight, or add rows to it, drawn as torch's own layers draw theirs."""
        rows = torch.from_numpy(self._random.uniform(-1, 1, shape) / np.sqrt(fan_in)).float()
        for tensors, added in (self.weights, rows), (self._means, 0 * rows), (self._squares, 0 * rows):
            tensors[name] = torch.cat([tensors[name].detach(), added]) if name in tensors else added
        self.weights[name].requires_grad_()

    def _dropout(self, values: Tensor, share: float) -> Tensor:
        if not share:
            return values
        kept = self._random.random(values.shape, np.float32) >= share
        return values * torch.from_numpy(kept * np.float32(1 / (1 - share)))
