"""A learner's settings and the presets."""

import math
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cl_engine.errors import SettingsError
from cl_engine.refusals import refusal_of, unknown_setting

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"

# These say where things are on one machine, not what is learned, so they may change under a checkpoint.
LOCAL = frozenset({"device", "encoder", "embeddings"})

INT8_FEATURES = "encoder4"  # How the version of a published encoder's embeddings begins with the setting `int8`.

LEAST_TO_TUNE = 50  # Labels, even on request.

_THESIS = {
    "features": "fasttext",
    "replay.size": 15,
    "replay.iterations": 5,
    "buffer.size": 647,
    "buffer.balance": "period",
    "buffer.selection": "centre",
}

PRESETS: dict[str, dict[str, object]] = {
    "balanced": {"features": "encoder+ngrams", "int8": True, "replay.share": 0.02},
    "accurate": {"features": "encoder+ngrams", "int8": True, "replay.share": 0.02, "tuning.enabled": True},
    "fast": {"features": "ngrams", "replay.share": 0.02},
    "thesis-mlp": _THESIS | {"model": "mlp", "cumulative.passes": 30},
    "thesis-lstm": _THESIS | {"model": "lstm"},
    "images": {"features": "vectors", "model": "mlp", "mlp.hidden": 200, "mlp.layers": 2, "mlp.dropout": 0},
}


_DENSE = "encoder+ngrams", "encoder", "fasttext", "vectors"  # The features that give each example a vector.
_MOST_COMPARED = 5000

# Where the first setting has one of these values, the second must have one of those.
_NEEDS: list[tuple[str, tuple[object, ...], str, tuple[str, ...]]] = [
    ("model", ("mlp", "svm"), "features", _DENSE),
    ("model", ("lstm",), "features", ("fasttext",)),
    ("model", ("svm",), "strategy", ("cumulative",)),
    ("strategy", ("marginal", "conditional"), "model", ("mlp",)),
    ("strategy", ("ewc",), "model", ("mlp", "lstm")),
    ("buffer.selection", ("centre", "similarity"), "features", _DENSE),
    ("buffer.sampler", ("farthest",), "features", _DENSE),
    ("tuning.enabled", (True,), "features", ("encoder+ngrams", "encoder")),
    ("tuning.enabled", (True,), "strategy", ("replay",)),
    ("preprocessing.language", ("german",), "preprocessing.forms", ("stems", "unchanged")),
]

# The values of these settings with which a question of the kind `many` can be learned.
_FOR_MANY = {
    "strategy": ("replay", "naive", "cumulative"),
    "model": ("linear", "mlp", "lstm"),
    "buffer.balance": ("none", "period"),
    "buffer.selection": ("random", "centre", "similarity"),
}


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ReplaySettings(Group):
    size: int = Field(90, ge=0, description="Old examples replayed in each update.")
    share: float = Field(1, gt=0, le=1, description="Most of `buffer.size` that one update replays.")
    iterations: int = Field(2, ge=1, description="Optimiser steps in each update.")


class NaiveSettings(Group):
    iterations: int = Field(2, ge=1, description="Optimiser steps in each update.")


class CumulativeSettings(Group):
    passes: int = Field(5, ge=1, description="Shuffled passes over all examples at each period's end.")
    batch: int = Field(32, ge=1, description="Examples in each optimiser step.")


class PeriodicSettings(Group):
    passes: int = Field(3, ge=1, description="Shuffled passes at each period's end, for marginal, conditional and ewc.")
    batch: int = Field(64, ge=1, description="Examples in each optimiser step.")


class MarginalSettings(Group):
    generator: Literal["wgan-gp", "gan"] = Field("wgan-gp", description="The kind of generator.")


class ConditionalSettings(Group):
    generator: Literal["cvae", "cgan"] = Field("cvae", description="The kind of generator.")


class GeneratorSettings(Group):
    schedule: Literal["growing", "constant", "tenth"] = Field(
        "growing", description="Examples generated after t periods of N: tN, N or a tenth of tN."
    )
    steps: int = Field(800, ge=1, le=10_000_000, description="Optimiser steps at each period's end.")
    rate: float = Field(0.005, gt=0, description="Adam's first learning rate, which falls to zero.")
    components: int = Field(32, ge=1, description="Principal components of the vectors that it learns.")
    hidden: int = Field(128, ge=1, le=8192, description="Neurons in each of its two hidden layers.")
    noise: int = Field(16, ge=1, le=8192, description="Width of its random input.")


