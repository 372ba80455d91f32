"""What every request passes before its route: who is calling, from where, and how much they send.

This is plain ASGI, because Starlette's `BaseHTTPMiddleware` would cost more than a prediction does.
"""

from urllib.parse import unquote

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import Conflict, ServiceError, TooLarge, Unauthorized, Unavailable
from app.service import Service
from app.web.authentication import authenticate, check_origin, cookie_name
from app.web.errors import error_response
from app.web.pages import PAGE_HEADER, is_navigation, wants_page

SIGN_IN = "/sign-in"
LEAVE = "/desk/leave"  # Needs no sign-in, which may have ended. The route checks the seat's secret name.
PROBES = {"/health", "/ready"}
MAX_OPEN_REQUESTS = 1024


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        self._open += 1
        try:
            await self._admit(request)
            await self._app(scope, self._limited(request, receive), send)
        except ServiceError as error:  # The guard's own. FastAPI's handlers answer those of the routes.
            await _refusal(request, error)(scope, receive, send)
        finally:
            self._open -= 1

    async def _admit(self, request: HTTPConnection) -> None:
        path = request.scope["path"]
        if self._open > MAX_OPEN_REQUESTS and path not in PROBES:
            raise Unavailable("too_many_requests", "Too many requests are open. Try again shortly.")
        if path in {SIGN_IN, LEAVE} or (path in PROBES and not self._service.keyring.required):
            check_origin(request, self._service.keyring)
        elif path not in PROBES:
            request.scope["caller"] = await authenticate(request, self._service.keyring, self._service.database)
            _check_user(request)

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        """`receive`, refusing a body past the limit before it is read whole."""
        limit = self._service.settings.max_body_bytes
        length = request.headers.get("content-length")
        if length is not None:
            if int(length) > limit:
                raise _too_large(limit)
            return receive  # The server delivers no more than was declared.
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _too_large(limit)
            return message

        return counted


def _check_user(request: HTTPConnection) -> None:
    """Tabs share one cookie, so a page left open would act for whoever has signed in since."""
    page, caller = request.headers.get(PAGE_HEADER), request.scope["caller"]
    if page is not None and unquote(page.removeprefix("user=")) != caller.name:
        raise Conflict(
            "other_user",
            "{name!r} has signed in since this page was opened, so nothing was done. Load the page again.",
            name=caller.name,
        )


def _too_large(limit: int) -> TooLarge:
    return TooLarge(
        "body_too_large",
        "The request is over {limit} bytes. Send less at once.",
        hint="The setting max_body_bytes raises that limit.",
        limit=limit,
    )


def _refusal(request: HTTPConnection, error: ServiceError) -> ASGIApp:
    if isinstance(error, Unauthorized) and (wants_page(request) or is_navigation(request)):
        ended = cookie_name(request) in request.cookies and request.scope["method"] == "GET"
        return RedirectResponse(f"{SIGN_IN}?ended=1" if ended else SIGN_IN, 303)
    return error_response(request, error)
