from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response, UploadFile
from pydantic import BaseModel, Field

from app.access.audit import last_time
from app.automation.report import is_in_use
from app.erasure.copies import Targets, other_holders
from app.erasure.erasing import Erasure
from app.erasure.holds import list_holds
from app.erasure.retention import Expired, Expiry, cutoff, run_retention
from app.erasure.scrubbing import COMPLETED
from app.labels.form_schema import FormSpec
from app.labels.history import MOST_CHOICES, list_officers
from app.labels.schemas import Body, Text, Time
from app.metrics.candidate_report import Candidate, read_candidate
from app.tuning.cost import Cost, estimate
from app.tuning.requests import switch_tuning
from app.versions.lineages import Status, active_lineage, live_lineages
from app.web.context import Administering, QuestionKey
from app.web.form_file import read_form_file
from app.web.pages import render
from app.web.routes.erasure import Days
from cl_engine.settings import PRESETS

router = APIRouter(include_in_schema=False)


@router.get("/admin")
def admin_page(request: Request, context: Administering) -> Response:
    for_text = [name for name, settings in PRESETS.items() if settings["features"] != "vectors"]
    with context.reading() as connection:
        automates, has_encoder = is_in_use(connection), active_lineage(connection).settings.has_encoder
    return render(request, "admin.html", presets=for_text, automates=automates, has_encoder=has_encoder)


class Choices(BaseModel):
    officers: list[str]
    holds: Targets
    erasures_completed_at: datetime | None


@router.get("/admin/choices")
def choices(context: Administering) -> Choices:
    """What the page shows, and no public route lists."""
    with context.reading() as connection:
        officers, holds = list_officers(connection), list_holds(connection, MOST_CHOICES)
        return Choices(officers=officers, holds=holds, erasures_completed_at=last_time(connection, COMPLETED))


@router.get("/admin/candidate")
def candidate_if_any(context: Administering, question: QuestionKey = None) -> Candidate | None:
    """The page keeps asking, and a 404 each time would fill the browser's console and a proxy's log."""
    with context.reading() as connection:
        on_trial = Status.CANDIDATE in live_lineages(connection)
        return read_candidate(connection, context.audience, question) if on_trial else None


@router.get("/admin/tuning-cost")
def tuning_cost(context: Administering) -> Cost:
    return estimate(context.service.database, context.service.loader)


class Switch(Body):
    on: bool


@router.post("/admin/tuning", status_code=204)
def switch(body: Switch, context: Administering) -> None:
    with context.writing() as connection:
        switch_tuning(connection, context.caller, on=body.on)


@router.post("/admin/form-file")
def check_form_file(file: UploadFile, context: Administering) -> FormSpec:
    """Stores nothing. The editor has a file checked first, since it would pass over a misspelt field."""
    return read_form_file(file.filename or "upload", file.file.read()).checked(context.service.settings)


@router.get("/admin/copies")
def copies(of: Literal["labels", "reports"], id: Text, context: Administering) -> Targets:
    """The other cases and undecided reports that hold a copy of this one's text."""
    with context.reading() as connection:
        return other_holders(connection, id, of_report=of == "reports")


class Chosen(Body):
    cases: list[Text] = Field(fail_fast=True)
    reports: list[Text] = Field(fail_fast=True)


class Spared(BaseModel):
    held: list[str]
    decided: list[str] = Field(description="Reports that have become cases since they were chosen.")


@router.post("/admin/erasures")
def erase_chosen(chosen: Chosen, context: Administering) -> Spared:
    """Erase exactly what a dialog listed. A hold on one spares only that one."""
    with context.writing() as connection:
        erasure = Erasure(connection, Targets(cases=chosen.cases, reports=chosen.reports))
        erasure.carry_out(context.caller)
    return Spared(held=erasure.held, decided=[row.public_id for row in erasure.decided])


class Counted(Body):
    before: Time
    fingerprint: str = Field(min_length=1)


class Due(Expired):
    counted: Counted


@router.get("/admin/expiry")
def count_expired(days: Annotated[Days, Query()], context: Administering) -> Due:
    before = cutoff(days)
    with context.reading() as connection:
        expiry = Expiry(connection, before)
    return Due(**dict(expiry.counts), counted=Counted(before=before, fingerprint=expiry.fingerprint))


@router.post("/admin/expiry")
def erase_expired(counted: Counted, context: Administering) -> Expired:
    """Erase exactly what was counted, or nothing."""
    return run_retention(context.service.database, context.caller, counted.before, counted.fingerprint)
