"""Who a request comes from."""

import ipaddress
import re
from functools import lru_cache

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from app.access.keys import Keyring
from app.access.roles import LOCAL_USER, Caller
from app.access.sessions import session_caller
from app.database.connection import Database
from app.errors import Forbidden, Unauthorized
from app.web.adapters.conventions import tools_key

MAKE_A_KEY = "`replaydesk keys create --role admin --name NAME`"


async def authenticate(request: HTTPConnection, keyring: Keyring, database: Database) -> Caller:
    if not keyring.required:
        check_origin(request, keyring)
        return LOCAL_USER
    if key := _presented_key(request):
        if caller := keyring.caller(key):
            return caller
        raise unknown_key()
    if token := request.cookies.get(cookie_name(request)):
        check_origin(request, keyring)
        if caller := await run_in_threadpool(session_caller, database, token):
            return caller
    raise Unauthorized(
        "not_signed_in",
        "You are not signed in.",
        hint="Send a key in the header Authorization: Bearer KEY, or sign in at /sign-in.",
    )


def cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies among the ports of a host, so two services there would sign each other's users out."""
    port = re.search(r":(\d{1,5})$", request.headers.get("host", ""))
    return f"replaydesk_session_{port[1]}" if port else "replaydesk_session"


def unknown_key() -> Unauthorized:
    return Unauthorized("unknown_key", "The key is unknown or revoked. Ask an administrator for a new one.")


def check_origin(request: HTTPConnection, keyring: Keyring) -> None:
    """Refuse what another site makes a browser send. Needed wherever the browser, not the caller, proves who it is."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    # Without keys, a foreign name is how a page would reach us by pointing its DNS at this machine.
    if not keyring.required and not is_loopback(re.sub(r":\d*$", "", host).strip("[]")):
        raise Forbidden(
            "foreign_host",
            "Host must be a loopback address while there are no keys.",
            hint="Make one with {command}.",
            command=MAKE_A_KEY,
        )
    if origin is not None and origin.partition("://")[2].lower() != host.lower():
        raise Forbidden(
            "foreign_origin",
            "Origin differs from Host. Send the request from this service's own pages.",
            hint="A program may send a key instead.",
        )


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _presented_key(request: HTTPConnection) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else tools_key(request)
