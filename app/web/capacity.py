"""Gives each request its deadline, and the process enough threads that waiting writers hold up no reader."""

from anyio.to_thread import current_default_thread_limiter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.database.waiting import MOST_WAITING, note_arrival

WORKING_THREADS = 40  # Starlette's own number.


class Capacity:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            current_default_thread_limiter().total_tokens = MOST_WAITING + WORKING_THREADS
            return await self._app(scope, receive, send)

        async def arriving() -> Message:
            message = await receive()
            if message.get("more_body"):  # A slow upload does not count as waiting.
                note_arrival()
            return message

        note_arrival()
        await self._app(scope, arriving, send)
