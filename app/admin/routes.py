from fastapi import APIRouter, Request, Response
from pydantic import BaseModel
from sqlalchemy import select

from app.database.tables import cases, events
from app.web.context import Administering
from app.web.pages import render
from cl_engine.settings import PRESETS

router = APIRouter(include_in_schema=False)

MOST_CHOICES = 1000


class Choices(BaseModel):
    officers: list[str]
    holds: list[str]


@router.get("/admin")
def admin_page(request: Request, context: Administering) -> Response:
    for_text = [name for name, settings in PRESETS.items() if settings["features"] != "vectors"]
    return render(request, "admin.html", presets=for_text)


@router.get("/admin/choices")
def choices(context: Administering) -> Choices:
    """What the page offers to choose from, and no public route lists."""
    officers = select(events.c.officer).where(events.c.officer.is_not(None)).distinct().order_by(events.c.officer)
    holds = select(cases.c.public_id).where(cases.c.legal_hold).order_by(cases.c.id)
    with context.reading() as connection:
        return Choices(
            officers=list(connection.scalars(officers.limit(MOST_CHOICES))),
            holds=list(connection.scalars(holds.limit(MOST_CHOICES))),
        )
