"""The part of a learner that predicts. Servers load it alone from a checkpoint, without the buffer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cl_engine.assembly import make_featurizer, make_model
from cl_engine.calibration import Calibration
from cl_engine.checkpoint import State
from cl_engine.errors import SettingsError
from cl_engine.features.base import Features, Floats
from cl_engine.settings import LOCAL, Settings


@dataclass(frozen=True, slots=True)
class Prediction:
    """The likeliest class and every class's probability. Before anything is learned: None, None and no scores."""

    label: str | None
    confidence: float | None
    scores: dict[str, float]


class Classifier:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.random = np.random.default_rng(settings.seed)
        self.featurizer = make_featurizer(settings)
        self.model = make_model(settings, self.featurizer, self.random)
        self.calibration = Calibration()
        self.classes: list[str] = []

    def probabilities(self, features: Features) -> NDArray[np.float64]:
        """(texts, classes)"""
        if not self.classes or not len(features):
            return np.empty((len(features), len(self.classes)))
        return self.calibration.probabilities(self.model.logits(features))

    def predict(self, texts: Sequence[str], vectors: Floats | None = None) -> list[Prediction]:
        if not self.classes:
            return [Prediction(None, None, {}) for _ in texts]
        return predictions(self.classes, self.probabilities(self.featurizer(texts, vectors)))

    def state(self) -> State:
        return {
            "settings": self.settings.model_dump(),
            "features": self.featurizer.version,
            "classes": self.classes,
            "random": self.random.bit_generator.state,
            "model": self.model.state(),
            "calibration": self.calibration.state(),
        }

    @classmethod
    def from_state(cls, state: State, local: Mapping[str, object] | None = None) -> Self:
        """Shares the state's large arrays, which predicting leaves as they are.

        `local` may change the settings that say where things are on this machine.
        """
        if fixed := set(local or ()) - LOCAL:
            raise SettingsError(
                "fixed_by_checkpoint",
                "A checkpoint fixes {fixed}. Only {free} may change.",
                fixed=", ".join(sorted(fixed)),
                free=", ".join(sorted(LOCAL)),
            )
        self = cls(Settings.model_validate(state["settings"]).changed(local or {}))
        if state["features"] != self.featurizer.version:
            raise SettingsError(
                "other_features",
                "The model was learned with the features {learned}, but the encoder or embeddings here give {found}.",
                hint="Use the original files, or relearn with `replaydesk rebuild`.",
                learned=state["features"],
                found=self.featurizer.version,
            )
        self.classes = state["classes"]
        self.model.restore(state["model"])
        self.calibration.restore(state["calibration"])
        self.random.bit_generator.state = state["random"]
        return self


def predictions(classes: Sequence[str], probabilities: NDArray[np.float64]) -> list[Prediction]:
    rows = zip(probabilities.argmax(axis=1).tolist(), probabilities.tolist(), strict=True)
    return [Prediction(classes[best], row[best], dict(zip(classes, row, strict=True))) for best, row in rows]
