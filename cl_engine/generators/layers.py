"""The small network of which every generator, critic and encoder is made, and how they are all optimised."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from cl_engine.settings import GeneratorSettings

BATCH = 128
BETAS = 0.0, 0.99


@dataclass(frozen=True)
class Layers:
    """Two hidden layers that are told each row's condition, a class number. With one condition they are told nothing.

    The first bias has a row for each condition, which equals appending a one-hot vector to the input.
    """

    weights: list[Tensor]
    biases: list[Tensor]

    @classmethod
    def fresh(cls, inputs: int, hidden: int, outputs: int, conditions: int, random: torch.Generator) -> Self:
        sizes = pairwise((inputs, hidden, hidden, outputs))
        weights = [torch.randn(rows, columns, generator=random) / rows**0.5 for rows, columns in sizes]
        first = torch.randn(conditions, hidden, generator=random)  # Conditions differ from the first step on.
        biases = [first - first.mean(dim=0), torch.zeros(hidden), torch.zeros(outputs)]
        return cls([each.requires_grad_() for each in weights], [each.requires_grad_() for each in biases])

    @property
    def parameters(self) -> list[Tensor]:
        return [*self.weights, *self.biases]

    def __call__(self, inputs: Tensor, conditions: Tensor) -> Tensor:
        values = torch.addmm(self.biases[0].index_select(0, conditions), inputs, self.weights[0])
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            values = torch.addmm(bias, F.leaky_relu(values, 0.2), weight)
        return values

    def generate(self, conditions: Tensor, random: torch.Generator) -> Tensor:
        """The output for standard normal inputs."""
        return self(torch.randn(len(conditions), len(self.weights[0]), generator=random), conditions)


class Descent:
    """Adam on some parameters. The rate falls to zero over `steps`, so that adversarial training converges."""

    def __init__(self, parameters: list[Tensor], rate: float, steps: int) -> None:
        self._parameters = parameters
        self._adam = torch.optim.Adam(parameters, betas=BETAS, fused=True)
        self._rates = iter(torch.linspace(rate, 0, steps + 1).tolist())

    def step(self, loss: Tensor) -> None:
        self._adam.param_groups[0]["lr"] = next(self._rates)
        loss.backward(inputs=self._parameters)
        self._adam.step()
        self._adam.zero_grad()


def adversaries(
    codes: Tensor, conditions: Tensor, settings: GeneratorSettings, random: torch.Generator
) -> tuple[Layers, Layers]:
    """An untrained generator of such codes, and its critic."""
    width, count = codes.shape[1], int(conditions.max()) + 1
    generator = Layers.fresh(settings.noise, settings.hidden, width, count, random)
    return generator, Layers.fresh(width, settings.hidden, 1, count, random)


def batches(codes: Tensor, conditions: Tensor, steps: int, random: torch.Generator) -> Iterator[tuple[Tensor, Tensor]]:
    for rows in torch.randint(len(codes), (steps, BATCH), generator=random):
        yield codes.index_select(0, rows), conditions.index_select(0, rows)
