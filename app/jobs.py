"""What runs beside the requests. Each job has a thread of its own, so a long one never delays the lease."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from app.database.connection import Database
from app.database.tables import now
from app.erasure.retention import run_retention_if_due
from app.errors import ServiceError
from app.metrics.evaluator import Evaluator
from app.service import Service
from app.settings import ServiceSettings
from app.training.lease import Lease
from app.training.stored_settings import Local
from app.training.trainer import Trainer
from cl_engine import EngineError

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.15  # Jobs poll, because APScheduler loses a wake-up that comes while the job runs.


class Jobs:
    def __init__(self) -> None:
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # It warns of every run skipped while a job is busy.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(10)},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._trainer: Trainer | None = None
        self._lease: Lease | None = None

    def follow(self, service: Service) -> None:
        """Keep a server's snapshot, keys, similar texts and inbox order current."""
        self.every(POLL_SECONDS, service.serving.refresh)
        self.every(0.5, service.keyring.refresh)
        self.every(0.5, service.similar.follow)
        self.every(0.3, service.ranking.work)

    def train(self, database: Database, settings: ServiceSettings, local: Local, *, seize: bool) -> None:
        """Stand by for the lease; while holding it, learn, evaluate and apply retention."""
        lease = self._lease = Lease(database, settings.lease_seconds, seize=seize)
        self._trainer = Trainer(database, lease, local, settings.keep_versions)
        evaluator = Evaluator(database, lease, local, settings.alert_drop)

        def evaluate() -> None:
            if lease.held and evaluator.work():  # Retention keeps the scores, so they must be current.
                run_retention_if_due(database)

        self.every(settings.lease_seconds / 4, lease.renew)
        self.every(POLL_SECONDS, self._trainer.work)
        self.every(POLL_SECONDS, evaluate)

    def every(self, seconds: float, job: Callable[[], object]) -> None:
        """Run a job from now on. A failure that lasts is logged once, not at every run."""
        last_failure = ""

        def run() -> None:
            nonlocal last_failure
            try:
                job()
                last_failure = ""
            except Exception as error:
                if str(error) != last_failure:
                    logger.error("%s", error, exc_info=not isinstance(error, ServiceError | EngineError))
                last_failure = str(error)

        self._scheduler.add_job(run, "interval", seconds=seconds, next_run_time=now())

    def __enter__(self) -> "Jobs":
        self._scheduler.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Let the trainer publish what it has learned, then free the lease for the next one."""
        if self._trainer:
            self._trainer.stop()
        self._scheduler.shutdown()
        if self._lease:
            with suppress(ServiceError):
                self._lease.release()
