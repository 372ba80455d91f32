"""One server process, from its settings to its shutdown."""

import gc
import logging
import signal
import socket
import sys
import threading
from typing import Literal

import uvicorn
from fastapi import FastAPI

from app.access.authentication import MAKE_A_KEY, is_loopback
from app.access.keys import Keyring
from app.database.connection import Database
from app.errors import Invalid
from app.jobs import Jobs
from app.memory import share_freed_memory
from app.service import Service
from app.settings import Given, ServiceSettings, validated
from app.web import health
from app.web.application import create_app

logger = logging.getLogger(__name__)

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
SWITCH_SECONDS = 0.0005  # How long the trainer's thread may keep a request from the interpreter. Python's own is 5 ms.


def serve(
    database: Database,
    given: Given,
    preset: str | None,
    role: Literal["all", "api", "trainer"],
    address: tuple[str, int] | None,
) -> None:
    """Run until SIGTERM or Ctrl-C. A trainer answers only /health and /ready, and needs no address."""
    share_freed_memory()
    settings = validated(ServiceSettings, given.service)
    if address and not is_loopback(address[0]) and not Keyring(database).required:
        raise Invalid(f"With no keys, anyone who reaches {address[0]} could read the labels. First run {MAKE_A_KEY}.")
    listener = address and _bind(*address)  # Before anything else, so that a second start disturbs nothing.
    service = Service(database, settings, preset, given.learner)
    jobs = Jobs()
    if role != "trainer":
        service.record_rules()
        jobs.follow(service)
    if role != "api":
        # SQLite means one machine, where a lease that is still held is most likely that of a crashed run.
        jobs.train(database, settings, service.local, seize=database.is_sqlite)
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # The collector would otherwise walk all of torch's objects now and then, in the middle of a request.

    stopped = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopped.set())
    with jobs:
        if listener:
            _answer(
                create_app(service, [health.router]) if role == "trainer" else create_app(service), listener, stopped
            )
        else:
            logger.info("Standing by as a trainer.")
            stopped.wait()
    database.close()


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Invalid(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host.") from None
    return listener


def _answer(app: FastAPI, listener: socket.socket, stopped: threading.Event) -> None:
    host, port = listener.getsockname()[:2]
    logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(
        app,
        access_log=False,  # An address can hold a key or a search for reported text.
        log_config=None,
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    server = uvicorn.Server(config)
    for number in STOP_SIGNALS:  # Uvicorn listens only once it runs, and a signal that comes before must not be lost.
        signal.signal(number, server.handle_exit)
    if not stopped.is_set():
        server.run([listener])
