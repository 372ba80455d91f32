"""The pages on which cases are read."""

from fastapi import APIRouter, Request, Response

from app.access.roles import Right
from app.labels.history import list_officers, list_periods
from app.web.context import Reading
from app.web.pages import render

router = APIRouter(include_in_schema=False)


@router.get("/history")
def history_page(request: Request, context: Reading) -> Response:
    with context.reading() as connection:
        officers, periods = list_officers(connection), list_periods(connection)
    may_label, may_settle = context.caller.may(Right.LABEL), context.caller.may(Right.ADMINISTER)
    return render(
        request, "history.html", officers=officers, periods=periods, may_label=may_label, may_settle=may_settle
    )
