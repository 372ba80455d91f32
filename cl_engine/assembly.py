"""From settings to parts. Imports are local, so that torch, Numba, gensim and NLTK load only when needed."""

import math
import sys
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cl_engine.buffers import selection
from cl_engine.buffers.adaptive import Adaptive
from cl_engine.buffers.base import Buffer
from cl_engine.buffers.reservoir import Reservoir
from cl_engine.errors import SettingsError
from cl_engine.features.base import Featurizer
from cl_engine.kinds import ONE, Kind
from cl_engine.models.base import Model
from cl_engine.settings import CumulativeSettings, PreprocessingSettings, Settings
from cl_engine.strategies.base import Strategy
from cl_engine.strategies.cumulative import Cumulative
from cl_engine.strategies.naive import Naive
from cl_engine.strategies.replay import Replay

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder, PublishedEncoder


def make_featurizer(settings: Settings, encoder: "Encoder | None" = None) -> Featurizer:
    """An `encoder` takes the place of the one that the settings name."""
    match settings.features:
        case "ngrams" | "encoder" | "encoder+ngrams":
            from cl_engine.features.text import TextFeaturizer

            encoder = (encoder or published_encoder(settings)) if settings.has_encoder else None
            return TextFeaturizer(encoder, with_ngrams=settings.features != "encoder")
        case "fasttext":
            if not settings.embeddings:
                raise SettingsError(
                    "no_embeddings",
                    "fastText features need word vectors.",
                    hint="Make them with `replaydesk embeddings train CORPUS --out FILE`, or take any fastText .bin "
                    "file, and add --set embeddings=FILE.",
                )
            path = Path(settings.embeddings)
            length = settings.lstm.length if settings.model == "lstm" else 0
            return _fasttext(path, path.stat().st_mtime_ns if path.exists() else 0, settings.preprocessing, length)
        case "vectors":
            return Featurizer()


def make_model(settings: Settings, kind: Kind, random: np.random.Generator, *, further: bool = False) -> Model:
    """`further` is as for `Head`."""
    match settings.model:
        case "linear":
            from cl_engine.models.linear_many import LinearMany
            from cl_engine.models.linear_one import LinearOne

            if kind is ONE:
                return LinearOne(settings.linear, settings.half_life, further=further)
            return LinearMany(settings.linear, settings.half_life)
        case "mlp":
            from cl_engine.models.mlp import Mlp

            return Mlp(settings.mlp, kind, random)
        case "lstm":
            from cl_engine.models.lstm import Lstm

            return Lstm(settings.lstm, kind, random)
        case "svm":
            from cl_engine.models.svm import Svm

            return Svm()


def make_buffer(settings: Settings, model: Model, random: np.random.Generator) -> Buffer:
    buffer = settings.buffer
    if buffer.plain:
        return Reservoir(buffer.size, random, settings.half_life)
    selections: dict[str, selection.Selection] = {
        "random": selection.by_lot,
        "centre": selection.close_to_centre,
        "similarity": selection.by_similarity,
        "misclassified": selection.by_misclassification(model),
    }
    return Adaptive(buffer, selections[buffer.selection], random)


def make_strategy(
    settings: Settings, kind: Kind, model: Model, random: np.random.Generator, *, further: bool
) -> Strategy:
    match settings.strategy:
        case "replay":
            # Replayed at full size, a small buffer's few examples would be memorised and outweigh the stream.
            size = min(settings.replay.size, math.ceil(settings.replay.share * settings.buffer.size))
            return Replay(model, make_buffer(settings, model, random), size, settings.replay.iterations)
        case "naive":
            return Naive(model, settings.naive)
        case "marginal":
            from cl_engine.strategies.marginal import Marginal

            return Marginal(model, settings.marginal.generator, settings.generator, settings.periodic, random)
        case "conditional":
            from cl_engine.strategies.conditional import Conditional

            return Conditional(model, settings.conditional.generator, settings.generator, settings.periodic, random)
        case "ewc":
            from cl_engine.models.network import Network
            from cl_engine.strategies.ewc import Ewc

            assert isinstance(model, Network)  # The settings allow no other.
            return Ewc(model, settings.ewc, settings.periodic, random)
        case "cumulative":
            training = CumulativeSettings(passes=1, batch=sys.maxsize) if settings.model == "svm" else None
            blank = partial(make_model, settings, kind, random, further=further)
            return Cumulative(model, kind, blank, training or settings.cumulative, random)


def published_encoder(settings: Settings, features: str = "") -> "PublishedEncoder":
    """`features` is a stored model's feature version. An old one may read other layers than a new model does."""
    encoder = _encoder(settings.encoder, settings.device, by_depth=True, int8=settings.int8)
    if features.startswith("encoder2") and not encoder.version.startswith("encoder2"):
        return _encoder(settings.encoder, settings.device, by_depth=False, int8=False)
    return encoder


@lru_cache(maxsize=2)
def _encoder(source: str, device: str, *, by_depth: bool, int8: bool) -> "PublishedEncoder":
    """One copy for all the learners and snapshots of a process."""
    from cl_engine.features.encoder import PublishedEncoder

    return PublishedEncoder(source, device, by_depth=by_depth, int8=int8)


@lru_cache(maxsize=2)
def _fasttext(path: Path, modified: int, preprocessing: PreprocessingSettings, length: int) -> Featurizer:
    """One copy for a process, until the file changes."""
    from cl_engine.features.fasttext import FastTextFeaturizer, WordVectors
    from cl_engine.features.preprocessing import Preprocessor

    return FastTextFeaturizer(WordVectors(path), Preprocessor(preprocessing), length)
