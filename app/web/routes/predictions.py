from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from app.access.roles import Right
from app.errors import Invalid
from app.labels.rules import check_text
from app.labels.schemas import Body, Text
from app.serving.explanation import SameText, SimilarCase
from app.serving.snapshot import Snapshot
from app.serving.words import Word
from app.web.bodies import MANY, ONE, by_field, counted
from app.web.context import Context, Predicting
from cl_engine import Prediction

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


class PredictionReply(BaseModel):
    label: str | None = Field(description="Null until something is learned.")
    confidence: float | None
    scores: dict[str, float]
    uncertain: bool = Field(description="Answers this unsure are right less often than the setting wanted_precision.")
    model_version: int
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
    return [
        answer(snapshot, prediction)
        | {"words": [word.model_dump() for word in words]}
        | (others.model_dump(mode="json") if others else {"same_text": None, "similar": None})
        for prediction, words, others in explained
    ]


def answer(snapshot: Snapshot, prediction: Prediction) -> dict[str, Any]:
    """A `PredictionReply` as plain data: validating our own output would take longer than the prediction."""
    return {
        "label": prediction.label,
        "confidence": prediction.confidence,
        "scores": prediction.scores,
        "uncertain": prediction.confidence is None or prediction.confidence < snapshot.threshold,
        "model_version": snapshot.version,
    }
