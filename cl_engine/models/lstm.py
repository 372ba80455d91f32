"""One LSTM layer over a text's word vectors. Its defaults are those of Demus (2023, 5.3.1).

The thesis does not say which states it classifies. This takes their mean, which learns far sooner than the last one.
"""

import numpy as np
import torch
from torch import Tensor

from cl_engine.features.base import Features
from cl_engine.kinds import Kind
from cl_engine.models.network import Network
from cl_engine.settings import LstmSettings

_BATCH = 64  # Texts padded at once, which bounds the memory that a large request takes.
_GATES = "input.weight", "state.weight", "input.bias", "state.bias"


class Lstm(Network):
    def __init__(self, settings: LstmSettings, kind: Kind, random: np.random.Generator) -> None:
        super().__init__(settings.rate, settings.hidden, kind, random)
        self._settings = settings

    def _build(self, features: Features) -> None:
        hidden = self._settings.hidden
        for name, columns in zip(_GATES, [(features.tokens.shape[1],), (hidden,), (), ()], strict=True):
            self._grow(name, (4 * hidden, *columns), hidden)

    def _body(self, features: Features, training: bool) -> Tensor:
        words = self._dropout(torch.from_numpy(features.tokens), self._settings.dropout * training)
        # A text without words reads as one zero vector.
        texts = [run if len(run) else run.new_zeros(1, run.shape[1]) for run in words.split(features.lengths.tolist())]
        return torch.cat([self._mean_states(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)])

    def _mean_states(self, texts: list[Tensor]) -> Tensor:
        """Padding comes after a text's last word and so cannot reach its states. On a CPU it beats packing."""
        start = torch.zeros(1, len(texts), self._settings.hidden)
        gates = [self.weights[name] for name in _GATES]
        states, _, _ = torch.lstm(
            torch.nn.utils.rnn.pad_sequence(texts), (start, start), gates,
            has_biases=True, num_layers=1, dropout=0.0, train=torch.is_grad_enabled(), bidirectional=False,
            batch_first=False,
        )  # fmt: skip
        lengths = torch.tensor([len(text) for text in texts])
        shares = (torch.arange(len(states))[:, None] < lengths) / lengths
        return (states * shares[:, :, None]).sum(dim=0)