class EwcSettings(Group):
    strength: float = Field(100, ge=0, description="Weight of the penalty on moving what earlier periods need.")
    examples: int = Field(500, ge=1, description="Examples of each period that estimate the Fisher information.")


class BufferSettings(Group):
    size: int = Field(50_000, ge=1, description="Most examples kept for replay.")
    selection: Literal["random", "centre", "similarity", "misclassified"] = Field(
        "random", description="Which examples a full buffer keeps."
    )
    balance: Literal["none", "class", "period", "class+period"] = Field(
        "none", description="The groups that each get a share of a full buffer."
    )
    sampler: Literal["random", "farthest"] = Field("random", description="Which examples are replayed.")

    @property
    def plain(self) -> bool:
        return (self.selection, self.balance, self.sampler) == ("random", "none", "random")


class LinearSettings(Group):
    rate: float = Field(0.45, gt=0, le=100, description="Learning rate of the regression on n-grams.")
    sparsity: float = Field(0.002, ge=0, le=1, description="How hard its weights are pulled to zero.")
    bayes: float = Field(0.6, ge=0, le=100, description="Weight of naive Bayes on n-grams; the regression has 1.")
    embedding: float = Field(1.2, ge=0, le=100, description="Weight of the discriminant on the embedding.")
    prior: float = Field(
        0.35, ge=0, le=1, description="How much a class's frequency counts. Less favours rare classes."
    )


class TuningSettings(Group):
    enabled: bool = Field(False, description="Whether the encoder is fine-tuned on the buffer.")
    least: int = Field(1000, ge=LEAST_TO_TUNE, description="Labels at which the first tuning starts.")
    growth: float = Field(0.5, ge=0.01, description="The share by which they must grow before the next one.")
    passes: int = Field(3, ge=1, le=1000, description="Shuffled passes over the buffer.")
    rate: float = Field(0.00025, gt=0, description="AdamW's highest learning rate, for an encoder of width 384.")
    weight: float = Field(0.55, ge=0, le=100, description="Factor on `linear.embedding` once the encoder is tuned.")

    def next_at(self, labels: int) -> int:
        """How many labels start a tuning, after one that began with so many."""
        return max(self.least, math.ceil(labels * (1 + self.growth)))


class MlpSettings(Group):
    hidden: int = Field(75, ge=1, le=8192, description="Neurons in each hidden layer.")
    layers: int = Field(1, ge=1, le=16, description="Hidden layers.")
    dropout: float = Field(0.35, ge=0, lt=1, description="Share of hidden neurons left out in training.")
    rate: float = Field(0.001, gt=0, description="Adam's learning rate.")


class LstmSettings(Group):
    hidden: int = Field(64, ge=1, le=4096, description="Width of the state.")
    length: int = Field(250, ge=1, description="Most words read of a text, after preprocessing.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Share of inputs left out in training.")
    rate: float = Field(0.001, gt=0, description="Adam's learning rate.")


class PreprocessingSettings(Group):
    language: Literal["english", "german"] = Field("english", description="Of the stop words and stems.")
    forms: Literal["lemmas", "stems", "unchanged"] = Field("lemmas", description="What words are reduced to.")


