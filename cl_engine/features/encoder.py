"""A frozen sentence encoder, from the Hugging Face hub or a folder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HFValidationError
from tokenizers import Tokenizer

from cl_engine.errors import SettingsError
from cl_engine.features.base import Floats
from cl_engine.features.bert import Bert
from cl_engine.features.disguises import reveal_text

FORMAT = 2
LAYERS = (4, 7)  # Middle layers classify better than the last, which is tuned for paraphrase, and cost less.
WINDOW = 126  # Tokens; with its two markers, the length that the default encoder was trained on.
PACK = 512  # Tokens per forward pass. More gains no speed on a CPU.
FILES = "config.json", "tokenizer.json", "model.safetensors"


class Encoder:
    """Turns a text into the means of its tokens' states in LAYERS. A long text is read in windows."""

    def __init__(self, source: str, device: str) -> None:
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise SettingsError(
                "no_gpu",
                "device={device}, but torch sees no GPU.",
                hint="Install a CUDA build or set device=cpu.",
                device=device,
            )
        config_file, tokenizer_file, weights_file = _files(source)
        with _reading(config_file):
            config = json.loads(config_file.read_bytes())
        if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
            raise SettingsError(
                "unsupported_encoder",
                "encoder={encoder} is not a BERT model with GELU, the kind that Replaydesk runs.",
                encoder=source,
            )
        depth = config["num_hidden_layers"]
        self._layers = [min(layer, depth) for layer in LAYERS]
        heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        with _reading(weights_file):
            self._bert = Bert(weights_file, layers=max(self._layers), heads=heads, epsilon=epsilon, device=device)
        with _reading(tokenizer_file):
            self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._first, self._last = self._tokenizer.encode("").ids
        self.widths = (config["hidden_size"],) * len(self._layers)
        identity = hashlib.sha256(self._bert.digest.encode() + tokenizer_file.read_bytes()).hexdigest()
        self.version = f"encoder{FORMAT}-{identity[:16]}"

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> Floats:
        """(texts, sum of widths)"""
        sums = np.zeros((len(texts), sum(self.widths)), np.float32)
        counts = np.zeros((len(texts), 1), np.float32)
        for pack in self._packs(texts):
            lengths = [len(window) for _, window in pack]
            states = list(self._bert.states([window for _, window in pack]))
            kept = torch.cat([states[layer - 1] for layer in self._layers], dim=1).cpu()
            for (row, window), state in zip(pack, kept.split(lengths), strict=True):
                sums[row] += state.sum(dim=0).numpy()
                counts[row] += len(window)
        sums /= counts
        return sums

    def _packs(self, texts: Sequence[str]) -> Iterator[list[tuple[int, list[int]]]]:
        """Windows of token ids, each with its text's row, in groups of about PACK tokens."""
        pack: list[tuple[int, list[int]]] = []
        size = 0
        for row, text in enumerate(texts):
            tokens = self._tokenizer.encode(reveal_text(text), add_special_tokens=False).ids
            for window in np.array_split(tokens, max(1, -(-len(tokens) // WINDOW))):
                pack.append((row, [self._first, *window.tolist(), self._last]))
                size += len(window) + 2
                if size >= PACK:
                    yield pack
                    pack, size = [], 0
        if pack:
            yield pack


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The tokenizer raises plain Exception.
        raise SettingsError(
            "unreadable_encoder",
            "The encoder's file {path} cannot be read ({cause}).",
            hint="Fetch it again.",
            path=str(file),
            cause=str(error),
        ) from error


def _files(source: str) -> list[Path]:
    """`source` is a folder, or a hub name with an optional @revision."""
    if Path(source).is_dir():
        if missing := [name for name in FILES if not Path(source, name).is_file()]:
            raise SettingsError(
                "incomplete_encoder", "The encoder folder {path} lacks {files}.", path=source, files=", ".join(missing)
            )
        return [Path(source, name) for name in FILES]
    name, _, revision = source.partition("@")
    try:
        return [Path(hf_hub_download(name, file, revision=revision or None)) for file in FILES]
    except HFValidationError as error:
        raise SettingsError(
            "no_such_encoder", "The encoder {encoder} is neither a folder nor a name on the hub.", encoder=source
        ) from error
    except Exception as error:  # The hub client passes on its HTTP library's errors, which have no common root.
        raise SettingsError(
            "encoder_not_downloaded",
            "Could not download the encoder {encoder} ({cause}).",
            hint="Use --preset fast, which downloads nothing, or put {files} in a folder and use --set encoder=FOLDER.",
            encoder=name,
            cause=type(error).__name__,
            files=", ".join(FILES),
        ) from error
