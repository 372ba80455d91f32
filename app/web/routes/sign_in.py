"""The sign-in page, which trades a key for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from app.access import sessions
from app.errors import Forbidden, ServiceError
from app.web.authentication import cookie_name, unknown_key
from app.web.context import Public
from app.web.guard import SIGN_IN
from app.web.pages import page_reader, pages_for, render

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN)
def sign_in_page(request: Request, service: Public, ended: str = "", to: str = "") -> Response:
    """A page whose sign-in has `ended` says so, and names itself as the one to come back `to`."""
    if not service.keyring.required:
        return RedirectResponse("/", 303)
    return render(request, "sign_in.html", problem=None, ended=bool(ended), to=to)


@router.post(SIGN_IN)
def sign_in(
    request: Request, service: Public, key: Annotated[str, Form()] = "", to: Annotated[str, Form()] = ""
) -> Response:
    token = sessions.sign_in(service.database, key.strip())
    if token is None:
        return _refuse(request, unknown_key(), to)
    paths = [page.path for page in pages_for(sessions.session_caller(service.database, token))]
    if not paths:
        sessions.sign_out(service.database, token)
        no_page = Forbidden(
            "key_for_programs",
            "This key is for programs and opens no page. Sign in with an officer's, monitor's or administrator's key.",
        )
        return _refuse(request, no_page, to)
    response = RedirectResponse(to if to in paths else paths[0], 303)
    # Behind a proxy that ends TLS, the browser's Origin is what still says https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(cookie_name(request), token, httponly=True, samesite="strict", secure=secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Public) -> Response:
    if token := request.cookies.get(cookie_name(request)):
        sessions.sign_out(service.database, token)
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(cookie_name(request))
    return response


def _refuse(request: Request, error: ServiceError, to: str) -> Response:
    problem = page_reader(request).lines(error.messages)
    return render(request, "sign_in.html", status=error.status, problem=problem, ended=False, to=to)
