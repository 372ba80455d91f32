"""The one writer of versions. It drains the log ten labels at a time, and rebuilds when asked to."""

import logging
import threading
import time
from collections.abc import Sequence

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import learning
from app.errors import ServiceError
from app.labels import log
from app.labels.rebuilds import rebuild_is_due
from app.training.feed import Feed, pages
from app.training.rebuild import rebuild
from app.training.recovery import resume
from app.training.run import Run
from app.versions.settings import Local
from app.versions.status import read_learning, read_pointer
from app.versions.store import prune
from app.wording.audiences import COMMAND
from app.wording.engine import message_of
from app.wording.message import Message
from app.wording.stored import to_text
from cl_engine import EngineError
from cl_engine.driver import Updated

logger = logging.getLogger(__name__)

PUBLISH_SECONDS = 2.0  # Under a backlog, one version stands for all the updates of so long,
PUBLISH_FACTOR = 5  # or of so many times what publishing took, which is long with many classes or a slow disk.
LONGEST_RETRY_SECONDS = 30


class Trainer:
    def __init__(self, database: Database, lease: Lease, local: Local, keep_versions: int) -> None:
        self._database, self._lease, self._local, self._keep = database, lease, local, keep_versions
        self._stop = threading.Event()
        self._run: Run | None = None
        self._drained_at: int | None = None  # The log's length when it last held too little for an update.
        self._failures, self._retry_at = 0, 0.0
        self._publish_after = PUBLISH_SECONDS

    def stop(self) -> None:
        """Have `work` publish what it has learned and return."""
        self._stop.set()

    def work(self) -> None:
        """Do all there is to do. After a failure the model in memory is dropped, and a later call starts over."""
        if time.monotonic() < self._retry_at:
            return
        try:
            while not self._stopping() and self._step():
                pass
            self._failures = 0
        except LeaseLost:
            logger.warning("Lost the lease before publishing. The new trainer learns the same labels.")
            self._run = None
        except Exception as error:
            self._run = None
            self._retry_at = time.monotonic() + min(2**self._failures / 2, LONGEST_RETRY_SECONDS)
            self._failures = min(self._failures + 1, 10)
            self._report(error)
        if not self._lease.held:
            self._run = None

    def _stopping(self) -> bool:
        return self._stop.is_set() or not self._lease.held

    def _step(self) -> bool:
        """Do one piece of work. False if there was none."""
        with self._database.reading() as connection:
            head, rebuilding = log.head(connection), rebuild_is_due(connection)
            current, status = read_pointer(connection), read_learning(connection)
        if rebuilding:
            self._run = self._drained_at = None  # The old buffer goes first, so that memory never holds two.
            self._run = rebuild(self._database, self._lease, self._local, self._keep, self._stopping)
        elif status.paused or head == 0:
            return False
        elif self._run is None or self._run.latest != current.latest_version:
            self._run = self._drained_at = None
            self._run = resume(self._database, self._lease, self._local)
        elif self._drained_at != head:
            self._learn(self._run, head)
        else:
            if status.error:
                self._set_error(None)
            return False
        return True

    def _learn(self, run: Run, head: int) -> None:
        progress, deadline = run.progress, time.monotonic() + self._publish_after
        run.restart_clock()
        feed = Feed(self._database, run.training.classifier.featurizer, self._stopping)
        unlearned = pages(list(progress.waiting), range(progress.last_event + 1, head + 1))
        for step in run.driver.run(feed.entries(unlearned)):
            if isinstance(step, Updated):
                used = feed.use(step.entries)
                progress.waiting = [number for number in progress.waiting if number not in used]
                progress.last_event = max(progress.last_event, *used)
                run.note(step)
                if time.monotonic() > deadline:
                    break
            else:
                self._publish(run)
                progress.period_ends.append(run.latest)
        else:
            self._drained_at = None if self._stopping() else head
        self._publish(run)

    def _publish(self, run: Run) -> None:
        if run.unsaved:
            started = time.monotonic()
            with run.saving() as connection:
                run.publish(connection)
                prune(connection, run.progress, self._keep)
            self._publish_after = max(PUBLISH_SECONDS, PUBLISH_FACTOR * (time.monotonic() - started))

    def _report(self, error: Exception) -> None:
        expected, messages = isinstance(error, ServiceError | EngineError), _messages_of(error)
        logger.error("Training failed and will be retried: %s", COMMAND.lines(messages), exc_info=not expected)
        try:
            self._set_error(to_text(messages))
        except (ServiceError, LeaseLost):
            logger.debug("The failure could not be recorded in the database.")

    def _set_error(self, message: str | None) -> None:
        with self._database.writing() as connection:
            self._lease.check(connection)
            connection.execute(learning.update().values(error=message))


def _messages_of(error: Exception) -> Sequence[Message]:
    """Only our own messages are sure to hold no reported text, so another error gives only its kind."""
    if isinstance(error, ServiceError):
        return error.messages
    if isinstance(error, EngineError):
        return [message_of(error)]
    return [Message("trainer_failed", "{kind}. The trainer's log has the details.", kind=type(error).__name__)]
