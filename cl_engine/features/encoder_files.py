"""Finding and reading a published encoder's files, in a folder or on the Hugging Face hub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError
from safetensors import safe_open
from tokenizers import Tokenizer
from tokenizers.implementations.bert_wordpiece import BertWordPieceTokenizer
from torch import Tensor

from cl_engine.errors import SettingsError
from cl_engine.features.bert import Architecture

CONFIG, TOKENIZER, WEIGHTS = FILES = "config.json", "tokenizer.json", "model.safetensors"
VOCABULARY, TOKENIZER_CONFIG = "vocab.txt", "tokenizer_config.json"  # An older BERT has these instead of TOKENIZER.

_ROBERTAS = "roberta", "xlm-roberta"  # BERT's layers, with positions that count from after the padding token's id.


class EncoderFiles:
    def __init__(self, source: str) -> None:
        """`source` is a folder, or a hub name with an optional @revision."""
        self._source = source
        with _reading(file := self.path(CONFIG)):
            config = json.loads(file.read_bytes())
            self.architecture = _architecture(config, source)

    def path(self, name: str) -> Path:
        if found := self._find(name):
            return found
        raise SettingsError("incomplete_encoder", "The encoder {path} lacks {files}.", path=self._source, files=name)

    def tokenizer(self) -> tuple[Tokenizer, bytes]:
        """The tokenizer, and the bytes that define it."""
        if (file := self._find(TOKENIZER)) or not (vocabulary := self._find(VOCABULARY)):
            with _reading(file := file or self.path(TOKENIZER)):
                return Tokenizer.from_file(str(file)), file.read_bytes()
        options: dict[str, Any] = {}
        if file := self._find(TOKENIZER_CONFIG):
            with _reading(file):
                options = dict(json.loads(file.read_bytes()))
        casing = {"lowercase": options.get("do_lower_case", True), "strip_accents": options.get("strip_accents")}
        with _reading(vocabulary):
            tokenizer = Tokenizer.from_str(BertWordPieceTokenizer.from_file(str(vocabulary), **casing).to_str())
            return tokenizer, vocabulary.read_bytes() + json.dumps(casing).encode()

    def weights(self, layers: range, *, with_embeddings: bool = False) -> dict[str, Tensor]:
        """Those of these layers, which count from 0, in the order of their names in the file."""
        wanted = ("embeddings.",) * with_embeddings + tuple(f"encoder.layer.{layer}." for layer in layers)
        with _reading(file := self.path(WEIGHTS)), safe_open(file, "pt") as tensors:
            names = {_plain(stored): stored for stored in sorted(tensors.keys())}
            if lacking := [part for part in wanted if not any(name.startswith(part) for name in names)]:
                raise ValueError(f"it has no {lacking[0]}*")
            return {name: tensors.get_tensor(names[name]).float() for name in names if name.startswith(wanted)}

    def _find(self, name: str) -> Path | None:
        if Path(self._source).is_dir():
            return file if (file := Path(self._source, name)).is_file() else None
        model, _, revision = self._source.partition("@")
        try:
            return Path(hf_hub_download(model, name, revision=revision or None))
        except HFValidationError as error:
            raise SettingsError(
                "no_such_encoder",
                "The encoder {encoder} is neither a folder nor a name on the hub.",
                encoder=self._source,
            ) from error
        except Exception as error:  # The hub client passes on its HTTP library's errors, which have no common root.
            if name != CONFIG and _shows_absence(error, model, revision):
                return None
            raise SettingsError(
                "encoder_not_downloaded",
                "Could not download the encoder {encoder} ({cause}).",
                hint="Check its name and the connection, or put {files} in a folder and use --set encoder=FOLDER. "
                "--preset fast downloads nothing.",
                encoder=model,
                cause=f"{name}: {type(error).__name__}",
                files=", ".join(FILES),
            ) from error


def _shows_absence(error: Exception, model: str, revision: str) -> bool:
    """While the hub cannot be reached, a file is absent if the weights, which are fetched last, came without it."""
    if isinstance(error, LocalEntryNotFoundError):
        return isinstance(try_to_load_from_cache(model, WEIGHTS, revision=revision or None), str)
    return isinstance(error, EntryNotFoundError)


def _architecture(config: dict[str, Any], source: str) -> Architecture:
    """The first BERT models' configs lack the keys that have a default here."""
    kind = config.get("model_type", "bert")
    is_plain = config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    if kind not in ("bert", *_ROBERTAS) or not is_plain:
        raise SettingsError(
            "unsupported_encoder",
            "encoder={encoder} is not a BERT model or a RoBERTa model with GELU, the kinds that Replaydesk runs.",
            encoder=source,
        )
    return Architecture(
        width=config["hidden_size"],
        inner_width=config["intermediate_size"],
        depth=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        epsilon=config.get("layer_norm_eps", 1e-12),
        first_position=config.get("pad_token_id", 1) + 1 if kind in _ROBERTAS else 0,
    )


def _plain(name: str) -> str:
    return name.removeprefix("bert.").removeprefix("roberta.").replace(".gamma", ".weight").replace(".beta", ".bias")


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (SettingsError, MemoryError):
        raise
    except Exception as error:  # The tokenizer raises plain Exception.
        raise SettingsError(
            "unreadable_encoder",
            "The encoder's file {path} cannot be read ({cause}).",
            hint="Fetch it again.",
            path=str(file),
            cause=str(error),
        ) from error
