"""The one place where failures become HTTP."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from app.errors import Forbidden, Invalid, NotFound, ServiceError
from app.text import clean
from app.web.adapters.conventions import tools_error
from app.web.pages import audience_of, is_navigation, pages_for, render, wants_page
from app.web.validation import refusal_of
from app.wording.audiences import Audience
from app.wording.engine import message_of
from app.wording.message import Message
from app.wording.values import plain_values
from cl_engine import EngineError

# Without a realm, Google's client library fails on the header and never shows the error.
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="Replaydesk"'}, 503: {"Retry-After": "2"}}


class Fault(BaseModel):
    detail: str = Field(description="The field or cause, and the remedy. Its wording may change.")
    code: str = Field(description="Names the kind of fault, and stays the same in later releases.")
    values: dict[str, Any] = Field(description="What `detail` speaks of, such as `field`, `line` or `limit`.")


class Problem(Fault):
    """`detail` has a line for each fault. `code` and `values` are the first one's."""

    faults: list[Fault]


def error_response(
    request: HTTPConnection, error: ServiceError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status, audience = status or error.status, audience_of(request)
    detail, headers = clean(audience.lines(error.messages)), headers or _HEADERS.get(status)
    if foreign := tools_error(request.scope["path"], status, detail):
        return JSONResponse(*foreign, headers)
    if is_navigation(request):
        page = render(request, "error.html", status=status, detail=detail)
        page.headers.update(headers or {})
        return page
    faults = [_fault(message, audience) for message in error.messages]
    return JSONResponse(faults[0] | {"detail": detail, "faults": faults}, status, headers)


def _fault(message: Message, audience: Audience) -> dict[str, object]:
    return {"detail": clean(audience.word(message)), "code": message.code, "values": plain_values(message)}


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def ours(request: Request, error: ServiceError) -> Response:
        if isinstance(error, Forbidden) and wants_page(request) and (own := pages_for(request.scope["caller"])):
            return RedirectResponse(own[0].path, 303)
        return error_response(request, error)

    @app.exception_handler(EngineError)
    async def the_engines(request: Request, error: EngineError) -> Response:
        return error_response(request, Invalid.of(message_of(error)))

    @app.exception_handler(HTTPException)
    async def the_frameworks(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, ServiceError):  # FastAPI wraps whatever is raised while it reads a body.
            return error_response(request, error.__cause__)
        return error_response(request, _reworded(error, request), error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_request(request: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer echoes the input, which may be huge, personal or impossible to encode.
        return error_response(request, refusal_of(error.errors()))

    @app.exception_handler(ClientDisconnect)
    async def client_left(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)  # The client has gone and never sees it.

    @app.exception_handler(Exception)
    async def unforeseen(request: Request, error: Exception) -> Response:
        """Starlette raises the error again after this answer, so that the server logs it."""
        return error_response(request, ServiceError("internal_error", "Something failed. The service's log says what."))


def _reworded(error: HTTPException, request: Request) -> ServiceError:
    if error.status_code == 404:
        return NotFound("unknown_route", "There is nothing at this address.", hint="/docs lists the routes.")
    if error.status_code == 405:
        return Invalid("wrong_method", "This address does not take {method}.", method=request.method)
    return Invalid(
        "unreadable_body",
        "The request cannot be read.",
        hint="{cause}. Send JSON in UTF-8, or a whole form.",
        cause=str(error.detail).rstrip("."),
    )
