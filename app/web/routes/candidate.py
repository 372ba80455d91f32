from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.labels.schemas import MAX_NUMBER
from app.metrics.candidate_report import Candidate, Differences, DifferencesQuery, list_differences, read_candidate
from app.training.candidates import drop_candidate, promote_candidate
from app.web.context import Administering, Monitoring, QuestionKey, Reading
from app.web.routes.models import Models, models

router = APIRouter(tags=["models"])

Meant = Annotated[
    int | None,
    Query(ge=1, le=MAX_NUMBER, description="The `rebuild` of GET /candidate. Any other candidate gives 409."),
]


class Promoted(Models):
    notes: list[str] = Field(description="The version and settings that it replaces, and what is left to do.")


@router.get("/candidate")
def candidate(context: Monitoring, question: QuestionKey = None) -> Candidate:
    """How far the candidate has come, and how it compares with the active model. POST /rebuild starts one."""
    with context.reading() as connection:
        return read_candidate(connection, context.audience, question)


@router.get("/candidate/differences", response_model_exclude_unset=True)
def differences(query: Annotated[DifferencesQuery, Query()], context: Reading) -> Differences:
    """The held-out cases that the two models answer differently, newest first."""
    with context.reading() as connection:
        return list_differences(connection, query)


@router.post("/candidate/promote")
def promote(context: Administering, rebuild: Meant = None) -> Promoted:
    """Make the candidate the latest version. It is served at once, unless a rollback stands."""
    with context.writing() as connection:
        notes = promote_candidate(connection, context.caller, rebuild).notes
    return Promoted(**dict(models(context)), notes=[context.audience.word(note) for note in notes])


@router.delete("/candidate", status_code=204)
def drop(context: Administering, rebuild: Meant = None) -> None:
    with context.writing() as connection:
        drop_candidate(connection, context.caller, rebuild)
