from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import exists, select

from app.database.tables import audit, cases, reports
from app.erasure.copies import Copies, Targets
from app.erasure.erasing import Erasure
from app.erasure.retention import Expired, Expiry, cutoff, run_retention
from app.erasure.scrubbing import COMPLETED
from app.labels.history import MOST_CHOICES, list_officers
from app.labels.schemas import Body, Text, Time
from app.web.context import Administering
from app.web.pages import render
from app.web.routes.erasure import Days
from cl_engine.settings import PRESETS

router = APIRouter(include_in_schema=False)


@router.get("/admin")
def admin_page(request: Request, context: Administering) -> Response:
    for_text = [name for name, settings in PRESETS.items() if settings["features"] != "vectors"]
    return render(request, "admin.html", presets=for_text)


class Choices(BaseModel):
    officers: list[str]
    holds: Targets
    erasures_completed_at: datetime | None


@router.get("/admin/choices")
def choices(context: Administering) -> Choices:
    """What the page shows, and no public route lists."""
    held_cases = select(cases.c.public_id).where(cases.c.legal_hold).order_by(cases.c.id)
    held_reports = select(reports.c.public_id).where(reports.c.legal_hold).order_by(reports.c.id)
    own_case = (cases.c.id == reports.c.case_id) | (cases.c.public_id == reports.c.public_id)
    listed_with_its_case = exists().where(own_case, cases.c.legal_hold)
    completed = select(audit.c.at).where(audit.c.action == COMPLETED).order_by(audit.c.id.desc()).limit(1)
    with context.reading() as connection:
        return Choices(
            officers=list_officers(connection),
            holds=Targets(
                cases=list(connection.scalars(held_cases.limit(MOST_CHOICES))),
                reports=list(connection.scalars(held_reports.where(~listed_with_its_case).limit(MOST_CHOICES))),
            ),
            erasures_completed_at=connection.scalar(completed),
        )


@router.get("/admin/copies")
def copies(of: Literal["labels", "reports"], id: Text, context: Administering) -> Targets:
    """The other cases and undecided reports that hold a copy of this one's text."""
    table = cases if of == "labels" else reports
    with context.reading() as connection:
        text_id = connection.scalar(select(table.c.text_id).where(table.c.public_id == id))
        found = Copies(connection, text_id).holders(connection)
        goes_with_it = connection.scalar(select(reports.c.text_id).where(reports.c.public_id == id)) == text_id
    return Targets(
        cases=[each for each in found.cases if each != id or table is reports],
        reports=[each for each in found.reports if each != id or not goes_with_it],
    )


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
