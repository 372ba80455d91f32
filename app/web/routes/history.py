"""The pages on which cases are read."""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.access.audit_wording import word_entry
from app.access.roles import Right
from app.desk.dossier import read_dossier
from app.labels.history import list_officers, list_periods
from app.labels.notes import MAX_NOTE_LENGTH
from app.labels.schemas import Text
from app.training.judging import LEAST_CASES
from app.web.context import Reading
from app.web.pages import page_reader, render

router = APIRouter(include_in_schema=False)


@router.get("/history")
def history_page(request: Request, context: Reading) -> Response:
    with context.reading() as connection:
        officers, periods = list_officers(connection), list_periods(connection)
    caller = context.caller
    # Without keys, nobody could tell the second officer from the first.
    may = {"label": caller.may(Right.LABEL), "ask": caller.has_key, "settle": caller.may(Right.ADMINISTER)}
    limits = {"max_note_length": MAX_NOTE_LENGTH, "least_cases": LEAST_CASES}
    return render(request, "history.html", officers=officers, periods=periods, may=may, **limits)


@router.get("/case")
def case_page(request: Request, context: Reading, id: Text, report: bool = False) -> Response:
    """The id is in the query, where no browser or proxy takes its dots and slashes for parts of a path."""
    with context.reading() as connection:
        dossier = read_dossier(connection, context.caller, id, of_report=report)
    return render(request, "case.html", dossier=dossier, word_entry=partial(word_entry, page_reader(request)))
