"""Predictions for concurrent requests: batched, and refused early when too many wait."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from app.errors import Unavailable
from app.serving.snapshot import Serving, Snapshot
from cl_engine import Prediction

SHORT = 2000  # Characters. Longer requests have a lane of their own, so that they hold up no short one.
INLINE_FACTOR = 32  # How many more requests may wait when the model is so quick that it runs in the event loop.

Answer = tuple[Snapshot, list[Prediction]]


@dataclass(slots=True)
class _Request:
    texts: Sequence[str]
    size: int
    answer: asyncio.Future[Answer]


class Predictor:
    def __init__(self, serving: Serving, max_waiting: int) -> None:
        self._serving = serving
        self._inline = _Lane(serving, max_waiting * INLINE_FACTOR, batch_size=10 * SHORT, in_thread=False)
        self._short = _Lane(serving, max_waiting, batch_size=SHORT, in_thread=True)
        self._long = _Lane(serving, max_waiting, batch_size=0, in_thread=True)

    def predict(self, texts: Sequence[str]) -> asyncio.Future[Answer]:
        """All the texts' predictions, with the one snapshot that made them."""
        size = sum(map(len, texts))
        if size > SHORT:
            return self._long.submit(texts, size)
        # Hashing a short text takes less time than handing it to a thread.
        quick = self._serving.snapshot.classifier.settings.features == "ngrams"
        return (self._inline if quick else self._short).submit(texts, size)


class _Lane:
    """Answers its requests in order. Those that arrive while it is busy share the next call of the model."""

    def __init__(self, serving: Serving, limit: int, *, batch_size: int, in_thread: bool) -> None:
        self._serving, self._limit, self._batch_size, self._in_thread = serving, limit, batch_size, in_thread
        self._waiting: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None

    def submit(self, texts: Sequence[str], size: int) -> asyncio.Future[Answer]:
        if len(self._waiting) >= self._limit:
            raise Unavailable("Too many predictions are waiting. Try again shortly.")
        loop = asyncio.get_running_loop()
        request = _Request(texts, size, loop.create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = loop.create_task(self._work())
        return request.answer

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            room = self._batch_size - batch[0].size
            while self._waiting and (room := room - self._waiting[0].size) >= 0:
                batch.append(self._waiting.popleft())
            await self._answer(batch)

    async def _answer(self, batch: list[_Request]) -> None:
        snapshot, texts = self._serving.snapshot, [text for request in batch for text in request.texts]
        try:
            results = iter(
                await asyncio.to_thread(snapshot.predict, texts) if self._in_thread else snapshot.predict(texts)
            )
        except Exception as error:
            for request in batch:
                if not request.answer.done():
                    request.answer.set_exception(error)
            return
        for request in batch:
            own = [next(results) for _ in request.texts]
            if not request.answer.done():  # Its client may have gone.
                request.answer.set_result((snapshot, own))
