"""The officers' pages and the calls that their scripts make. These are not part of the API, and may change.

Every call is safe to repeat, since a script cannot tell a lost request from a lost answer.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.desk import claims, decisions
from app.desk.screen import Overview, Shown
from app.errors import Unauthorized
from app.labels.history import list_officers, list_periods
from app.labels.schemas import MAX_NUMBER, Body, Text
from app.web.context import Context, Labelling, Public
from app.web.guard import LEAVE
from app.web.pages import render

router = APIRouter(include_in_schema=False)

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
EventNumber = Annotated[int, Field(ge=0, le=MAX_NUMBER)]


class FromTab(Body):
    tab: Annotated[Text, Field(min_length=1, max_length=100)]

    def seat(self, context: Context) -> claims.Seat:
        return claims.Seat(context.caller, self.tab, context.service.settings.claim_seconds)


class NextReport(FromTab):
    order: Literal["oldest", "uncertain", "likely"] = "oldest"
    label: Text = ""  # The class of the order "likely".
    skipped: list[Number] = Field([], max_length=1000)
    again: Number | None = None  # A report to hand out first, if no other seat has it.


class AboutReport(FromTab):
    number: Number
    event: EventNumber


class Decision(AboutReport):
    label: Text


class Correction(Body):
    id: Text
    event: EventNumber
    label: Text


class Heartbeat(FromTab):
    number: Number | None = None
    active: bool = False  # Whether the officer touched the page since the last heartbeat.
    unadvised: bool = False  # Whether the report came before the model had learned anything.


class Leaving(Body):
    seat: Text = ""


class Screen(BaseModel):
    report: Shown | None
    seat: str
    overview: Overview


class HeartbeatReply(BaseModel):
    gone: str | None  # Why the report on the screen can no longer be decided.
    advised: Shown | None  # That report again, once there is a first suggestion for it.
    overview: Overview


class DecisionReceipt(BaseModel):
    event: int


@router.get("/")
def desk_page(request: Request, context: Labelling) -> Response:
    return render(request, "desk.html")


@router.get("/history")
def history_page(request: Request, context: Labelling) -> Response:
    with context.reading() as connection:
        officers, periods = list_officers(connection), list_periods(connection)
    return render(request, "history.html", officers=officers, periods=periods)


@router.post("/desk/next")
def next_report(body: NextReport, context: Labelling) -> Screen:
    service, seat = context.service, body.seat(context)
    preferred = [body.again] if body.again else []
    if body.order == "uncertain":
        preferred += service.ranking.most_uncertain()
    elif body.order == "likely":
        preferred += service.ranking.most_likely(body.label)
    with service.database.autocommitting() as connection:
        report = claims.claim(connection, seat, preferred, body.skipped)
    shown = service.desk.show(seat, report) if report else None
    with context.reading() as connection:
        return Screen(report=shown, seat=seat.name, overview=service.desk.overview(connection))


@router.post("/desk/decide")
def decide(body: Decision, context: Labelling) -> DecisionReceipt:
    seat, rules = body.seat(context), context.service.settings
    with context.writing() as connection:
        return DecisionReceipt(event=decisions.decide(connection, seat, body.number, body.event, body.label, rules))


@router.post("/desk/undo", status_code=204)
def undo(body: AboutReport, context: Labelling) -> None:
    with context.writing() as connection:
        decisions.undo(connection, body.seat(context), body.number, body.event)


@router.post("/desk/correct", status_code=204)
def correct(body: Correction, context: Labelling) -> None:
    with context.writing() as connection:
        decisions.correct(connection, context.caller, body.id, body.event, body.label, context.service.settings)


@router.post(LEAVE, status_code=204)
def leave(body: Leaving, service: Public) -> None:
    """Only the tab that has a report knows its seat's name, so that name is proof enough to give the report back."""
    with service.database.reading() as connection:
        if not claims.has_claim(connection, body.seat):
            raise Unauthorized("no_claim", "This tab has no report to give back.")
    with service.database.autocommitting() as connection:
        claims.release(connection, body.seat)


@router.post("/desk/heartbeat")
def heartbeat(body: Heartbeat, context: Labelling) -> HeartbeatReply:
    """Only an officer at work keeps a claim alive, or a tab left open overnight would keep its report."""
    service, seat = context.service, body.seat(context)
    with context.reading() as connection:
        report = claims.available(connection, seat, body.number) if body.number else None
        gone = decisions.why_gone(connection, body.number) if body.number and not report else None
        overview = service.desk.overview(connection)
    if report and body.active and claims.is_due_for_renewal(seat, report):
        with service.database.autocommitting() as connection:
            claims.keep(connection, seat, report.id)
    advised = (
        service.desk.show(seat, report) if report and body.unadvised and service.serving.snapshot.first.labels else None
    )
    return HeartbeatReply(
        gone=context.audience.lines(gone.messages) if gone else None, advised=advised, overview=overview
    )
