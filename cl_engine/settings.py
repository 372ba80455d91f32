"""A learner's settings and the presets."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cl_engine.errors import SettingsError

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"

# These say where things are on one machine, not what is learned, so they may change under a checkpoint.
LOCAL = frozenset({"device", "encoder", "embeddings"})

PRESETS: dict[str, dict[str, object]] = {
    "balanced": {"features": "encoder+ngrams"},
    "fast": {"features": "ngrams"},
}


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ReplaySettings(Group):
    size: int = Field(90, ge=0, description="Old examples replayed in each update.")
    iterations: int = Field(2, ge=1, description="Optimiser steps in each update.")


class NaiveSettings(Group):
    iterations: int = Field(2, ge=1, description="Optimiser steps in each update.")


class BufferSettings(Group):
    size: int = Field(50_000, ge=1, description="Most examples kept for replay.")


class LinearSettings(Group):
    ngram_rate: float = Field(0.3, gt=0, description="Learning rate of the n-gram weights.")
    vector_rate: float = Field(0.1, gt=0, description="Learning rate of the embedding's weights.")
    prior: float = Field(0.6, ge=0, le=1, description="How far rare classes are favoured, from 0 to 1.")


class Settings(Group):
    """Make them with `Settings.of`."""

    preset: str = "balanced"
    features: Literal["encoder+ngrams", "ngrams", "encoder", "vectors"] = "encoder+ngrams"
    model: Literal["linear"] = "linear"
    strategy: Literal["replay", "naive"] = "replay"
    update_every: int = Field(10, ge=1, description="Labels that make one update.")
    seed: int = Field(0, ge=0)
    encoder: str = Field(ENCODER, description="A folder, or a hub name with an optional @revision.")
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="Where the encoder runs.")
    replay: ReplaySettings = ReplaySettings()
    naive: NaiveSettings = NaiveSettings()
    buffer: BufferSettings = BufferSettings()
    linear: LinearSettings = LinearSettings()

    @classmethod
    def of(cls, preset: str = "balanced", changes: Mapping[str, object] | None = None) -> Self:
        """A preset with some settings changed.

        >>> Settings.of("fast", {"replay.size": 15}).replay.size
        15
        """
        if preset not in PRESETS:
            raise SettingsError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
        return cls(preset=preset).changed({**PRESETS[preset], **(changes or {})})

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with other values under some dotted names. Values may be strings, as typed on a command line."""
        values, known = self.model_dump(), self.flat()
        for name, value in changes.items():
            if name not in known:
                raise SettingsError(f"There is no setting {name!r}. Choose from {', '.join(known)}.")
            group, _, leaf = name.rpartition(".")
            (values[group] if group else values)[leaf] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}={each['input']}: {each['msg']}." for each in error.errors())
            raise SettingsError(" ".join(problems)) from None

    def flat(self) -> dict[str, Any]:
        """Every setting but the preset's name, under its dotted name."""
        return dict(_flatten(self.model_dump(exclude={"preset"})))

    @model_validator(mode="after")
    def _refuse_impossible_combinations(self) -> Self:
        return self


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{name}.")
        else:
            yield prefix + name, value
