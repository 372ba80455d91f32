"""Concurrent clients that label without a break and repeat each request until it is answered with 202."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.corpus import TOPICS, labels
from tests.forked import PATIENCE
from tests.servers import Client, wait_for

OFFICERS = 4
LABELS_A_PERIOD = 150


class Officers:
    """They work while the `with` block lasts. Any answer but 202, or 503 with Retry-After, fails the block."""

    def __init__(self, *servers, seed=0):
        self.acknowledged, self.refusals = [], 0
        self._urls, self._seed = [server.url for server in servers], seed
        self._finishing, self._abandoned = threading.Event(), threading.Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(OFFICERS)
        self._work = [self._pool.submit(self._label, number) for number in range(OFFICERS)]
        return self

    def __exit__(self, failure, *_):
        self._finishing.set()
        try:
            for work in [] if failure else self._work:
                work.result(PATIENCE)
        finally:
            self._abandoned.set()
            self._pool.shutdown()

    def wait_for(self, condition, what):
        """As `wait_for`, but an officer's failure is raised at once."""
        wait_for(lambda: any(work.done() and work.result() for work in self._work) or condition(), PATIENCE, what)

    def label_more(self, count):
        wanted = len(self.acknowledged) + count
        self.wait_for(lambda: len(self.acknowledged) >= wanted, "labels")

    def _label(self, officer):
        rng = random.Random(f"{self._seed}/{officer}")
        with Client(self._urls[officer % len(self._urls)]) as client:
            for turn in itertools.count():
                if self._finishing.wait(rng.uniform(0, 0.2)):
                    return
                chosen = rng.choices(list(TOPICS), k=rng.choice([1, 1, 1, 4]))
                period = f"period {len(self.acknowledged) // LABELS_A_PERIOD}"
                rows = labels(len(chosen), chosen, seed=f"{self._seed}.{officer}.{turn}", period=period)
                self._send(client, rows)
                if rng.random() < 0.1:
                    self._send(client, [rows[0] | {"label": "corrected"}])

    def _send(self, client, rows):
        while not self._abandoned.is_set():
            try:
                answer = client.post("/label", json={"items": rows})
            except httpx.TransportError:
                pass
            else:
                if answer.status_code == 202:
                    self.acknowledged.extend(rows)
                    return
                assert (answer.status_code, "retry-after" in answer.headers) == (503, True), answer.text
                self.refusals += 1
            self._abandoned.wait(0.1)
