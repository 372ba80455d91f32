from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from app.database.connection import read_state
from app.erasure.erasing import Erased, erase_case, erase_report, set_legal_hold
from app.erasure.retention import Expired, run_retention, set_retention
from app.labels.schemas import Body, Text
from app.web.context import Administering

router = APIRouter(tags=["erasure"])


class Retention(Body):
    days: int | None = Field(ge=1, le=36_500, description="How long cases and reports are kept. Null keeps them all.")


@router.delete("/labels/{id:path}", status_code=202)
def erase_label(
    id: Text,
    context: Administering,
    same_text: Annotated[bool, Query(description="Also erase all other cases and reports with this text.")] = False,
) -> Erased:
    """Erase a case. It is gone from the model and the files when `erasures_pending` in /metrics is back to 0."""
    with context.writing() as connection:
        return erase_case(connection, context.caller, id, same_text=same_text)


@router.delete("/reports/{id:path}", status_code=204)
def erase_undecided_report(id: Text, context: Administering) -> None:
    with context.writing() as connection:
        erase_report(connection, context.caller, id)


@router.put("/holds/{id:path}", status_code=204)
def hold(id: Text, context: Administering) -> None:
    """Put a case on legal hold, so that neither a request nor retention erases it."""
    with context.writing() as connection:
        set_legal_hold(connection, context.caller, id, True)


@router.delete("/holds/{id:path}", status_code=204)
def lift_hold(id: Text, context: Administering) -> None:
    with context.writing() as connection:
        set_legal_hold(connection, context.caller, id, False)


@router.get("/retention")
def read_retention(context: Administering) -> Retention:
    with context.reading() as connection:
        return Retention(days=read_state(connection).retention_days)


@router.put("/retention")
def write_retention(body: Retention, context: Administering) -> Retention:
    """Set the retention period. It is applied at the start of each month, from the next one on."""
    with context.writing() as connection:
        set_retention(connection, context.caller, body.days)
    return body


@router.post("/retention/run", status_code=202)
def apply_retention(context: Administering, dry_run: bool = False) -> Expired:
    """Erase now what is past the retention period, or only count it."""
    with context.writing() as connection:
        return run_retention(connection, context.caller, dry_run=dry_run)