class Settings(Group):
    """Make them with `Settings.of`."""

    preset: str = "balanced"
    features: Literal["encoder+ngrams", "ngrams", "encoder", "fasttext", "vectors"] = "encoder+ngrams"
    model: Literal["linear", "mlp", "lstm", "svm"] = "linear"
    strategy: Literal["replay", "naive", "cumulative", "marginal", "conditional", "ewc"] = "replay"
    update_every: int = Field(10, ge=1, description="Labels that make one update.")
    half_life: int = Field(0, ge=0, le=10**9, description="Labels after which a label counts half; 0 for never.")
    seed: int = Field(0, ge=0)
    encoder: str = Field(ENCODER, description="A folder, or a hub name with an optional @revision.")
    embeddings: str = Field("", description="A fastText .bin file, as `replaydesk embeddings train` writes it.")
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="Where the encoder runs.")
    int8: bool = Field(False, description="Whether the encoder multiplies in 8 bits on a CPU.")
    replay: ReplaySettings = ReplaySettings()
    naive: NaiveSettings = NaiveSettings()
    cumulative: CumulativeSettings = CumulativeSettings()
    periodic: PeriodicSettings = PeriodicSettings()
    marginal: MarginalSettings = MarginalSettings()
    conditional: ConditionalSettings = ConditionalSettings()
    generator: GeneratorSettings = GeneratorSettings()
    ewc: EwcSettings = EwcSettings()
    buffer: BufferSettings = BufferSettings()
    linear: LinearSettings = LinearSettings()
    tuning: TuningSettings = TuningSettings()
    mlp: MlpSettings = MlpSettings()
    lstm: LstmSettings = LstmSettings()
    preprocessing: PreprocessingSettings = PreprocessingSettings()

    @classmethod
    def of(cls, preset: str = "balanced", changes: Mapping[str, object] | None = None) -> Self:
        """A preset with some settings changed.

        >>> Settings.of("fast", {"replay.size": 15}).replay.size
        15
        """
        if preset not in PRESETS:
            raise SettingsError(
                "unknown_preset",
                "There is no preset {name!r}. Choose from {choices}.",
                name=preset,
                choices=", ".join(PRESETS),
            )
        return cls(preset=preset).changed(PRESETS[preset]).changed(changes or {})

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with other values under some dotted names. Values may be strings, as typed on a command line."""
        values, known = self.model_dump(), self.flat()
        if "replay.size" in changes:  # A number that was asked for is not capped in silence.
            changes = {"replay.share": 1, **changes}
        for name, value in changes.items():
            if name not in known:
                raise unknown_setting(name, known)
            group, _, leaf = name.rpartition(".")
            (values[group] if group else values)[leaf] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise refusal_of(error) from None

    def flat(self) -> dict[str, Any]:
        """Every setting but the preset's name, under its dotted name."""
        return dict(_flatten(self.model_dump(exclude={"preset"})))

    def stored(self) -> dict[str, Any]:
        """As a checkpoint has them. Later settings are left out while unused, so that they suit the earliest format."""
        unused = {name for name in ("tuning", "int8") if getattr(self, name) == type(self).model_fields[name].default}
        return self.model_dump(exclude=unused)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle from an earlier release lacks the later settings."""
        super().__setstate__(state | {"__dict__": vars(type(self)()) | state["__dict__"]})

    @property
    def has_encoder(self) -> bool:
        return self.features in {"encoder", "encoder+ngrams"}

    @property
    def counts_ngrams(self) -> bool:
        """Whether the model can tell a text that is unlike all that it has learned."""
        return self.model == "linear" and self.features in {"ngrams", "encoder+ngrams"}

    def check_kind(self, key: str, kind: str) -> None:
        """Raises `SettingsError` if a question of that kind cannot be learned with these settings."""
        values = self.flat()
        for name, choices in _FOR_MANY.items() if kind == "many" else ():
            if values[name] not in choices:
                raise SettingsError(
                    "kind_not_learnable",
                    "{name}={value} needs exactly one class for each text, but the question {key!r} takes several. "
                    "Choose {name} from {choices}.",
                    name=name,
                    value=values[name],
                    key=key,
                    choices=", ".join(choices),
                )

    @model_validator(mode="after")
    def _refuse_impossible_combinations(self) -> Self:
        for name, choices, other, needed in _NEEDS:
            chosen, value = attrgetter(name, other)(self)
            if chosen in choices and value not in needed:
                raise SettingsError(
                    "settings_conflict",
                    "{name}={chosen} does not go with {other}={value}. Choose {other} from {choices}.",
                    name=name,
                    chosen=chosen,
                    other=other,
                    value=value,
                    choices=", ".join(needed),
                )
        if self.half_life and not self.buffer.plain:
            raise SettingsError(
                "half_life_needs_plain_buffer",
                "half_life={value} needs buffer.selection=random, buffer.balance=none and "
                "buffer.sampler=random. Set those, or half_life=0.",
                value=str(self.half_life),
            )
        if self.buffer.selection == "similarity" and self.buffer.size > _MOST_COMPARED:
            raise SettingsError(
                "buffer_too_large",
                "buffer.selection=similarity compares all pairs in every update, so buffer.size={value} "
                "is too large. Choose at most {limit}.",
                value=str(self.buffer.size),
                limit=str(_MOST_COMPARED),
            )
        return self


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{name}.")
        else:
            yield prefix + name, value
