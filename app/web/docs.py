"""The OpenAPI document, and the page that shows it."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response

from app.web.guard import PROBES
from app.web.pages import render

router = APIRouter(include_in_schema=False)

_BEARER = {"type": "http", "scheme": "bearer", "description": "A key from `replaydesk keys create`."}


class DocumentedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI cannot see that keys are needed, since the guard checks them before any route."""
        document = super().openapi()
        document["components"].setdefault("securitySchemes", {})["key"] = _BEARER
        document["security"] = [{"key": []}, {}]  # A service that has no keys needs none.
        for path in PROBES & document["paths"].keys():
            document["paths"][path]["get"]["security"] = []
        return document


@router.get("/docs")
def docs(request: Request) -> Response:
    """It holds no data, so every role may read it."""
    return render(request, "docs.html")
