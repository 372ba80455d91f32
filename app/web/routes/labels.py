from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.labels.case_file import CaseHistory, case_history
from app.labels.class_changes import ClassList, merge_classes, rename_class, summarise_classes
from app.labels.dates import NewDate, change_date_of
from app.labels.history import CaseList, Search, search_cases
from app.labels.intake import submit
from app.labels.schemas import Body, Label, Receipt, Text, Time
from app.labels.withdrawal import Withdrawal, Withdrawn, withdraw_labels
from app.versions.progress import pending_labels
from app.web.bodies import MANY, ONE, by_field, counted, item_places
from app.web.context import Administering, Labelling, QuestionKey, Reading

router = APIRouter(tags=["labels"])


class Labels(Body):
    items: list[Label]


LabelsBody = Annotated[
    Annotated[Label, ONE] | Annotated[Labels, MANY],
    by_field("items", {"id": "case-1234", "text": "Click here and win", "label": ""}),
]


class Accepted(Receipt):
    pending: int = Field(description="Labels that wait to be learned.")


class AllAccepted(BaseModel):
    items: list[Receipt]
    pending: int


@router.post("/label", status_code=202, dependencies=[counted("items")])
def label(body: LabelsBody, context: Labelling) -> Accepted | AllAccepted:
    """Queue one label or many, all or none. The answer comes after the commit."""
    caller, settings = context.caller, context.service.settings
    with context.writing() as connection:
        if isinstance(body, Labels):
            receipts = submit(connection, caller, body.items, settings, places=item_places(body.items))
            return AllAccepted(items=receipts, pending=pending_labels(connection))
        [receipt] = submit(connection, caller, [body], settings)
        return Accepted(**receipt.model_dump(), pending=pending_labels(connection))


@router.get("/labels", response_model_exclude_unset=True)
def list_labels(search: Annotated[Search, Query()], context: Reading) -> CaseList:
    """Cases with their current labels, by default in the order in which they last changed."""
    with context.reading() as connection:
        return search_cases(connection, search)


@router.get("/labels/{id:path}", response_model_exclude_unset=True)
def read_label(id: Text, context: Reading, question: QuestionKey = None) -> CaseHistory:
    """A case with every label that it had, its notes and its opinions."""
    with context.reading() as connection:
        return case_history(connection, id, question)


class Redating(Body):
    occurred_at: Time
    period: Text | None = Field(
        None, description="By default a calendar period follows the date, and a named one stays."
    )


@router.patch("/labels/{id:path}", response_model_exclude_unset=True)
def change_date(id: Text, body: Redating, context: Administering) -> CaseHistory:
    """Mend a case's date, which retention runs on. If its period changes, the model is rebuilt."""
    with context.writing() as connection:
        change_date_of(connection, context.caller, id, NewDate(body.occurred_at, body.period), context.service.settings)
        return case_history(connection, id)


@router.post("/withdrawals", response_model_exclude_unset=True)
def withdraw(body: Withdrawal, context: Administering) -> Withdrawn:
    """Withdraw labels by officer, time span or import, and rebuild the model without them."""
    with context.writing() as connection:
        return withdraw_labels(connection, context.caller, body)


class ClassChange(Body):
    name: Text
    question: Text | None = Field(None, description="Here or in the query. The first, unless given.")


class Rename(ClassChange):
    to: Text


class Merge(ClassChange):
    into: Text


@router.get("/classes")
def list_classes(context: Reading, question: QuestionKey = None) -> ClassList:
    with context.reading() as connection:
        return summarise_classes(connection, context.service.settings, question)


@router.post("/classes/rename")
def rename(body: Rename, context: Administering, question: QuestionKey = None) -> ClassList:
    """Give a class another name. The old one stays as an alias."""
    with context.writing() as connection:
        rename_class(
            connection, context.caller, body.name, body.to, context.service.settings, body.question or question
        )
        result = summarise_classes(connection, context.service.settings, body.question or question)
    context.service.serving.refresh()
    return result


@router.post("/classes/merge")
def merge(body: Merge, context: Administering, question: QuestionKey = None) -> ClassList:
    """Move a class's cases into another, and rebuild the model."""
    with context.writing() as connection:
        merge_classes(connection, context.caller, body.name, body.into, body.question or question)
        result = summarise_classes(connection, context.service.settings, body.question or question)
    context.service.serving.refresh()
    return result
