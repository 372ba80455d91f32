from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from app.labels.rules import check_text
from app.labels.schemas import Body, Text
from app.serving.snapshot import Snapshot
from app.web.bodies import MANY, ONE, by_field, check_count
from app.web.context import Predicting
from cl_engine import Prediction

router = APIRouter(tags=["predictions"])


class OneText(Body):
    text: Text


class ManyTexts(Body):
    texts: list[Text]


TextsBody = Annotated[Annotated[OneText, ONE] | Annotated[ManyTexts, MANY], by_field("texts")]


class Answer(BaseModel):
    label: str | None = Field(description="Null until something is learned.")
    confidence: float | None
    scores: dict[str, float]
    uncertain: bool = Field(description="Answers this unsure are right less often than the setting wanted_precision.")
    model_version: int


class Answers(BaseModel):
    predictions: list[Answer]


@router.post("/predict", response_model=Answer | Answers)
async def predict(body: TextsBody, context: Predicting) -> JSONResponse:
    """Suggest a label for one text or many. Nothing is stored or logged."""
    service = context.service
    if isinstance(body, OneText):
        check_text("text", body.text, service.settings)
        snapshot, [prediction] = await service.predictor.predict([body.text])
        return JSONResponse(answer(snapshot, prediction))
    check_count("texts", body.texts, service.settings)
    for index, text in enumerate(body.texts):
        check_text(f"texts.{index}", text, service.settings)
    snapshot, predictions = await service.predictor.predict(body.texts)
    return JSONResponse({"predictions": [answer(snapshot, prediction) for prediction in predictions]})


def answer(snapshot: Snapshot, prediction: Prediction) -> dict[str, Any]:
    """An `Answer` as plain data: validating our own output would take longer than the prediction."""
    return {
        "label": prediction.label,
        "confidence": prediction.confidence,
        "scores": prediction.scores,
        "uncertain": prediction.confidence is None or prediction.confidence < snapshot.threshold,
        "model_version": snapshot.version,
    }
