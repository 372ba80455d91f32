"""Checking labels: second opinions, their conflicts, and the confirmation of a doubtful label."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.labels.case_file import CaseHistory, case_history
from app.labels.doubts import confirm, take_confirmation_back
from app.labels.opinions import ReviewState
from app.labels.queries import Paging
from app.labels.reviews import WaitingCases, ask_for_opinion, give_opinion, list_waiting, settle
from app.labels.schemas import MAX_NUMBER, Body, Text, Verdict
from app.web.context import Administering, Labelling

router = APIRouter(tags=["opinions"])

Seen = Annotated[
    int | None, Field(ge=0, le=MAX_NUMBER, description="The case's `event` as you saw it. A later one means 409.")
]


class ReviewSearch(Paging):
    officer: Text | None = Field(None, description="Whom a case system asks for. Any other key asks for itself.")


class Reviewed(BaseModel):
    id: str
    review: ReviewState


class Settlement(Verdict):
    event: Seen = None


class Confirming(Body):
    question: Text | None = Field(None, description="With a form: only this answer, instead of all.")
    event: Seen = None
    confirmed: bool = Field(True, description="False takes a confirmation back.")


@router.post("/labels/{id:path}/review", status_code=202)
def ask_for_second_opinion(id: Text, context: Labelling) -> Reviewed:
    """Have another officer judge a decided case, without seeing its label or a suggestion."""
    with context.writing() as connection:
        ask_for_opinion(connection, context.caller, id)
    return Reviewed(id=id, review="waiting")


@router.get("/reviews", response_model_exclude_unset=True)
def list_reviews(search: Annotated[ReviewSearch, Query()], context: Labelling) -> WaitingCases:
    """The cases that wait for a second opinion and are not the officer's own. Urgent ones first, then the oldest."""
    with context.reading() as connection:
        return list_waiting(connection, context.caller.officer(search.officer or None), search)


@router.post("/labels/{id:path}/opinions", status_code=201)
def give_second_opinion(id: Text, body: Verdict, context: Labelling) -> Reviewed:
    """The case's label stays. If the opinion differs from it, that is a conflict."""
    with context.writing() as connection:
        give_opinion(connection, context.caller, id, body, context.service.settings)
        return Reviewed(id=id, review=case_history(connection, id).review)


@router.post("/labels/{id:path}/settle", response_model_exclude_unset=True)
def settle_conflict(id: Text, body: Settlement, context: Administering) -> CaseHistory:
    """Say which label a case in conflict has. GET /labels?review=conflict lists those cases."""
    with context.writing() as connection:
        settle(connection, context.caller, id, body, body.event, context.service.settings)
        return case_history(connection, id)


@router.post("/labels/{id:path}/confirm", status_code=204)
def confirm_label(id: Text, context: Labelling, body: Confirming = Confirming()) -> None:  # noqa: B008
    """Take a label off the list of GET /labels?order=doubtful."""
    with context.writing() as connection:
        if body.confirmed:
            confirm(connection, context.caller, id, body.question, body.event)
        else:
            take_confirmation_back(connection, context.caller, id, body.question)
