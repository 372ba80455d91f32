"""How reports come in."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.desk.inbox import InboxSearch, Report, ReportReceipt, Waiting, count_waiting, receive, search_waiting
from app.labels.schemas import Body
from app.web.bodies import MANY, ONE, by_field, counted, item_places
from app.web.context import Administering, Predicting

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


@router.post("/reports", status_code=202, dependencies=[counted("items")])
def send_reports(body: ReportsBody, context: Predicting) -> Received | AllReceived:
    """Put one report or many into the officers' inbox, all or none. The answer comes after the commit."""
    settings = context.service.settings
    with context.writing() as connection:
        if isinstance(body, Reports):
            receipts = receive(connection, body.items, settings, places=item_places(body.items))
            return AllReceived(items=receipts, waiting=count_waiting(connection))
        [receipt] = receive(connection, [body], settings)
        return Received(**receipt.model_dump(), waiting=count_waiting(connection))


@router.get("/reports")
def find_reports(search: Annotated[InboxSearch, Query()], context: Administering) -> Waiting:
    """Undecided reports, so that one can be found for erasure or a legal hold."""
    with context.reading() as connection:
        return search_waiting(connection, search)
