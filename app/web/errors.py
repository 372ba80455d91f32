"""The one place where failures become HTTP."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Scope

from app.adapters.conventions import tools_error
from app.errors import Forbidden, ServiceError
from app.text import clean
from app.web.bodies import MANY, ONE
from app.web.pages import pages_for, wants_page
from cl_engine import EngineError

# Without a realm, Google's client library fails on the header and never shows the error.
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="Replaydesk"'}, 503: {"Retry-After": "2"}}
_MOST_PROBLEMS = 10


class Problem(BaseModel):
    detail: str = Field(description="The field or cause, and the remedy.")


def error_response(scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    detail, headers = clean(detail), headers or _HEADERS.get(status)
    if foreign := tools_error(scope["path"], status, detail):
        return JSONResponse(*foreign, headers)
    return JSONResponse({"detail": detail}, status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def ours(request: Request, error: ServiceError) -> Response:
        if isinstance(error, Forbidden) and wants_page(request) and (own := pages_for(request.scope["caller"])):
            return RedirectResponse(own[0].path, 303)
        return error_response(request.scope, error.status, str(error))

    @app.exception_handler(EngineError)
    async def the_engines(request: Request, error: EngineError) -> Response:
        return error_response(request.scope, 422, str(error))

    @app.exception_handler(HTTPException)
    async def the_frameworks(request: Request, error: HTTPException) -> Response:
        return error_response(request.scope, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_request(request: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer echoes the input, which may be huge, personal or impossible to encode.
        return error_response(request.scope, 422, " ".join(map(_describe, error.errors()[:_MOST_PROBLEMS])))


def _describe(problem: Mapping[str, Any]) -> str:
    source, *path = problem["loc"]
    if problem["type"] == "json_invalid":
        return f"body is not valid JSON: {problem['ctx']['error']}, at character {path[0]}."
    field = ".".join(str(part)[:100] for part in path if part not in {ONE.tag, MANY.tag})
    if not field and source == "body" and problem["type"] != "value_error":
        return "body must be a JSON object, sent with the header Content-Type: application/json."
    if problem["type"] == "extra_forbidden":
        return f"{field} is not a field here. Check its spelling against /docs, or leave it out."
    return f"{field or source}: {problem['msg']}."
