from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from app.access.roles import Right
from app.errors import Invalid
from app.labels.rules import check_text
from app.labels.schemas import Body, Text
from app.serving.explanation import SameText, SimilarCase
from app.serving.replies import answer
from app.serving.words import Word
from app.web.bodies import MANY, ONE, by_field, counted
from app.web.context import Context, Predicting

router = APIRouter(tags=["predictions"])

MOST_EXPLAINED = 100

Explain = Annotated[bool, Field(description="Add `words`, and for a key that may read labels the cases like it.")]


class OneText(Body):
    text: Text
    explain: Explain = False


class ManyTexts(Body):
    texts: list[Text]
    explain: Explain = False


TextsBody = Annotated[
    Annotated[OneText, ONE] | Annotated[ManyTexts, MANY], by_field("texts", {"text": "Click here and win"})
]


class QuestionReply(BaseModel):
    applies: bool = Field(description="Whether the question is asked if the earlier ones are answered as predicted.")
    scores: dict[str, float] = Field(
        description="Each class's probability. For the kind `many` they need not sum to 1."
    )
    words: list[Word] = Field([], description="Only with `explain`: the words for and against the likeliest class.")


class OneReply(QuestionReply):
    label: str | None
    confidence: float | None
    uncertain: bool


class ManyReply(QuestionReply):
    labels: list[str] = Field(description="The classes that reach their own thresholds, the likeliest first.")


class PredictionReply(BaseModel):
    label: str | None = Field(description="Null until something is learned.")
    confidence: float | None
    scores: dict[str, float]
    uncertain: bool = Field(description="Answers this unsure are right less often than the setting wanted_precision.")
    model_version: int
    answers: dict[str, OneReply | ManyReply] = Field({}, description="Only with a form: for each of its questions.")
    words: list[Word] = Field([], description="Only with `explain`: the words for and against the label.")
    same_text: list[SameText] | None = Field(None, description="Only with `explain`: labels of this very text.")
    similar: list[SimilarCase] | None = Field(
        None, description="Only with `explain`. Null, like `same_text`, without the right or without the database."
    )


class PredictionsReply(BaseModel):
    predictions: list[PredictionReply]


@router.post("/predict", response_model=PredictionReply | PredictionsReply, dependencies=[counted("texts")])
async def predict(body: TextsBody, context: Predicting) -> JSONResponse:
    """Suggest a label for one text or many. Nothing is stored or logged."""
    one = isinstance(body, OneText)
    texts = [body.text] if isinstance(body, OneText) else body.texts
    for index, text in enumerate(texts):
        check_text("text" if one else f"texts.{index}", text, context.service.settings)
    if body.explain:
        answers = await _explained(texts, context)
    else:
        snapshot, predictions = await context.while_connected(context.service.predictor.predict(texts))
        answers = [answer(snapshot, prediction) for prediction in predictions]
    return JSONResponse(answers[0] if one else {"predictions": answers})


async def _explained(texts: list[str], context: Context) -> list[dict[str, Any]]:
    if len(texts) > MOST_EXPLAINED:
        raise Invalid(
            "too_many_explained",
            "There are {count} texts. At most {limit} are explained at once.",
            hint="Send fewer, or leave out explain.",
            count=len(texts),
            limit=MOST_EXPLAINED,
        )
    work = context.service.explainer.explain(texts, with_cases=context.caller.may(Right.LABEL))
    snapshot, explained = await context.while_connected(work)
    replies = []
    for answers, words, others in explained:
        reply, listed = answer(snapshot, answers), {key: [each.model_dump() for each in words[key]] for key in words}
        for key, own in reply.get("answers", {}).items():
            own["words"] = listed[key]
        cases = others.model_dump(mode="json", exclude_unset=True) if others else {"same_text": None, "similar": None}
        replies.append(reply | {"words": listed[snapshot.form.first.key]} | cases)
    return replies
