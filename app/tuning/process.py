"""The process in which a tuner runs. It has a low priority, and its end frees every text that it has read."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from sqlalchemy import URL

from app.database.connection import Database
from app.errors import Unavailable
from app.versions.loading import Loader
from app.versions.settings import Local

logger = logging.getLogger(__name__)

PROCESSES = multiprocessing.get_context("spawn")  # Forking a process that has used torch can hang.
NO_DATABASE = 75  # The exit status.
NICENESS = 10  # Not the lowest priority, at which it could starve while labels wait for its transaction.


def start_tuner(url: URL, local: Local, holder: str, tuning_id: int) -> BaseProcess:
    process = PROCESSES.Process(target=_tune, args=(url, local, holder, tuning_id), name="tuner", daemon=True)
    process.start()
    return process


def _tune(url: URL, local: Local, holder: str, tuning_id: int) -> None:
    _give_way()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Its parent gets Ctrl-C too, and ends it.
    threading.Thread(target=_follow_parent, daemon=True).start()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    from app.tuning.tuner import Tuner  # Only now, since loading torch takes seconds of processor time.

    database = Database(url)
    try:
        Tuner(database, Loader(database, local), holder, tuning_id).run()
    except Unavailable as error:
        logger.error("Tuning %d is interrupted. %s", tuning_id, error)
        sys.exit(NO_DATABASE)
    finally:
        database.close()


def _give_way() -> None:
    """Lower this process's priority, and have Linux kill it first when memory runs out."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
