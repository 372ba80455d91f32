"""The officers' pages and the calls that their scripts make. These are not part of the API, and may change.

Every call is safe to repeat, since a script cannot tell a lost request from a lost answer.
"""

from typing import Annotated, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, model_validator

from app.automation.policy import is_on
from app.desk import claims, decisions, second_opinions
from app.desk.piles import INBOX, cases_lacking, cases_to_review
from app.desk.questions import DeskForm, desk_form
from app.desk.refusals import why_gone
from app.desk.screen import Order, Overview, Shown
from app.desk.waves import MOST_COPIES
from app.errors import Unauthorized
from app.labels.answering import no_answer
from app.labels.form import Form
from app.labels.notes import MAX_NOTE_LENGTH
from app.labels.schemas import MAX_NUMBER, Body, SentAnswers, Text
from app.labels.waves import count_copies
from app.web.context import Context, Labelling, Public, Reading
from app.web.guard import LEAVE
from app.web.pages import render

router = APIRouter(include_in_schema=False)

Number = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
EventNumber = Annotated[int, Field(ge=0, le=MAX_NUMBER)]


class FromTab(Body):
    tab: Annotated[Text, Field(min_length=1, max_length=100)]
    question: Number | None = None  # If given, the tab works on the earlier cases that lack its answer.
    reviews: bool = False  # Whether it works on the second opinions instead.

    def seat(self, context: Context) -> claims.Seat:
        pile = cases_to_review(context.caller.officer(None)) if self.reviews else INBOX
        if self.question:
            with context.reading() as connection:
                pile = cases_lacking(Form(connection), self.question)
        return claims.Seat(context.caller, self.tab, context.service.settings.claim_seconds, pile)


class NextReport(FromTab):
    order: Order = "oldest"
    label: Text = ""  # The class of the order "likely".
    skipped: list[Number] = Field([], max_length=1000)
    again: Number | None = None  # A report to hand out first, if no other seat has it.


class AboutReport(FromTab):
    number: Number
    event: EventNumber


class Saying(Body):
    label: Text = ""
    answers: SentAnswers | None = None  # With a form, in place of the label.
    note: Text | None = None

    @property
    def said(self) -> decisions.Said:
        return self.label if self.answers is None else self.answers


class Decision(AboutReport, Saying):
    second_opinion: bool = False
    copies: list[Number] = Field([], max_length=MOST_COPIES)

    @model_validator(mode="after")
    def _answer_something(self) -> Self:
        if self.answers is not None and all(answer is None for answer in self.answers.values()):
            raise no_answer()
        return self


class Correction(Saying):
    id: Text
    event: EventNumber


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
    event: int  # What an undo names. For a second opinion, that opinion's id.
    copies: int = 0  # Fewer than were chosen, if others have gone to another officer.


@router.get("/")
def desk_page(request: Request, context: Labelling) -> Response:
    with context.reading() as connection:
        automates = is_on(connection)
    return render(request, "desk.html", automates=automates, max_note_length=MAX_NOTE_LENGTH)


@router.get("/desk/form")
def read_form(context: Reading) -> DeskForm:
    with context.reading() as connection:
        return desk_form(connection, context.service.settings)


@router.post("/desk/next")
def next_report(body: NextReport, context: Labelling) -> Screen:
    service, seat = context.service, body.seat(context)
    preferred = ([body.again] if body.again else []) + service.desk.preferred(seat, body.order, body.label)
    with service.database.autocommitting() as connection:
        report = claims.claim(connection, seat, preferred, body.skipped)
    shown = service.desk.show(seat, report) if report else None
    return Screen(report=shown, seat=seat.name, overview=service.desk.overview(seat))


@router.post("/desk/decide")
def decide(body: Decision, context: Labelling) -> DecisionReceipt:
    seat, rules, number = body.seat(context), context.service.settings, body.number
    with context.reading() as connection:
        split = context.service.waves.split_for(connection, number) if seat.pile is INBOX else None
    with context.writing() as connection:
        if seat.pile.kind == "reviews":
            return DecisionReceipt(
                event=second_opinions.add_opinion(connection, seat, number, body.said, body.note, rules)
            )
        if seat.pile.kind == "gaps":
            return DecisionReceipt(
                event=decisions.add_answer(connection, seat, number, body.event, body.said, rules, body.note)
            )
        extras = decisions.Extras(body.note, body.second_opinion, body.copies, split)
        event = decisions.decide(connection, seat, number, body.event, body.said, rules, extras)
        return DecisionReceipt(event=event, copies=count_copies(connection, event))


@router.post("/desk/undo", status_code=204)
def undo(body: AboutReport, context: Labelling) -> None:
    seat = body.seat(context)
    with context.writing() as connection:
        if seat.pile is INBOX:
            decisions.undo(connection, seat, body.number, body.event)
        elif seat.pile.kind == "reviews":
            second_opinions.undo_opinion(connection, seat, body.number, body.event)
        else:
            decisions.undo_answer(connection, seat, body.number, body.event, context.service.settings)


@router.post("/desk/correct", status_code=204)
def correct(body: Correction, context: Labelling) -> None:
    with context.writing() as connection:
        rules = context.service.settings
        decisions.correct(connection, context.caller, body.id, body.event, body.said, rules, body.note)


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
        gone = why_gone(connection, seat.pile, body.number) if body.number and not report else None
    overview = service.desk.overview(seat)
    if report and body.active and claims.is_due_for_renewal(seat, report):
        with service.database.autocommitting() as connection:
            claims.keep(connection, seat, report.id)
    advised = (
        service.desk.show(seat, report) if report and body.unadvised and service.desk.can_suggest(seat.pile) else None
    )
    return HeartbeatReply(
        gone=context.audience.lines(gone.messages) if gone else None, advised=advised, overview=overview
    )
