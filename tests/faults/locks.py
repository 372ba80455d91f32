"""Requests that wait while another process holds the write lock."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

from app.database.connection import Database
from app.labels import log
from tests.corpus import labels

READS = "/ready", "/metrics", "/labels", "/history"


class Answer(NamedTuple):
    status: int
    seconds: float


@contextmanager
def held(database):
    """Hold the lock on connections of our own. The holder keeps talking, so that PostgreSQL's waiters don't end it."""
    released = threading.Event()

    def talk():
        while not released.wait(0.5):
            log.head(connection)

    with closing(Database(database.engine.url)) as other, other.writing() as connection:
        talker = threading.Thread(target=talk)
        talker.start()
        try:
            yield
        finally:
            released.set()
            talker.join()


def send_labels(client, count):
    """Futures of the answers to so many labels, sent at once, each on a connection of its own."""
    headers = {"Content-Type": "application/json", "Authorization": client.headers.get("Authorization", "")}

    def send(row):
        with closing(HTTPConnection(client.base_url.host, client.base_url.port, timeout=600)) as connection:
            started = time.monotonic()
            connection.request("POST", "/label", json.dumps(row), headers)
            return Answer(connection.getresponse().status, time.monotonic() - started)

    senders = ThreadPoolExecutor(count)
    answers = [senders.submit(send, row) for row in labels(count)]
    senders.shutdown(wait=False)
    return answers
