"""What runs beside the requests, and when.

One cheap query watches the database and wakes the jobs after each commit, whichever process made it. Each job has a
thread of its own, so a long one never delays the lease. All waiting is on the monotonic clock, which nobody can set.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from app.database.connection import Database
from app.database.lease import Lease, trainer_is_alive
from app.erasure.retention import run_retention_if_due
from app.erasure.scrubbing import Scrubber
from app.errors import ServiceError
from app.metrics.comparison import Comparer
from app.metrics.evaluator import Evaluator
from app.service import Service
from app.settings import TrainerRules
from app.training import doubt_search
from app.training.sources import forget_officers
from app.training.trainer import Trainer
from app.tuning.supervisor import Supervisor
from app.versions.loading import Loader
from app.webhooks.sender import Sender
from cl_engine import EngineError

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.15
LONGEST_SLEEP_SECONDS = 5.0  # Some work falls due without a commit: a retry, the end of a rest, a new month.

Work = Callable[[], bool | None]
"""Returns True if it has more to do."""


class Job(threading.Thread):
    """Runs its work when woken, and again until that has nothing more to do, with a pause after each run."""

    def __init__(self, work: Work, pause: float, *, repeat: bool = False) -> None:
        """With `repeat`, it needs no waking."""
        super().__init__(name=work.__qualname__)
        self._work, self._pause, self._repeat = work, pause, repeat
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._last_failure: str | None = None

    def wake(self) -> None:
        """A call during a run causes another, since the run may have read too early."""
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()

    def run(self) -> None:
        while not self._stopping.is_set():
            unfinished = self._try()
            self._stopping.wait(self._pause)
            if not (unfinished or self._repeat):
                self._woken.wait(LONGEST_SLEEP_SECONDS)
            self._woken.clear()

    def _try(self) -> bool | None:
        """A failure is tried again. One that lasts is logged once."""
        try:
            unfinished = self._work()
        except Exception as error:
            if str(error) != self._last_failure:
                logger.error("%s", error, exc_info=not isinstance(error, ServiceError | EngineError))
            self._last_failure = str(error)
            return True
        self._last_failure = None
        return unfinished


class Jobs:
    """Add jobs with `follow`, `train` and `tune`; they run within `with`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._jobs: list[Job] = []
        self._woken_by_commits: list[Job] = []
        self._stopping = threading.Event()
        self._trainer: Trainer | None = None
        self._closing: list[Callable[[], None]] = []  # Called once the jobs have ended.
        self._add(Job(self._watch, POLL_SECONDS, repeat=True))
        self._after_commits(self._watch_lease, 0.5)

    def follow(self, service: Service) -> None:
        """Keep a server's snapshot, keys, similar texts, waves and the order of the desk's piles current."""
        rankings = [self._add(Job(work, 0.3)) for work in (service.ranking.work, service.gaps.work)]

        def serve() -> None:
            service.serving.refresh()
            for ranking in rankings:  # Only now, since they score with the snapshot.
                ranking.wake()

        self._after_commits(serve)
        self._after_commits(service.keyring.refresh, 0.5)
        self._after_commits(service.similar.follow, 0.5)
        self._after_commits(service.waves.follow, 0.5)

    def train(self, rules: TrainerRules, loader: Loader, *, seize: bool, only_rebuilds: bool = False) -> None:
        """Stand by for the lease; with it, learn, rebuild, evaluate, erase, apply retention and send webhooks."""
        database = self._database
        lease = Lease(database, rules.lease_seconds, seize=seize)
        self._trainer = Trainer(database, lease, loader, rules)
        scrubber = Scrubber(database)
        evaluator = Evaluator(database, lease, loader, rules.alert_drop)

        def renew() -> None:
            held = lease.held
            lease.renew()
            if lease.held != held:
                self._wake()

        def evaluate() -> bool:
            if not lease.held:
                return False
            if evaluated := evaluator.work():  # Retention keeps the scores, so they must be current.
                run_retention_if_due(database)
            return not evaluated

        self._add(Job(renew, rules.lease_seconds / 4, repeat=True))
        self._after_commits(self._trainer.build)
        if not only_rebuilds:
            self._after_commits(self._trainer.learn)
            if not rules.watch_officers:
                self._after_commits(lambda: forget_officers(database) if lease.held else None, 1.0)
            if rules.search_doubtful:
                self._after_commits(doubt_search.DoubtSearch(database, lease, loader).work, doubt_search.PAUSE_SECONDS)
            sender = Sender(database, lease)
            self._after_commits(sender.work, 0.3)
            self._closing.append(sender.close)
        self._after_commits(evaluate)
        self._after_commits(Comparer(database, lease, loader).work)
        self._after_commits(lambda: lease.held and scrubber.work(), 0.3)
        self._closing.append(lease.release)

    def tune(self, rules: TrainerRules, loader: Loader, *, standing: bool = False, seize: bool = False) -> None:
        """Run the tunings that are asked for or due. The options are those of `Supervisor` and its `Lease`."""
        if not (rules.run_tuner or standing):
            return
        supervisor = Supervisor(self._database, loader, rules.lease_seconds, standing=standing, seize=seize)
        self._after_commits(supervisor.work, min(0.5, rules.lease_seconds / 8))
        self._closing.append(supervisor.close)

    def check(self, work: Work) -> None:
        """Run a quick check after commits, and every few seconds without any."""
        self._after_commits(work, 0.5)

    def __enter__(self) -> Self:
        for job in self._jobs:
            job.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Let the trainer publish what it has learned, then free the lease for the next one."""
        if self._trainer:
            self._trainer.stop()
        for job in self._jobs:
            job.stop()
        self._stopping.set()
        for job in self._jobs:
            job.join()
        for close in self._closing:
            with suppress(ServiceError):
                close()

    def _add(self, job: Job) -> Job:
        self._jobs.append(job)
        return job

    def _after_commits(self, work: Work, pause: float = POLL_SECONDS) -> None:
        self._woken_by_commits.append(self._add(Job(work, pause)))

    def _wake(self) -> None:
        for job in self._woken_by_commits:
            job.wake()

    def _watch(self) -> None:
        with self._database.watching() as read_mark:
            seen = None
            while not self._stopping.wait(POLL_SECONDS):
                if (mark := read_mark()) != seen:
                    seen = mark
                    self._wake()

    def _watch_lease(self) -> None:
        """Look at the trainer's lease regularly, since each process times it from when it first sees a renewal."""
        with self._database.reading() as connection:
            trainer_is_alive(connection)
