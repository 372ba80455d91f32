"""The document of GET /model-card. It names no officer, and holds no reported text and no path."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.automation.report import Automation
from app.metrics.agreement import OfficerAgreement
from app.metrics.figures import Agreement, Interval, PooledClassFigures
from app.model_card.learned import Data
from cl_engine.kinds import KindName


class ServedModel(BaseModel):
    version: int = Field(description="The one being served, or 0 while nothing has been learned.")
    created_at: datetime | None
    preset: str
    features: str
    encoder: str | None = Field(description="Its name on the hub. Null for a local folder, and without an encoder.")
    tuned_on: int | None = Field(description="The cases that the encoder was tuned on. Null if it is as published.")
    model: str
    strategy: str


class ClassCard(BaseModel):
    learned: int
    held_out: int


class HeldOutScores(BaseModel):
    """Of `scored_version`, on the held-out cases that it knows."""

    macro_f1: float | None
    macro_f1_interval: Interval | None
    accuracy: float | None
    accuracy_interval: Interval | None
    classes: dict[str, PooledClassFigures]
    weighted: bool = Field(description="Whether audits count for the automatic reports that they stand for.")
    suggestions: Agreement = Field(description="How often officers decided as the model of the time suggested.")


class Limit(BaseModel):
    code: str
    text: str


class QuestionCard(BaseModel):
    key: str
    kind: KindName
    title: str | None
    retired: bool
    learned: int = Field(description="Cases that answer it. These counts are the served version's.")
    held_out: int
    classes: dict[str, ClassCard]
    scores: HeldOutScores
    agreement: OfficerAgreement = Field(description="Of officers or annotators, as the opinions stand now.")
    limits: list[Limit]


class ModelCard(BaseModel):
    made_at: datetime
    model: ServedModel
    scored_version: int = Field(description="The version that the scores describe, or 0. Not always the served one.")
    data: Data = Field(description="What the served version knows.")
    has_form: bool
    questions: list[QuestionCard]
    automation: Automation | None = Field(description="As GET /automation gives it. Null if it was never chosen.")
    limits: list[Limit] = Field(description="Those that concern all questions.")
