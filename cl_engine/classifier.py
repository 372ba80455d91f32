"""The part of a learner that predicts. Servers load it alone from a checkpoint, without the buffers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Self

from cl_engine import layout
from cl_engine.assembly import make_featurizer, published_encoder
from cl_engine.checkpoint import State
from cl_engine.errors import SettingsError
from cl_engine.examples import LABEL
from cl_engine.features.base import Floats
from cl_engine.head import Head
from cl_engine.kinds import ONE, Kind
from cl_engine.predictions import Prediction, predictions_from
from cl_engine.settings import LOCAL, Settings

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder


class Classifier:
    """A featurizer, and a head for each question."""

    def __init__(self, settings: Settings, encoder: "Encoder | None" = None) -> None:
        """An `encoder` takes the place of the one that the settings name."""
        self.settings, self.encoder, self.featurizer = settings, encoder, make_featurizer(settings, encoder)
        self.heads: dict[str, Head] = {}  # In the order of their first answers.

    @property
    def kinds(self) -> dict[str, Kind]:
        return {key: head.kind for key, head in self.heads.items()}

    @property
    def first(self) -> Head:
        """The first question's head, or before there is any, one that has learned nothing."""
        return next(iter(self.heads.values()), None) or Head(self.settings, ONE)

    def add_head(self, key: str, kind: Kind) -> Head:
        self.heads[key] = Head(self.settings_for(kind), kind, further=bool(self.heads) and key != LABEL)
        return self.heads[key]

    def settings_for(self, kind: Kind) -> Settings:
        """The settings of a head of that kind. With a tuned encoder, the embedding gets another weight."""
        if not (self.encoder and self.encoder.is_tuned):
            return self.settings
        weight = self.settings.linear.embedding * self.settings.tuning.weight * kind.tuned_weight
        return self.settings.changed({"linear.embedding": min(weight, 100)})

    def untrained(self, encoder: "Encoder | None") -> Self:
        """A new classifier with the same settings and questions, and that encoder."""
        other = type(self)(self.settings, encoder)
        for key, kind in self.kinds.items():
            other.add_head(key, kind)
        return other

    def predict(self, texts: Sequence[str], vectors: Floats | None = None) -> list[Prediction]:
        if not (len(texts) and self.heads):
            return [Prediction(None, None, {}) for _ in texts]
        features = self.featurizer(texts, vectors)
        if len(self.heads) == 1 and (head := self.heads.get(LABEL)) and head.kind is ONE:
            return predictions_from(head.classes, head.probabilities(features))
        rows = zip(*(head.answers(features) for head in self.heads.values()), strict=True)
        return [
            Prediction(row[0].label, row[0].confidence, row[0].scores, dict(zip(self.heads, row, strict=True)))
            for row in rows
        ]

    def description(self) -> State:
        """Its state but for the heads."""
        shared = {"settings": self.settings.stored(), "features": self.featurizer.version}
        return layout.described(self.kinds) | shared

    @classmethod
    def from_state(
        cls, state: State, local: Mapping[str, object] | None = None, encoder: "Encoder | None" = None
    ) -> Self:
        """Shares the state's large arrays, which predicting leaves as they are.

        `local` may change the settings that say where things are on this machine. A tuned `encoder` is stored apart.
        """
        settings = settings_in(state, local)
        if encoder is None and settings.has_encoder:
            encoder = published_encoder(settings, state["features"])
        self = cls(settings, encoder)
        if state["features"] != self.featurizer.version:
            raise SettingsError(
                "other_features",
                "The model was learned with the features {learned}, but the encoder or embeddings here give {found}.",
                hint="Use the original files, or relearn with `replaydesk rebuild`.",
                learned=state["features"],
                found=self.featurizer.version,
            )
        for key, kind, part in layout.parts_of(state):
            self.add_head(key, kind).restore(part)
        return self


def settings_in(state: State, local: Mapping[str, object] | None) -> Settings:
    if fixed := set(local or ()) - LOCAL:
        raise SettingsError(
            "fixed_by_checkpoint",
            "A checkpoint fixes {fixed}. Only {free} may change.",
            fixed=", ".join(sorted(fixed)),
            free=", ".join(sorted(LOCAL)),
        )
    return Settings.model_validate(state["settings"]).changed(local or {})
