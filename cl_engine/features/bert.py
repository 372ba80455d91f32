"""The forward pass of a BERT encoder, on sequences packed end to end.

Packing does away with padding, so a batch costs only its real tokens and a text's result does not depend on its
neighbours. Running it here rather than through `transformers` also saves that library's start-up time and per-call
overhead; the tests compare the two.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

Weights = Mapping[str, Tensor]
Dropout = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Architecture:
    width: int
    inner_width: int
    depth: int  # Layers.
    heads: int
    epsilon: float = 1e-12
    first_position: int = 0


def fused(weights: Weights) -> dict[str, Tensor]:
    """With each layer's query, key and value as one matrix, as `Bert` takes them."""
    result = dict(weights)
    for query in [name for name in weights if ".self.query." in name]:
        pieces = [result.pop(query.replace("query", role)) for role in ("query", "key", "value")]
        result[query.replace(".query", "")] = torch.cat(pieces)
    return result


class Bert:
    def __init__(self, architecture: Architecture, weights: Weights, device: str) -> None:
        """It runs the layers that it has weights for."""
        self.architecture, self.device = architecture, device
        self.weights = {name: tensor.to(device) for name, tensor in weights.items()}
        names = (f"encoder.layer.{layer}" for layer in count())
        self._layers = list(takewhile(lambda name: f"{name}.attention.self.weight" in weights, names))
        self.depth = len(self._layers)

    def with_layers(self, weights: Weights) -> Self:
        """A copy with other or further layers. It shares the remaining weights."""
        return type(self)(self.architecture, {**self.weights, **weights}, self.device)

    def states(self, sequences: Sequence[Sequence[int]], dropout: Dropout = lambda state: state) -> Iterator[Tensor]:
        """Each layer's output in turn, as (all tokens, width)."""
        lengths = [len(sequence) for sequence in sequences]
        tokens = torch.tensor([token for sequence in sequences for token in sequence], device=self.device)
        positions = torch.cat([torch.arange(length) for length in lengths]).to(self.device)
        embedded = (
            self.weights["embeddings.word_embeddings.weight"][tokens]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
            + self.weights["embeddings.position_embeddings.weight"][positions + self.architecture.first_position]
        )
        state = dropout(self._normalise("embeddings", embedded))
        for name in self._layers:
            projected = self._linear(f"{name}.attention.self", state)
            attended = torch.cat([self._attend(sequence) for sequence in projected.split(lengths)])
            state = self._add(f"{name}.attention.output", attended, state, dropout)
            inner = F.gelu(self._linear(f"{name}.intermediate.dense", state))
            state = self._add(f"{name}.output", inner, state, dropout)
            yield state

    def _attend(self, projected: Tensor) -> Tensor:
        query, key, value = projected.view(1, len(projected), 3, self.architecture.heads, -1).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(len(projected), -1)

    def _add(self, name: str, inner: Tensor, residual: Tensor, dropout: Dropout) -> Tensor:
        return self._normalise(name, dropout(self._linear(f"{name}.dense", inner)) + residual)

    def _linear(self, name: str, state: Tensor) -> Tensor:
        return F.linear(state, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _normalise(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return F.layer_norm(state, weight.shape, weight, bias, self.architecture.epsilon)
