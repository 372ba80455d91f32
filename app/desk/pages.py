"""The officers' pages and the calls that the desk's script makes. These are not part of the API, and may change."""

from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.database.tables import MAX_NUMBER, now
from app.desk import claims, decisions
from app.desk.screen import Shown, Standing, show
from app.labels.schemas import Body, Receipt, Text
from app.web.context import Context, Labelling
from app.web.pages import render

router = APIRouter(include_in_schema=False)

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]


class FromTab(Body):
    tab: Annotated[Text, Field(min_length=1, max_length=100)]

    def seat(self, context: Context) -> claims.Seat:
        return claims.Seat(context.caller, self.tab, context.service.settings.claim_seconds)


class Wish(FromTab):
    order: Literal["oldest", "uncertain", "likely"] = "oldest"
    label: Text = ""  # The class of the order "likely".
    skipped: list[Number] = Field([], max_length=1000)
    again: Number | None = None  # Comes before the order, if it is free.


class AboutReport(FromTab):
    number: Number


class Decision(AboutReport):
    label: Text


class Pulse(FromTab):
    number: Number | None = None
    active: bool = False  # Whether the officer touched the page since the last pulse.


class Screen(BaseModel):
    report: Shown | None
    standing: Standing


class Status(BaseModel):
    held: bool
    standing: Standing


@router.get("/")
def desk_page(request: Request, context: Labelling) -> Response:
    return render(request, "desk.html")


@router.get("/history")
def history_page(request: Request, context: Labelling) -> Response:
    return render(request, "history.html")


@router.post("/desk/next")
def next_report(wish: Wish, context: Labelling) -> Screen:
    service, seat = context.service, wish.seat(context)
    preferred = [wish.again] if wish.again else []
    if wish.order == "uncertain":
        preferred += service.ranking.most_uncertain()
    elif wish.order == "likely":
        preferred += service.ranking.most_likely(wish.label)
    with context.writing() as connection:
        report = claims.claim(connection, seat, preferred, wish.skipped)
    shown = show(service, seat, report) if report else None
    with context.reading() as connection:
        return Screen(report=shown, standing=Standing.read(connection, service))


@router.post("/desk/decide")
def decide(body: Decision, context: Labelling) -> Receipt:
    with context.writing() as connection:
        return decisions.decide(connection, body.seat(context), body.number, body.label, context.service.settings)


@router.post("/desk/undo", status_code=204)
def undo(body: AboutReport, context: Labelling) -> None:
    with context.writing() as connection:
        decisions.undo(connection, body.seat(context), body.number)


@router.post("/desk/leave", status_code=204)
def leave(body: FromTab, context: Labelling) -> None:
    with context.writing() as connection:
        claims.release(connection, body.seat(context))


@router.post("/desk/pulse")
def pulse(body: Pulse, context: Labelling) -> Status:
    """Only an officer at work keeps a claim alive, or a tab left open overnight would keep its report."""
    seat = body.seat(context)
    with context.reading() as connection:
        report = claims.held(connection, seat, body.number) if body.number else None
        standing = Standing.read(connection, context.service)
    if report and body.active and report.claimed_until < now() + timedelta(seconds=seat.claim_seconds * 0.9):
        with context.writing() as connection:
            if claims.held(connection, seat, report.id):
                claims.extend(connection, seat, report.id)
    return Status(held=report is not None, standing=standing)
