from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse

from app.labels.form import Form
from app.labels.form_changes import written_out
from app.labels.form_schema import FormSpec
from app.training.requests import apply_form
from app.web.context import Administering, PredictingOrReading

router = APIRouter(tags=["form"])

# /docs sends its example with one click, so it has a blank to fill in.
EXAMPLE: dict[str, Any] = {
    "questions": [
        {"key": "", "kind": "one", "was": "label", "title": "Is it spam?", "classes": ["yes", "no"]},
        {"key": "offers", "kind": "many", "when": {"label": ["yes"]}},
    ]
}


@router.get("/form", response_model=FormSpec)
def read_form(context: PredictingOrReading) -> JSONResponse:
    """The questions that are asked about each text. A service with no form has the one question `label`."""
    with context.reading() as connection:
        return JSONResponse(written_out(Form(connection)))


@router.put("/form", response_model=FormSpec)
def put_form(body: Annotated[FormSpec, Body(examples=[EXAMPLE])], context: Administering) -> JSONResponse:
    """Replace the form. A question that has answers can be retitled, retired or renamed, but not removed."""
    with context.writing() as connection:
        form = apply_form(connection, context.caller, body, context.service.settings)
    context.service.serving.refresh()
    return JSONResponse(written_out(form))
