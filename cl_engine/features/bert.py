"""The forward pass of a BERT encoder's lower layers, on sequences packed end to end.

Packing does away with padding, so a batch costs only its real tokens and a text's result does not depend on its
neighbours. Running it here rather than through `transformers` also saves that library's start-up time and per-call
overhead; the tests compare the two.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F


class Bert:
    def __init__(self, weights: Path, *, layers: int, heads: int, epsilon: float, device: str) -> None:
        self._layers, self._heads, self._epsilon, self._device = layers, heads, epsilon, device
        wanted = ("embeddings.", *(f"encoder.layer.{layer}." for layer in range(layers)))
        digest = hashlib.sha256()
        self._weights: dict[str, Tensor] = {}
        with safe_open(weights, "pt") as file:
            for stored in sorted(file.keys()):
                name = stored.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
                if name.startswith(wanted):
                    tensor = file.get_tensor(stored).float()
                    digest.update(tensor.numpy().data)
                    self._weights[name] = tensor.to(device)
        self.digest = digest.hexdigest()
        for layer in range(layers):
            for part in "weight", "bias":
                name = f"encoder.layer.{layer}.attention.self"
                pieces = [self._weights.pop(f"{name}.{role}.{part}") for role in ("query", "key", "value")]
                self._weights[f"{name}.{part}"] = torch.cat(pieces)

    def states(self, sequences: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """Each layer's output in turn, as (all tokens, width)."""
        lengths = [len(sequence) for sequence in sequences]
        tokens = torch.tensor([token for sequence in sequences for token in sequence], device=self._device)
        positions = torch.cat([torch.arange(length, device=self._device) for length in lengths])
        state = self._normalise(
            "embeddings",
            self._weights["embeddings.word_embeddings.weight"][tokens]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
            + self._weights["embeddings.position_embeddings.weight"][positions],
        )
        for layer in range(self._layers):
            name = f"encoder.layer.{layer}"
            projected = self._linear(f"{name}.attention.self", state)
            attended = torch.cat([self._attend(sequence) for sequence in projected.split(lengths)])
            state = self._add(f"{name}.attention.output", attended, state)
            state = self._add(f"{name}.output", F.gelu(self._linear(f"{name}.intermediate.dense", state)), state)
            yield state

    def _attend(self, projected: Tensor) -> Tensor:
        query, key, value = projected.view(1, len(projected), 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(len(projected), -1)

    def _add(self, name: str, inner: Tensor, residual: Tensor) -> Tensor:
        return self._normalise(name, self._linear(f"{name}.dense", inner).add_(residual))

    def _linear(self, name: str, state: Tensor) -> Tensor:
        return F.linear(state, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _normalise(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self._weights[f"{name}.LayerNorm.weight"], self._weights[f"{name}.LayerNorm.bias"]
        return F.layer_norm(state, weight.shape, weight, bias, self._epsilon)
