from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from app.labels.schemas import MAX_NUMBER
from app.tuning.report import read_tunings
from app.tuning.requests import cancel_tuning, order_tuning
from app.tuning.schemas import Tunings
from app.web.context import Administering, Monitoring

router = APIRouter(tags=["models"])


class RequestedTuning(BaseModel):
    id: int = Field(description="GET /tunings shows how it goes.")


@router.get("/tunings")
def tunings(context: Monitoring) -> Tunings:
    """The progress and the results of tuning the encoder, which the preset accurate does in the background."""
    with context.reading() as connection:
        return read_tunings(connection, context.audience)


@router.post("/tunings", status_code=202)
def tune(context: Administering) -> RequestedTuning:
    """Tune the encoder now. If a tuning is under way, the answer names that one."""
    with context.writing() as connection:
        return RequestedTuning(id=order_tuning(connection, context.caller))


@router.delete("/tunings/{id}", status_code=204)
def cancel(id: Annotated[int, Path(ge=1, le=MAX_NUMBER)], context: Administering) -> None:
    """Cancel a tuning that is not promoted yet. The next starts when the labels have grown, or on request."""
    with context.writing() as connection:
        cancel_tuning(connection, context.caller, id)
