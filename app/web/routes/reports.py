"""How reports come in, and what has become of them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.desk.inbox import Report, ReportReceipt, count_waiting, receive, texts_to_screen
from app.desk.listing import ReportList, ReportSearch, search_reports
from app.desk.outcomes import Outcome, appeal, read_outcome
from app.labels.schemas import Body, Text
from app.web.bodies import MANY, ONE, by_field, counted, item_places
from app.web.context import Auditing, Predicting, PredictingOrReading

router = APIRouter(tags=["reports"])


class Reports(Body):
    items: list[Report]


ReportsBody = Annotated[
    Annotated[Report, ONE] | Annotated[Reports, MANY], by_field("items", {"id": "report-17", "text": ""})
]


class Received(ReportReceipt):
    waiting: int = Field(description="Reports in the inbox.")


class AllReceived(BaseModel):
    items: list[ReportReceipt]
    waiting: int


@router.post("/reports", status_code=202, dependencies=[counted("items")], response_model_exclude_unset=True)
def send_reports(body: ReportsBody, context: Predicting) -> Received | AllReceived:
    """Put one report or many into the officers' inbox, all or none. The answer comes after the commit."""
    settings = context.service.settings
    items, places = (body.items, item_places(body.items)) if isinstance(body, Reports) else ([body], [])
    screening = context.screen(texts_to_screen(items, settings))
    with context.writing() as connection:
        receipts = receive(connection, context.caller, items, settings, screening=screening, places=places)
        if isinstance(body, Reports):
            return AllReceived(items=receipts, waiting=count_waiting(connection))
        return Received(**receipts[0].model_dump(exclude_unset=True), waiting=count_waiting(connection))


@router.get("/reports", response_model_exclude_unset=True)
def find_reports(search: Annotated[ReportSearch, Query()], context: Auditing) -> ReportList:
    """Reports that wait or were decided automatically, so that one can be found for erasure or a legal hold."""
    with context.reading() as connection:
        return search_reports(connection, search)


@router.get("/reports/{id:path}", response_model_exclude_unset=True)
def read_report(id: Text, context: PredictingOrReading) -> Outcome:
    """A report's state and outcome. A client's key sees only the reports that it has sent."""
    with context.reading() as connection:
        return read_outcome(connection, context.caller, id)


@router.post("/reports/{id:path}/review", status_code=202, response_model_exclude_unset=True)
def appeal_report(id: Text, context: Predicting) -> Outcome:
    """Appeal against an automatic decision. The report goes into the inbox, for a person to decide."""
    with context.writing() as connection:
        return appeal(connection, context.caller, id)
