from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from app.erasure.erasing import Erased, erase_case, erase_report
from app.erasure.holds import set_legal_hold
from app.erasure.retention import POLICY, Expired, Expiry, run_retention, saved_cutoff, set_retention
from app.labels.schemas import Body, Text
from app.web.context import Administering

router = APIRouter(tags=["erasure"])


Days = Annotated[int, Field(ge=1, le=36_500)]


class Retention(Body):
    days: Days | None = Field(description="How long cases and reports are kept. Null keeps them all.", examples=[None])


class Options(BaseModel):
    """The query of a route that erases. An unknown parameter is refused: it may have been meant to spare cases."""

    model_config = ConfigDict(extra="forbid")


class CaseOptions(Options):
    same_text: bool = Field(False, description="Also erase all other cases and reports with a copy of this text.")


class RetentionOptions(Options):
    dry_run: bool = Field(False, description="Only count them.")


@router.delete("/labels/{id:path}", status_code=202)
def erase_label(id: Text, options: Annotated[CaseOptions, Query()], context: Administering) -> Erased:
    """Erase a case. It is gone from the model and the files when `erasures_pending` in /metrics is back to 0."""
    return erase_case(context.service.database, context.caller, id, same_text=options.same_text)


@router.delete("/reports/{id:path}", status_code=204)
def erase_undecided_report(id: Text, options: Annotated[Options, Query()], context: Administering) -> None:
    with context.writing() as connection:
        erase_report(connection, context.caller, id)


@router.put("/holds/{id:path}", status_code=204)
def hold(id: Text, context: Administering) -> None:
    """Put a case or a report on legal hold, so that neither a request nor retention erases it."""
    with context.writing() as connection:
        set_legal_hold(connection, context.caller, id, True)


@router.delete("/holds/{id:path}", status_code=204)
def lift_hold(id: Text, context: Administering) -> None:
    with context.writing() as connection:
        set_legal_hold(connection, context.caller, id, False)


@router.get("/retention")
def read_retention(context: Administering) -> Retention:
    with context.reading() as connection:
        return Retention(days=POLICY.read(connection).days)


@router.put("/retention")
def write_retention(body: Retention, context: Administering) -> Retention:
    """Set the retention period. It is applied at the start of each month, from the next one on."""
    with context.writing() as connection:
        set_retention(connection, context.caller, body.days)
    return body


@router.post("/retention/run", status_code=202)
def apply_retention(options: Annotated[RetentionOptions, Query()], context: Administering) -> Expired:
    """Erase now what is past the retention period, or only count it."""
    with context.reading() as connection:
        before = saved_cutoff(connection)
        if options.dry_run:
            return Expiry(connection, before).counts
    return run_retention(context.service.database, context.caller, before)
