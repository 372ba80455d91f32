"""Perspective's requests, as far as they matter here."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, FailFast, Field, model_validator
from pydantic.alias_generators import to_camel

from app.labels.schemas import Text

Probability = Annotated[float, Field(ge=0, le=1)]
ScoreType = Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"]

MOST_ENTRIES = 1000


def _not_too_many(entries: object) -> object:
    if isinstance(entries, list | dict) and len(entries) > MOST_ENTRIES:
        raise ValueError(f"it may have at most {MOST_ENTRIES:,} entries")
    return entries


Bounded = BeforeValidator(_not_too_many)  # Pydantic's own limit would validate every entry of a dictionary first.


class Protobuf(BaseModel):
    """A protocol buffer in JSON: a field may be spelled in either case, null means absent, and zero may be left out."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class Comment(Protobuf):
    text: Text
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] = "PLAIN_TEXT"


class CommentRequest(Protobuf):
    comment: Comment
    languages: Annotated[
        list[Text], Bounded, BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = []
    client_token: Text = ""
    do_not_store: bool = False

    def echo(self) -> dict[str, str]:
        return {"clientToken": self.client_token} if self.client_token else {}


class AttributeParameters(Protobuf):
    score_type: ScoreType = "PROBABILITY"
    score_threshold: Probability = 0


class AnalyzeCommentRequest(CommentRequest):
    requested_attributes: Annotated[dict[Text, AttributeParameters], Bounded] = Field(min_length=1)
    drop_unsupported_attributes: bool = False


class Score(Protobuf):
    value: Probability = 0
    type: ScoreType = "PROBABILITY"


class SpanScore(Protobuf):
    score: Score = Score()


class AttributeScores(Protobuf):
    summary_score: Score | None = None
    span_scores: Annotated[list[SpanScore], FailFast(), Bounded] = []

    @model_validator(mode="after")
    def _has_a_score(self) -> Self:
        if not (self.summary_score or self.span_scores):
            raise ValueError("give it a summaryScore or spanScores")
        return self

    @property
    def value(self) -> float:
        """Without a summary, a comment has an attribute as much as its worst part does."""
        return self.summary_score.value if self.summary_score else max(span.score.value for span in self.span_scores)


class ContextEntry(Protobuf):
    text: Text = ""


class CommentContext(Protobuf):
    entries: Annotated[list[ContextEntry], Bounded] = []


class SuggestCommentScoreRequest(CommentRequest):
    attribute_scores: Annotated[dict[Text, AttributeScores], Bounded] = Field(min_length=1)
    context: CommentContext = CommentContext()
