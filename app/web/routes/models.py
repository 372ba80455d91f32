from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from app.errors import Invalid
from app.labels.schemas import MAX_NUMBER, Body, Text
from app.training.candidates import order_candidate
from app.training.remedy import Remedied, dismiss, remedy
from app.training.requests import order_rebuild, request_update, set_paused
from app.versions.learning import read_learning
from app.versions.progress import pending_labels
from app.versions.published import Version, list_versions, read_pointer, resume_serving, roll_back
from app.web.context import Administering, Context, Monitoring
from cl_engine.settings import LOCAL

router = APIRouter(tags=["models"])

AlertId = Annotated[int, Path(ge=1, le=MAX_NUMBER, description="The id of `source_alert` in GET /metrics.")]


class Pending(BaseModel):
    pending: int


class Models(BaseModel):
    model_version: int
    latest_version: int
    rolled_back: bool
    resuming: bool = Field(description="The rollback ends by itself, once withdrawn labels are unlearned.")
    paused: bool
    items: list[Version] = Field(description="The versions that are kept, newest first.")


class Rebuild(Body):
    preset: Text | None = Field(None, description="Another preset starts from its own defaults.")
    settings: dict[Text, Text | float] = Field({}, examples=[{"replay.size": 15}])
    by_date: bool = Field(False, description="Learn in the order of occurred_at instead of the log's.")
    candidate: bool = Field(False, description="Build the model beside the active one, without serving it.")


class Remedy(Body):
    dry_run: bool = Field(False, description="Only say what it would do.")


class Requested(BaseModel):
    rebuild: int = Field(description="The request's number. GET /metrics or GET /candidate shows how it goes.")


@router.post("/update", status_code=202)
def update(context: Administering) -> Pending:
    """Learn from the waiting labels now, however few."""
    with context.writing() as connection:
        request_update(connection, context.caller)
        return Pending(pending=pending_labels(connection))


@router.get("/models")
def models(context: Monitoring) -> Models:
    return _models(context)


@router.post("/models/{version}/rollback")
def rollback(version: Annotated[int, Path(ge=0, le=MAX_NUMBER)], context: Administering) -> Models:
    """Serve an earlier version until POST /models/resume. Learning goes on behind it."""
    _held = context.service.loader.load(version)  # So that a damaged one is refused.
    with context.writing() as connection:
        roll_back(connection, context.caller, version)
    return _models(context)


@router.post("/models/resume")
def end_rollback(context: Administering) -> Models:
    """Serve the latest version again. After a withdrawal, that waits for the end of its rebuild."""
    with context.writing() as connection:
        resume_serving(connection, context.caller)
    return _models(context)


@router.post("/source-alerts/{id}/remedy")
def remedy_alert(id: AlertId, context: Administering, body: Remedy = Remedy()) -> Remedied:  # noqa: B008
    """Roll back to the last good version, withdraw the source's labels since then, rebuild, and resume."""
    with context.writing() as connection:
        done = remedy(connection, context.caller, id, dry_run=body.dry_run)
    context.service.serving.refresh()
    return done


@router.post("/source-alerts/{id}/dismiss", status_code=204)
def dismiss_alert(id: AlertId, context: Administering) -> None:
    """End the alert and keep the labels."""
    with context.writing() as connection:
        dismiss(connection, context.caller, id)


@router.post("/learning/pause")
def pause(context: Administering) -> Models:
    """Stop learning. Labels still queue, and erasures still rebuild the model."""
    with context.writing() as connection:
        set_paused(connection, context.caller, True)
    return _models(context)


@router.post("/learning/resume")
def end_pause(context: Administering) -> Models:
    with context.writing() as connection:
        set_paused(connection, context.caller, False)
    return _models(context)


@router.post("/rebuild", status_code=202)
def rebuild(context: Administering, body: Rebuild = Rebuild()) -> Requested:  # noqa: B008
    """Relearn from the current labels while the old model keeps serving and learning."""
    if paths := sorted(LOCAL & set(body.settings)):
        raise Invalid(
            "server_setting",
            "The setting {name} names something on the server, and can only be changed there.",
            hint="Use `replaydesk rebuild`.",
            name=paths[0],
        )
    order = order_candidate if body.candidate else order_rebuild
    with context.writing() as connection:
        return Requested(rebuild=order(connection, context.caller, body.preset, body.settings, by_date=body.by_date))


def _models(context: Context) -> Models:
    with context.reading() as connection:
        current, status, items = read_pointer(connection), read_learning(connection), list_versions(connection)
    context.service.serving.refresh()
    return Models(
        model_version=current.served,
        latest_version=current.latest_version,
        rolled_back=current.pinned_version is not None,
        resuming=current.resuming,
        paused=status.paused,
        items=items,
    )
