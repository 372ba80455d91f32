from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.service import Service
from app.web.adapters.conventions import LABEL_STUDIO
from app.web.adapters.label_studio.project import Project, read_project
from app.web.adapters.label_studio.suggestions import suggest
from app.web.adapters.label_studio.webhook import Delivery, receive
from app.web.bodies import counted
from app.web.context import Labelling, Predicting

router = APIRouter(prefix=LABEL_STUDIO.rstrip("/"), tags=["Label Studio"])


class Setup(BaseModel):
    """It also holds Label Studio's `access_token`, which is dropped unread."""

    configuration: str = Field(alias="schema")


class Tasks(BaseModel):
    tasks: list[dict[str, Any]]
    label_config: str


@router.get("/health")
async def backend_health(_: Predicting) -> dict[str, str]:
    """Needs a key, since this is where Label Studio tries it."""
    return {"status": "UP"}


@router.post("/setup")
async def set_up(body: Setup, context: Predicting) -> dict[str, str]:
    """Check the labelling configuration. Nothing is stored."""
    _project(context.service, body.configuration)
    return {"model_version": str(context.service.serving.snapshot.version)}


@router.post("/predict", dependencies=[counted("tasks")])
async def predict_tasks(body: Tasks, context: Predicting) -> dict[str, Any]:
    """Suggest choices for each task. Nothing is stored or logged."""
    project = _project(context.service, body.label_config)
    return {"results": await context.while_connected(suggest(context.service, project, body.tasks))}


@router.post("/webhook", dependencies=[counted("annotation", "annotations")])
def webhook(body: Delivery, context: Labelling) -> dict[str, int]:
    """Take annotations as labels, corrections and withdrawals. The answer counts each outcome."""
    return receive(context, body)


def _project(service: Service, configuration: str) -> Project:
    """Uses the served version's form, so that suggestions go on while the database is unreachable."""
    return read_project(configuration, service.serving.snapshot.form, service.settings.label_studio_question)
