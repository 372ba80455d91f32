"""Perspective's requests, as far as they matter here."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from app.labels.schemas import Text

Probability = Annotated[float, Field(ge=0, le=1)]
ScoreType = Literal["PROBABILITY", "SCORE_TYPE_UNSPECIFIED"]


class Message(BaseModel):
    """A protocol buffer in JSON: a field may be spelled in either case, and null means absent."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: object) -> object:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


class Comment(Message):
    text: Text
    type: Literal["PLAIN_TEXT", "TEXT_TYPE_UNSPECIFIED"] = "PLAIN_TEXT"


class CommentRequest(Message):
    comment: Comment
    languages: Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    client_token: Text = ""
    do_not_store: bool = False

    def echo(self) -> dict[str, str]:
        return {"clientToken": self.client_token} if self.client_token else {}


class AttributeParameters(Message):
    score_type: ScoreType = "PROBABILITY"
    score_threshold: Probability = 0


class AnalyzeCommentRequest(CommentRequest):
    requested_attributes: dict[Text, AttributeParameters] = Field(min_length=1)
    drop_unsupported_attributes: bool = False


class Score(Message):
    value: Probability
    type: ScoreType = "PROBABILITY"


class AttributeScores(Message):
    summary_score: Score


class ContextEntry(Message):
    text: Text = ""


class CommentContext(Message):
    entries: list[ContextEntry] = []


class SuggestCommentScoreRequest(CommentRequest):
    attribute_scores: dict[Text, AttributeScores] = Field(min_length=1)
    context: CommentContext = CommentContext()
