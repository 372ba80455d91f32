from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from app.labels.rules import check_text
from app.web.adapters.conventions import DISCOVERY, PERSPECTIVE
from app.web.adapters.perspective.discovery import document
from app.web.adapters.perspective.schemas import AnalyzeCommentRequest, SuggestCommentScoreRequest
from app.web.adapters.perspective.scores import attribute_scores
from app.web.adapters.perspective.suggestions import take_suggestion
from app.web.context import Predicting


class GoogleStatus(BaseModel):
    code: int
    message: str
    status: str


class GoogleError(BaseModel):
    error: GoogleStatus


router = APIRouter(
    tags=["Perspective"],
    responses={status: {"model": GoogleError, "description": "See `error.message`."} for status in ("4XX", 503)},
    strict_content_type=False,  # Many scripts send none. The guard turns other sites' pages away.
)


@router.post(PERSPECTIVE + "comments:analyze")
async def analyze(body: AnalyzeCommentRequest, context: Predicting) -> dict[str, Any]:
    """Score a comment. Nothing is stored or logged, whatever `doNotStore` says."""
    check_text("comment.text", body.comment.text, context.service.settings)
    scores = await context.while_connected(attribute_scores(context.service, body))
    return {"attributeScores": scores, "languages": body.languages or ["und"], **body.echo()}


@router.post(PERSPECTIVE + "comments:suggestscore")
def suggest_score(body: SuggestCommentScoreRequest, context: Predicting) -> dict[str, Any]:
    """Queue a report. With the setting trust_suggestions, a label, if the key may label."""
    take_suggestion(context, body)
    return body.echo()


@router.get(DISCOVERY + "rest")
async def discover(request: Request, _: Predicting, version: Literal["v1alpha1"] = "v1alpha1") -> dict[str, Any]:
    """What Google's client libraries read first."""
    root = request.base_url
    if request.headers.get("x-forwarded-proto") == "https":  # Or clients would go on to send their key in the clear.
        root = root.replace(scheme="https")
    return document(str(root))
