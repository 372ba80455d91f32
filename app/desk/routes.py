"""How reports come in."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, Field

from app.desk.inbox import InboxSearch, Report, ReportReceipt, Waiting, count_waiting, receive, search_waiting
from app.files.options import ReadOptions
from app.files.reading import read_reports
from app.labels.schemas import Body, Text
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


@router.post("/reports/file", status_code=202)
def send_report_file(
    context: Predicting,
    file: UploadFile,
    text_column: Annotated[Text | None, Form(description="A name, or a number from 1.")] = None,
    id_column: Annotated[Text | None, Form(description="A name, a number from 1, or none.")] = None,
) -> AllReceived:
    """Put a table's rows, or the lines of a .txt, into the inbox. Sending the same file again adds nothing."""
    data = file.file.read()
    rows = read_reports(data, file.filename or "", ReadOptions(text_column=text_column, id_column=id_column))
    name = hashlib.sha256(data + (text_column or "").encode()).hexdigest()[:12]
    new = [Report(text=row.text, id=row.id or f"{name}-{at}", link=row.link) for at, row in enumerate(rows, 1)]
    with context.writing() as connection:
        receipts = receive(connection, new, context.service.settings)
        return AllReceived(items=receipts, waiting=count_waiting(connection))
