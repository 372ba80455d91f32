"""Long work for the model, done in small parts at which the waiting requests take turns."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from app.errors import Unavailable

Part = TypeVar("Part")
Result = TypeVar("Result")


def overloaded() -> Unavailable:
    return Unavailable("too_many_predictions", "Too many predictions are waiting. Try again shortly.")


class Turns:
    """A request waits for one part of each other request, and one that is cancelled does no further part."""

    def __init__(self, max_waiting: int, at_once: int = 1) -> None:
        self._most_open, self._open = max_waiting + at_once, 0
        self._turn = asyncio.Semaphore(at_once)  # It is fair: the longest waiter comes first.

    async def work(self, function: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
        if self._open >= self._most_open:
            raise overloaded()
        self._open += 1
        try:
            return [await self._in_turn(function, part) for part in parts]
        finally:
            self._open -= 1

    async def _in_turn(self, function: Callable[[Part], Result], part: Part) -> Result:
        await self._turn.acquire()
        running = asyncio.get_running_loop().run_in_executor(None, function, part)
        running.add_done_callback(lambda _: self._turn.release())  # A thread cannot be cancelled, so it keeps its turn.
        return await asyncio.shield(running)
