"""How other tools send a key and read an error. Each convention holds on that tool's own paths and nowhere else."""

import base64
import logging
from typing import Any

from starlette.requests import HTTPConnection

logger = logging.getLogger(__name__)

PERSPECTIVE = "/v1alpha1/"
DISCOVERY = "/$discovery/"
LABEL_STUDIO = "/label-studio/"
_GOOGLES = PERSPECTIVE, DISCOVERY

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


def tools_error(path: str, status: int, detail: str) -> tuple[dict[str, Any], int] | None:
    """The body and the status of a refusal, where the tool that owns this path expects others than ours."""
    if path.startswith(_GOOGLES):
        code, name = _GOOGLE_STATUSES.get(status, (500, "INTERNAL"))
        return {"error": {"code": code, "message": detail, "status": name}}, code
    if path.startswith(LABEL_STUDIO):  # It shows its user at most the status, and of a webhook nothing.
        logger.warning("A request to %r was refused. %s", path[:40], detail)
    return None


def tools_key(request: HTTPConnection) -> str | None:
    """The key, where the tool that owns this path puts it."""
    path = request.scope["path"]
    if path.startswith(_GOOGLES):
        return request.query_params.get("key") or request.headers.get("x-goog-api-key")
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if path.startswith(LABEL_STUDIO) and scheme.lower() == "basic":
        try:
            return base64.b64decode(credentials).decode("latin-1").rpartition(":")[2]
        except ValueError:
            return None
    return None
