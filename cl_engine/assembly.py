"""From settings to parts. Imports are local so that a preset loads only the libraries that it uses."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from cl_engine.buffers.base import Buffer
from cl_engine.buffers.reservoir import Reservoir
from cl_engine.features.base import Featurizer
from cl_engine.features.text import TextFeaturizer
from cl_engine.models.base import Model
from cl_engine.models.linear import Linear
from cl_engine.settings import Settings
from cl_engine.strategies.base import Strategy
from cl_engine.strategies.naive import Naive
from cl_engine.strategies.replay import Replay

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder


def make_featurizer(settings: Settings) -> Featurizer:
    match settings.features:
        case "ngrams":
            return TextFeaturizer(None, with_ngrams=True)
        case "encoder" | "encoder+ngrams":
            encoder = _encoder(settings.encoder, settings.device)
            return TextFeaturizer(encoder, with_ngrams=settings.features != "encoder")
        case "vectors":
            return Featurizer()


def make_model(settings: Settings, featurizer: Featurizer, random: np.random.Generator) -> Model:
    match settings.model:
        case "linear":
            return Linear(settings.linear, featurizer.widths)


def make_buffer(settings: Settings, model: Model, random: np.random.Generator) -> Buffer:
    return Reservoir(settings.buffer.size, random)


def make_strategy(settings: Settings, model: Model, random: np.random.Generator) -> Strategy:
    match settings.strategy:
        case "replay":
            return Replay(model, make_buffer(settings, model, random), settings.replay)
        case "naive":
            return Naive(model, settings.naive)


@lru_cache(maxsize=2)
def _encoder(source: str, device: str) -> "Encoder":
    """One copy for all the learners and snapshots of a process."""
    from cl_engine.features.encoder import Encoder

    return Encoder(source, device)
