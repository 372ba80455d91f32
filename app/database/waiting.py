"""Waiting for the database. A request has one deadline, whichever queues it passes and however often."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue

from app.errors import Unavailable

WAIT_SECONDS = 27.0  # Leaves time for a last try at a lock and for the answer, within the documented 30 seconds.
LEAST_WAIT_SECONDS = 1.0  # For a request that used up its time on work. It must not fail on a lock held for a moment.
MOST_WAITING = 200  # Each holds a thread.
STUCK_AFTER_SECONDS = 2.0
RETRY_SECONDS = 0.02

_request_deadline: ContextVar[float | None] = ContextVar("request_deadline", default=None)


def note_arrival() -> None:
    """Start the deadline of the request that this task serves. Its threads inherit it."""
    _request_deadline.set(time.monotonic() + WAIT_SECONDS)


def current_deadline() -> float:
    """When to give up, on the monotonic clock. Jobs and commands have the full time for each transaction."""
    now, deadline = time.monotonic(), _request_deadline.get()
    return now + WAIT_SECONDS if deadline is None else max(deadline, now + LEAST_WAIT_SECONDS)


def busy() -> Unavailable:
    return Unavailable("database_busy", "The database is busy. Try again shortly.")


def tries() -> Iterator[None]:
    """Paces a loop that tries something until it works. Raises once the deadline has passed."""
    deadline = current_deadline()
    while time.monotonic() < deadline:
        yield
        time.sleep(RETRY_SECONDS)
    raise busy()


class Slots:
    """Lets `places` threads in at a time.

    It is stuck if none has finished for `STUCK_AFTER_SECONDS`. Requests beyond the first `MOST_WAITING` are then
    refused at once, so that threads remain for others.
    """

    def __init__(self, places: int) -> None:
        self._places = places
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(places):
            self._free.put(None)
        self._waiting: set[int] = set()
        self._moved_at = time.monotonic()

    @contextmanager
    def take(self, deadline: float) -> Iterator[None]:
        self._wait(deadline)
        try:
            yield
            self._moved_at = time.monotonic()  # Only a success is progress, since a failure may be a timeout.
        finally:
            self._free.put(None)

    def _wait(self, deadline: float) -> None:
        surplus = len(self._waiting) >= MOST_WAITING and _request_deadline.get() is not None
        if self._free.qsize() == self._places and not self._waiting:
            self._moved_at = time.monotonic()  # Time without any thread does not count as being stuck.

        def seconds_left() -> float:
            return (min(deadline, self._moved_at + STUCK_AFTER_SECONDS) if surplus else deadline) - time.monotonic()

        self._waiting.add(threading.get_ident())
        try:
            while (seconds := seconds_left()) > 0:
                with suppress(Empty):
                    return self._free.get(timeout=seconds)
            raise busy()
        finally:
            self._waiting.remove(threading.get_ident())
