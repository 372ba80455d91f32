"""The document of GET /tunings."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.labels.revocation import TuningStatus
from app.versions.tunings import Obstacle


class Figures(BaseModel):
    """Of two models that learned the same cases, one with this encoder and its rival with the one that was in use."""

    kept_out: int = Field(description="The training cases that both answered, and that no tuning sees.")
    error: float = Field(description="The mean square of the probability given to wrong answers. It must be lower.")
    f1: float = Field(description="Macro-F1, which must not be lower. With a form, both are means over the questions.")
    rival_error: float
    rival_f1: float


class TuningState(BaseModel):
    id: int
    status: TuningStatus
    reason: str | None = Field(description="Why it failed or was revoked.")
    waits_for: Obstacle | Literal["labels", "tuner"] | None = Field(description="What has to end, or to come, first.")
    in_use: bool = Field(description="Whether the latest version has its encoder.")
    progress: float = Field(description="From 0 to 1.")
    seconds_remaining: float | None = Field(description="Until its trial ends, at the pace so far.")
    step: int
    steps: int | None
    saved_step: int = Field(description="Where it would go on after a crash.")
    device: str | None
    cases: int | None = Field(description="Those that it is tuned on.")
    trial: Figures | None
    requested_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    promoted_at: datetime | None


class Tunings(BaseModel):
    enabled: bool = Field(description="Whether the settings tune, or will once an unfinished rebuild has ended.")
    labels: int = Field(description="Those that are not held out.")
    next_at: int | None = Field(description="The number of labels at which the next tuning starts by itself.")
    items: list[TuningState] = Field(description="The latest 50, newest first.")
