"""The sign-in page, which trades a key for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from app.access import sessions
from app.web.context import Public
from app.web.guard import SIGN_IN
from app.web.pages import pages_for, render

router = APIRouter(include_in_schema=False)

UNKNOWN = "This key is unknown or revoked. Ask an administrator for a new one."
NO_PAGE = "This key is for programs and opens no page. Sign in with an officer's, monitor's or administrator's key."


@router.get(SIGN_IN)
def sign_in_page(request: Request, service: Public) -> Response:
    if not service.keyring.required:
        return RedirectResponse("/", 303)
    return render(request, "sign_in.html", problem=None)


@router.post(SIGN_IN)
def sign_in(request: Request, service: Public, key: Annotated[str, Form()] = "") -> Response:
    token = sessions.sign_in(service.database, key.strip())
    if token is None:
        return _refuse(request, 401, UNKNOWN)
    pages = pages_for(sessions.session_caller(service.database, token))
    if not pages:
        sessions.sign_out(service.database, token)
        return _refuse(request, 403, NO_PAGE)
    response = RedirectResponse(pages[0].path, 303)
    # Behind a proxy that ends TLS, the browser's Origin is what still says https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(sessions.COOKIE, token, httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Public) -> Response:
    if token := request.cookies.get(sessions.COOKIE):
        sessions.sign_out(service.database, token)
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(sessions.COOKIE)
    return response


def _refuse(request: Request, status: int, problem: str) -> Response:
    response = render(request, "sign_in.html", problem=problem)
    response.status_code = status
    return response
