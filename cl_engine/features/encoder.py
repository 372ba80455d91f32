"""A sentence encoder: a text's embedding is the mean of its tokens' states in some layers."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from tokenizers import Tokenizer

from cl_engine.checkpoint import State
from cl_engine.errors import SettingsError
from cl_engine.features.base import Floats
from cl_engine.features.bert import Bert, fused
from cl_engine.features.disguises import reveal_text
from cl_engine.features.encoder_files import EncoderFiles
from cl_engine.settings import INT8_FEATURES

LAYERS = (4, 7)  # Of twelve. Middle layers classify better than the last, which serve pretraining, and cost less.
WINDOW = 126  # Tokens; with its two markers, the length that the default encoder was trained on.
PACK = 512  # Tokens per forward pass. More gains no speed on a CPU.

Window = list[int]
"""Token ids, between the markers of a sequence's start and end."""


class Encoder:
    """Never changes, and so is safe to share between threads. A long text is read in windows."""

    seen: frozenset[str] = frozenset()  # The ids of the examples that it was tuned on, whose labels it knows by heart.
    is_tuned = False

    def __init__(self, bert: Bert, tokenizer: Tokenizer, layers: Sequence[int], version: str, *, int8: bool) -> None:
        """`layers` count from 1. `version` differs whenever the embeddings would."""
        self.bert, self.tokenizer, self.version = bert, tokenizer, version
        self.widths = (bert.architecture.width,) * len(layers)
        self._first, self._last = tokenizer.encode("").ids
        self.int8 = int8
        self._sums: Callable[[Sequence[Window]], list[Floats]] = partial(_float_sums, bert, layers)
        if int8 and bert.device == "cpu":  # A GPU is quicker without the rounding, which the model hardly notices.
            from cl_engine.features.quantised import QuantisedBert

            self._sums = QuantisedBert(bert, layers).sums

    def __call__(self, texts: Sequence[str]) -> Floats:
        """(texts, sum of widths)"""
        sums = np.zeros((len(texts), sum(self.widths)), np.float32)
        counts = np.zeros((len(texts), 1), np.float32)
        for pack in packs(((row, window) for row, text in enumerate(texts) for window in self.windows(text)), PACK):
            for (row, window), total in zip(pack, self._sums([window for _, window in pack]), strict=True):
                sums[row] += total
                counts[row] += len(window)
        sums /= counts
        return sums

    def state(self) -> State:
        """What must be stored of it, apart from `seen`. A published encoder has its files."""
        return {}

    def windows(self, text: str) -> list[Window]:
        tokens = self.tokenizer.encode(reveal_text(text), add_special_tokens=False).ids
        parts = np.array_split(tokens, max(1, -(-len(tokens) // WINDOW)))
        return [[self._first, *part.tolist(), self._last] for part in parts]


class PublishedEncoder(Encoder):
    """An encoder with the weights that its makers published, not tuned."""

    def __init__(self, source: str, device: str, *, by_depth: bool = True, int8: bool = False) -> None:
        """It reads the layers that lie as deep as LAYERS do in twelve, as the features `encoder3`.

        Models that were stored with `encoder2` read LAYERS themselves. Where the two agree, the version is `encoder2`.
        With `int8` it is `encoder4`.
        """
        if device != "cpu" and not (torch.cuda.is_available() and _number(device) < torch.cuda.device_count()):
            raise SettingsError(
                "no_gpu",
                "device={device}, but torch sees no GPU.",
                hint="Install a CUDA build or set device=cpu.",
                device=device,
            )
        self.files = files = EncoderFiles(source)
        depth = files.architecture.depth
        fixed = [min(layer, depth) for layer in LAYERS]
        layers = [-(-layer * depth // 12) for layer in LAYERS] if by_depth else fixed
        tokenizer, definition = files.tokenizer()
        tokenizer.no_truncation()
        tokenizer.no_padding()
        weights, digest = files.weights(range(max(layers)), with_embeddings=True), hashlib.sha256()
        for tensor in weights.values():
            digest.update(tensor.numpy().data)
        identity = hashlib.sha256(digest.hexdigest().encode() + definition).hexdigest()
        features = INT8_FEATURES if int8 else "encoder2" if layers == fixed else "encoder3"
        bert = Bert(files.architecture, fused(weights), device)
        super().__init__(bert, tokenizer, layers, f"{features}-{identity[:16]}", int8=int8)


@torch.inference_mode()
def _float_sums(bert: Bert, layers: Sequence[int], windows: Sequence[Window]) -> list[Floats]:
    states = list(bert.states(windows))
    kept = torch.cat([states[layer - 1] for layer in layers], dim=1).cpu()
    return [each.sum(dim=0).numpy() for each in kept.split([len(window) for window in windows])]


def _number(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def packs(windows: Iterable[tuple[int, Window]], tokens: int) -> Iterator[list[tuple[int, Window]]]:
    """Windows, each with its text's row, in groups of about so many tokens."""
    pack: list[tuple[int, Window]] = []
    size = 0
    for row, window in windows:
        pack.append((row, window))
        size += len(window)
        if size >= tokens:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack
