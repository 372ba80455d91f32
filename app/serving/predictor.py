"""Predictions for concurrent requests: batched, refused early when too many wait, and dropped when nobody waits."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.cores import computations_at_once
from app.serving.snapshot import Predictions, Serving, Snapshot
from app.serving.turns import Turns, overloaded

SHORT = 2000  # Characters. Longer requests take turns of their own, so that they hold up no short one.
TURN = 20_000  # Characters that the model reads at once for a long request, or one text if that is longer.
INLINE_FACTOR = 32  # How many more requests may wait when the model is so quick that it runs in the event loop.

Predicted = tuple[Snapshot, list[Predictions]]


@dataclass(slots=True)
class _Request:
    texts: Sequence[str]
    size: int
    answer: asyncio.Future[Predicted]


class Predictor:
    def __init__(self, serving: Serving, max_waiting: int) -> None:
        self._serving = serving
        # Hashing a short text takes less time than handing it to a thread, and only one thread can hash at a time.
        self._inline = _Lane(serving, max_waiting * INLINE_FACTOR, batch_size=10 * SHORT, inline=True)
        self._long, threads = Turns(max_waiting), computations_at_once()
        self._short_encoded = _Lane(serving, max_waiting, batch_size=SHORT, at_once=threads)
        self._long_encoded = Turns(max_waiting, threads)

    async def predict(self, texts: Sequence[str]) -> Predicted:
        """All the texts' predictions, with the one snapshot that made them. Cancelling it stops the work."""
        size, snapshot = sum(map(len, texts)), self._serving.snapshot
        quick = snapshot.classifier.settings.features == "ngrams"
        if size > SHORT:
            parts = await (self._long if quick else self._long_encoded).work(snapshot.predict, _parts(texts))
            return snapshot, [prediction for part in parts for prediction in part]
        return await (self._inline if quick else self._short_encoded).submit(texts, size)


def _parts(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for place, text in enumerate(texts):
        if size and size + len(text) > TURN:
            yield texts[start:place]
            start, size = place, 0
        size += len(text)
    yield texts[start:]


class _Lane:
    """Answers its requests in order. Those that arrive while it is busy share the next call of the model."""

    def __init__(
        self, serving: Serving, limit: int, *, batch_size: int, at_once: int = 1, inline: bool = False
    ) -> None:
        """So many calls of the model run `at_once`, each in a thread or, if `inline`, in the event loop."""
        self._serving, self._limit, self._batch_size = serving, limit, batch_size
        self._at_once, self._inline = at_once, inline
        self._waiting: deque[_Request] = deque()
        self._workers: list[asyncio.Task[None]] = []

    def submit(self, texts: Sequence[str], size: int) -> asyncio.Future[Predicted]:
        if len(self._waiting) >= self._limit:
            raise overloaded()
        loop = asyncio.get_running_loop()
        request = _Request(texts, size, loop.create_future())
        self._waiting.append(request)
        self._workers = [worker for worker in self._workers if not worker.done()]
        if len(self._workers) < self._at_once:
            self._workers.append(loop.create_task(self._work()))
        return request.answer

    async def _work(self) -> None:
        while self._waiting:
            share = len(self._waiting) / self._at_once  # Leaves requests for the other threads.
            batch = [self._waiting.popleft()]
            room = self._batch_size - batch[0].size
            while len(batch) < share and (room := room - self._waiting[0].size) >= 0:
                batch.append(self._waiting.popleft())
            if wanted := [request for request in batch if not request.answer.cancelled()]:
                await self._answer(wanted)

    async def _answer(self, batch: list[_Request]) -> None:
        snapshot, texts = self._serving.snapshot, [text for request in batch for text in request.texts]
        try:
            results = iter(
                snapshot.predict(texts) if self._inline else await asyncio.to_thread(snapshot.predict, texts)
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
