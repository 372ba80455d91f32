"""An encoder whose layers were fine-tuned on labels. It takes the published encoder's place in a learner."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.errors import SettingsError
from cl_engine.features.encoder import Encoder, PublishedEncoder

Halves = NDArray[np.float16]


class TunedEncoder(Encoder):
    """It reads the highest of its tuned layers."""

    is_tuned = True

    def __init__(self, published: PublishedEncoder, weights: Mapping[str, Halves], seen: Collection[str]) -> None:
        self.published, self._weights, self.seen = published, weights, frozenset(seen)
        digest = hashlib.sha256(published.version.encode())
        for name in sorted(weights):
            digest.update(weights[name].data)
        bert = published.bert.with_layers({name: torch.tensor(array).float() for name, array in weights.items()})
        version = f"tuned{2 if published.int8 else 1}-{digest.hexdigest()[:16]}"
        super().__init__(bert, published.tokenizer, [bert.depth], version, int8=published.int8)

    def state(self) -> State:
        return {"published": self.published.version, "weights": dict(self._weights)}

    @classmethod
    def from_state(cls, state: State, published: PublishedEncoder, seen: Collection[str]) -> Self:
        if state["published"] != published.version:
            raise SettingsError(
                "other_encoder",
                "The encoder was tuned from {learned}, but the files here give {found}.",
                hint="Use the original files, or relearn with `replaydesk rebuild`.",
                learned=state["published"],
                found=published.version,
            )
        return cls(published, state["weights"], seen)
