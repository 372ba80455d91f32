"""How other tools send a key and read an error. Each convention holds on that tool's own paths and nowhere else."""

import base64
from typing import Any

from starlette.requests import HTTPConnection

PERSPECTIVE = "/v1alpha1/"
DISCOVERY = "/$discovery/"
LABEL_STUDIO = "/label-studio/"

# Our status as Google's status and its name. A conflict is with what is stored or learned, so a retry cannot help.
_GOOGLE_STATUSES = {
    400: (400, "INVALID_ARGUMENT"),
    401: (401, "UNAUTHENTICATED"),
    403: (403, "PERMISSION_DENIED"),
    404: (404, "NOT_FOUND"),
    405: (404, "NOT_FOUND"),
    409: (400, "FAILED_PRECONDITION"),
    413: (400, "INVALID_ARGUMENT"),
    422: (400, "INVALID_ARGUMENT"),
    503: (503, "UNAVAILABLE"),
}


def is_googles(path: str) -> bool:
    return path.startswith((PERSPECTIVE, DISCOVERY))


def google_error(status: int, message: str) -> tuple[dict[str, Any], int]:
    """The body and the status with which Google would say this."""
    code, name = _GOOGLE_STATUSES.get(status, (500, "INTERNAL"))
    return {"error": {"code": code, "message": message, "status": name}}, code


def tools_key(request: HTTPConnection) -> str | None:
    """The key, where the tool that owns this path puts it."""
    path = request.scope["path"]
    if is_googles(path):
        return request.query_params.get("key") or request.headers.get("x-goog-api-key")
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if path.startswith(LABEL_STUDIO) and scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode("latin-1").rpartition(":")[2]
        except ValueError:
            return None
    return None
