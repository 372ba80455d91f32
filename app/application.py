"""The HTTP application, assembled from the routes and what stands before them."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from starlette.formparsers import MultiPartParser

from app.service import Service
from app.web import docs, pages
from app.web.adapters.label_studio import routes as label_studio
from app.web.adapters.perspective import routes as perspective
from app.web.errors import Problem, handle_errors
from app.web.guard import Guard
from app.web.routes import (
    access,
    admin,
    automation,
    candidate,
    desk,
    erasure,
    files,
    form,
    health,
    history,
    labels,
    metrics,
    models,
    opinions,
    predictions,
    reports,
    sign_in,
    tunings,
    webhooks,
)
from app.web.shortcut import Shortcut

ROUTERS = [
    predictions.router,
    labels.router,
    opinions.router,
    form.router,
    metrics.router,
    models.router,
    candidate.router,
    tunings.router,
    reports.router,
    automation.router,
    desk.router,
    history.router,
    files.router,
    erasure.router,
    webhooks.router,
    access.router,
    sign_in.router,
    admin.router,
    pages.router,
    docs.router,
    health.router,
    perspective.router,
    label_studio.router,
]


def create_app(service: Service, routers: Sequence[APIRouter] = ROUTERS) -> FastAPI:
    app = docs.DocumentedApp(
        title="Replaydesk",
        version=version("replaydesk"),
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": Problem, "description": "See `detail`."} for status in ("4XX", 503)},
    )
    app.state.service = service
    # An upload stays in memory. Starlette would put a large one, with its texts, into the system's temporary folder.
    MultiPartParser.spool_max_size = max(MultiPartParser.spool_max_size, service.settings.max_body_bytes)
    if predictions.router in routers:
        app.add_middleware(Shortcut, service=service)
    app.add_middleware(Guard, service=service)
    handle_errors(app)
    for router in routers:
        app.include_router(router)
    return app
