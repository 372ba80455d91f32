"""What a route works with. Its type says which right the caller needs: `def route(context: Labelling)`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import anyio.from_thread
from fastapi import Depends, Query, Request
from starlette.requests import ClientDisconnect

from app.access.roles import Caller, Right
from app.automation.automator import Screening
from app.database.connection import Transaction
from app.labels.schemas import Text
from app.service import Service
from app.web.pages import audience_of
from app.wording.audiences import Audience

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Context:
    service: Service
    caller: Caller
    request: Request

    @property
    def audience(self) -> Audience:
        """Whom the messages in the answer are worded for."""
        return audience_of(self.request)

    async def while_connected(self, work: Awaitable[T]) -> T:
        """The result of the work, which is cancelled if the client leaves first."""
        # The body has been read, so the only message that can still come says that the connection is closed.
        working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(self.request.receive())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            working.cancel()
            leaving.cancel()

    def screen(self, texts: Sequence[str]) -> Screening:
        """Score texts for automatic decisions. Call it from a route's thread: they queue with those of /predict."""
        predict = self.service.predictor.predict
        return self.service.automator.screen(texts, lambda texts: anyio.from_thread.run(predict, texts))

    def reading(self) -> Transaction:
        return self.service.database.reading()

    def writing(self) -> Transaction:
        """Used inside the route rather than as a dependency, whose commit would come after the response."""
        return self.service.database.writing()


def _needing(*any_of: Right) -> Callable[[Request], Awaitable[Context]]:
    async def context(request: Request) -> Context:
        caller: Caller = request.scope["caller"]
        caller.require(*any_of)
        return Context(request.app.state.service, caller, request)

    return context


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


QuestionKey = Annotated[Text | None, Query(description="With a form: the question's key. The first, unless given.")]

Predicting = Annotated[Context, Depends(_needing(Right.PREDICT))]
Labelling = Annotated[Context, Depends(_needing(Right.LABEL))]
Reading = Annotated[Context, Depends(_needing(Right.READ))]
PredictingOrReading = Annotated[Context, Depends(_needing(Right.PREDICT, Right.READ))]
Auditing = Annotated[Context, Depends(_needing(Right.AUDIT))]
Monitoring = Annotated[Context, Depends(_needing(Right.MONITOR))]
Administering = Annotated[Context, Depends(_needing(Right.ADMINISTER))]
Public = Annotated[Service, Depends(_service)]
