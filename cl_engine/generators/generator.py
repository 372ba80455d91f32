"""A trained generator: all that generative replay keeps of the past."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from cl_engine.checkpoint import State
from cl_engine.errors import DivergedError
from cl_engine.features.base import Floats, Ints
from cl_engine.generators.cvae import train_cvae
from cl_engine.generators.gan import train_gan
from cl_engine.generators.layers import Layers
from cl_engine.generators.subspace import Subspace
from cl_engine.generators.wgan import train_wgan
from cl_engine.settings import GeneratorSettings

TRAINERS: dict[str, Callable[[Tensor, Tensor, GeneratorSettings, torch.Generator], Layers]] = {
    "gan": train_gan,
    "wgan-gp": train_wgan,
    "cgan": train_gan,
    "cvae": train_cvae,
}
PROBES = 1000  # Codes generated for each condition to measure their mean and variance.


@dataclass(frozen=True)
class Generator:
    """Makes vectors for conditions, numbered from 0. A marginal generator knows only the condition 0."""

    subspace: Subspace
    layers: Layers
    blur: Tensor  # (components,), the standard deviation of noise that is added to the layers' codes.

    @classmethod
    def train(
        cls, kind: str, vectors: Floats, conditions: Ints, settings: GeneratorSettings, random: np.random.Generator
    ) -> Self:
        """Each generator learns from the one before, so errors add up. Two are measured and corrected here: a shift
        of a condition's mean, and missing variance.
        """
        draws, given = _fork(random), torch.from_numpy(conditions)
        subspace, codes = Subspace.of(torch.from_numpy(vectors), given, settings.components)
        layers = TRAINERS[kind](codes, given, settings, draws)
        with torch.no_grad():
            probes = (layers.generate(each.repeat(PROBES), draws) for each in torch.arange(len(subspace.centres)))
            variances, shifts = map(torch.stack, zip(*(torch.var_mean(made, dim=0) for made in probes), strict=True))
        if not variances.isfinite().all():
            raise DivergedError(f"The generator's weights are no longer finite. Lower generator.rate={settings.rate}.")
        blur = (codes.square() - variances[given]).mean(dim=0).clamp(min=0).sqrt()
        return cls(replace(subspace, centres=subspace.centres - shifts @ subspace.axes), layers, blur)

    @torch.no_grad()
    def sample(self, conditions: Ints, random: np.random.Generator) -> Floats:
        """(conditions, width)"""
        draws, given = _fork(random), torch.from_numpy(conditions)
        codes = self.layers.generate(given, draws)
        codes += self.blur * torch.randn(codes.shape, generator=draws)
        return self.subspace.vectors(codes, given, draws).numpy()

    def state(self) -> State:
        return {
            "subspace": {name: tensor.numpy() for name, tensor in vars(self.subspace).items()},
            "weights": [weight.detach().numpy() for weight in self.layers.weights],
            "biases": [bias.detach().numpy() for bias in self.layers.biases],
            "blur": self.blur.numpy(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Subspace(**{name: torch.tensor(array) for name, array in state["subspace"].items()}),
            Layers([*map(torch.tensor, state["weights"])], [*map(torch.tensor, state["biases"])]),
            torch.tensor(state["blur"]),
        )


def _fork(random: np.random.Generator) -> torch.Generator:
    """A short-lived source for torch, so that the learner's own stays the only random state to store."""
    return torch.Generator().manual_seed(int(random.integers(2**63)))
