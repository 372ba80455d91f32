"""What all pages share: templates that escape, headers that confine the browser, and the static files."""

import secrets
from collections.abc import Callable
from datetime import UTC
from decimal import ROUND_HALF_UP, localcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from babel.dates import format_date, format_datetime
from babel.numbers import format_decimal, format_percent
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from starlette.requests import HTTPConnection

from app.access.roles import Caller, Right
from app.wording.audiences import API, Audience
from app.wording.captions import CHOICES
from app.wording.catalogues import preferred_locale, script_phrases
from app.wording.message import translatable
from app.wording.page import PageReader

router = APIRouter(include_in_schema=False)

PAGE_HEADER = "replaydesk-page"  # The pages' scripts send it, with the name of the user whom the page was made for.

_FORMS = {"/sign-in", "/sign-out"}  # The only ones that a browser sends without a script.
_HERE = Path(__file__).parent
_static = StaticFiles(directory=_HERE / "static", packages=[("app.web", "uplot"), ("fastapi_swagger", "resources")])
_templates = Environment(
    # The sign-in page includes the style sheet, since nobody may fetch it before signing in.
    loader=FileSystemLoader([_HERE / "templates", _HERE / "static"]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _filter(write: Callable[..., str]) -> Callable[..., str]:
    """Writes a value the reader's way, and a missing one as a dash. Halves round up, as in the pages' scripts."""

    @pass_context
    def written(context: Context, value: object) -> str:
        with localcontext(rounding=ROUND_HALF_UP):
            return "–" if value is None else write(value, locale=context["locale"])

    return written


_templates.filters |= {
    "number": _filter(format_decimal),
    "score": _filter(partial(format_decimal, format="0.00")),
    "percent": _filter(format_percent),
    "fine_percent": _filter(
        lambda share, locale: format_percent(round(share, 4), locale=locale, decimal_quantization=False)
    ),
    "day": _filter(format_date),
    "moment": _filter(lambda time, locale: f"{format_datetime(time, tzinfo=UTC, locale=locale)} UTC"),
}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",  # With no-referrer, a browser would send our own forms with Origin: null.
}


class Page(NamedTuple):
    title: str
    path: str
    right: Right
    unless: Right | None = None  # Those who have this right find the same on another page.

    def is_for(self, caller: Caller) -> bool:
        return caller.may(self.right) and not (self.unless and caller.may(self.unless))


PAGES = [
    Page(translatable("Desk"), "/", Right.LABEL),
    Page(translatable("History"), "/history", Right.READ),
    Page(translatable("Files"), "/files", Right.ADMINISTER),
    Page(translatable("Dashboard"), "/dashboard", Right.MONITOR),
    Page(translatable("Admin"), "/admin", Right.ADMINISTER),
    Page(translatable("Audit log"), "/audit-log", Right.AUDIT, unless=Right.ADMINISTER),
]


def pages_for(caller: Caller | None) -> list[Page]:
    return [page for page in PAGES if caller and page.is_for(caller)]


def wants_page(request: HTTPConnection) -> bool:
    return request.scope["method"] == "GET" and "text/html" in request.headers.get("accept", "")


def is_navigation(request: HTTPConnection) -> bool:
    """Whether a browser will show the answer. Programs list text/html too, but beside JSON, or */* without XHTML."""
    accept = request.headers.get("accept", "")
    if "application/json" in accept or not (request.scope["method"] == "GET" or request.scope["path"] in _FORMS):
        return False
    return "application/xhtml+xml" in accept or ("text/html" in accept and "*/*" not in accept)


def page_reader(request: HTTPConnection) -> PageReader:
    return PageReader(preferred_locale(request.headers.get("accept-language", "")))


def audience_of(request: HTTPConnection) -> Audience:
    return page_reader(request) if PAGE_HEADER in request.headers or is_navigation(request) else API


def render(request: HTTPConnection, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
    """A page in the browser's language."""
    caller: Caller | None = request.scope.get("caller")
    reader = page_reader(request)
    nonce = secrets.token_urlsafe(16)
    html = _templates.get_template(template).render(
        caller=caller,
        pages=pages_for(caller),
        path=request.scope["path"],
        locale=reader.locale,
        t=reader.translate,
        caption=reader.caption,
        choices=CHOICES,
        phrases=script_phrases(reader.locale.language),
        nonce=nonce,
        **values,
    )
    return HTMLResponse(html, status, {**_HEADERS, "Content-Security-Policy": _POLICY.format(nonce=nonce)})


@router.get("/static/{name}")
async def static(name: str, request: Request) -> Response:
    """Scripts and styles hold no data, so every role may fetch them."""
    if not name.endswith((".js", ".css")):  # The packages' folders hold other files too.
        raise HTTPException(404)
    response = await _static.get_response(name, request.scope)
    response.headers.update({**_HEADERS, "Cache-Control": "no-cache"})
    return response
