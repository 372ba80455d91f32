"""Answers the commonest request, a short and valid `{"text": …}` for /predict, before FastAPI sees it.

Routing and resolving parameters cost several times what `fast` needs for a prediction. Any other request, and any that
would be refused for its content, goes on to the route unchanged, so that there is one set of rules and messages.
"""

from pydantic import ValidationError
from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.access.roles import Right
from app.errors import Invalid
from app.labels.rules import check_text
from app.service import Service
from app.serving.predictor import SHORT
from app.serving.replies import answer
from app.web.routes.predictions import OneText

_JSON = b"content-type", b"application/json"


class Shortcut:
    """Stands behind the guard, which names the caller, limits the body and turns our errors into answers."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != "/predict" or scope["method"] != "POST" or _JSON not in scope["headers"]:
            return await self._app(scope, receive, send)
        scope["caller"].require(Right.PREDICT)
        read = [await receive()]
        if text := self._plain_text(read[0]):
            snapshot, [prediction] = await self._service.predictor.predict([text])
            response = Response(to_json(answer(snapshot, prediction)), media_type="application/json")
            return await response(scope, receive, send)

        async def replay() -> Message:
            return read.pop() if read else await receive()

        await self._app(scope, replay, send)

    def _plain_text(self, message: Message) -> str | None:
        if message.get("more_body"):
            return None
        try:
            body = OneText.model_validate_json(message.get("body", b""))
            check_text("text", body.text, self._service.settings)
        except (ValidationError, Invalid):
            return None
        return None if body.explain or len(body.text) > SHORT else body.text
