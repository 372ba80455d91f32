"""One server process, from its settings to its shutdown."""

import gc
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import Literal

import uvicorn
from fastapi import FastAPI

from app.access.keys import Keyring
from app.application import ROUTERS, create_app
from app.database.connection import Database
from app.database.opening import schema_check
from app.errors import CommandError
from app.jobs import Jobs
from app.memory import share_freed_memory
from app.service import Service
from app.settings import Given, ServiceSettings, validated
from app.versions.settings import adopt_rules
from app.web.authentication import MAKE_A_KEY, is_loopback
from app.web.capacity import Capacity
from app.web.routes import health

logger = logging.getLogger(__name__)

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
SWITCH_SECONDS = 0.0005  # How long the trainer's thread may keep a request from the interpreter. Python's own is 5 ms.
KEEP_ALIVE_SECONDS = 75  # A proxy must drop idle connections sooner, or it sends requests into ones that are closing.
BACKLOG = 2048  # Connections that may wait to be accepted.


def serve(
    open_database: Callable[[], Database],
    given: Given,
    preset: str | None,
    role: Literal["all", "api", "trainer", "tuner"],
    address: tuple[str, int] | None,
) -> None:
    """Run until SIGTERM or Ctrl-C. A trainer or tuner answers only /health and /ready, and needs no address."""
    share_freed_memory()
    settings = validated(ServiceSettings, given.service)
    listener = address and _listen(*address)  # First, so that a second start neither migrates nor takes the lease.
    database = open_database()
    if address and not is_loopback(address[0]) and not Keyring(database).required:
        raise CommandError(
            "open_without_keys",
            "With no keys, anyone who reaches {host} could read the labels. First run {command}.",
            host=address[0],
            command=MAKE_A_KEY,
        )
    service = Service(database, settings, preset, given.learner)
    jobs = Jobs(database)
    jobs.check(_exiting_if_outdated(database))
    if serves := role in {"all", "api"}:
        service.record_rules()
        jobs.follow(service)
    else:
        jobs.check(service.serving.refresh)  # Or the first version would stay in memory after a case's erasure.
    if role != "api":
        jobs.tune(settings, service.loader, standing=role == "tuner", seize=role == "tuner")
    if role in {"all", "trainer"}:
        # SQLite means one machine, where a lease that is still held is most likely that of a crashed run.
        jobs.train(adopt_rules(database, settings), service.loader, seize=database.is_sqlite)
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # The collector would otherwise walk all of torch's objects now and then, in the middle of a request.

    stopped = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stopped.set())
    with jobs:
        if listener:
            _answer(create_app(service, ROUTERS if serves else [health.router]), listener, stopped)
        else:
            logger.info("Standing by as a %s.", role)
            stopped.wait()
    database.close()


def http_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        Capacity(app),
        access_log=False,  # An address can hold a key or a search for reported text.
        log_config=None,
        log_level="warning",
        server_header=False,
        ws="none",
        backlog=BACKLOG,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def _exiting_if_outdated(database: Database) -> Callable[[], None]:
    check_schema = schema_check(database)

    def exit_if_outdated() -> None:
        try:
            check_schema()
        except CommandError as error:
            logger.error("%s", error)
            os._exit(1)  # Not the orderly way, in which the trainer would publish into tables that it no longer knows.

    return exit_if_outdated


def _listen(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if os.name == "posix":  # Lets a restart have the port at once. On Windows it would let two servers share it.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen(BACKLOG)  # Until then, another process could bind the port too.
    except OSError as error:
        listener.close()
        raise CommandError(
            "cannot_listen",
            "Cannot listen on {address} ({cause}). Choose another --port or --host.",
            address=f"{host}:{port}",
            cause=error.strerror,
        ) from None
    return listener


def _answer(app: FastAPI, listener: socket.socket, stopped: threading.Event) -> None:
    host, port = listener.getsockname()[:2]
    logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    server = http_server(app)
    for number in STOP_SIGNALS:  # Uvicorn listens only once it runs, and a signal that comes before must not be lost.
        signal.signal(number, server.handle_exit)
    if not stopped.is_set():
        server.run([listener])
