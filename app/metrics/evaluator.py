"""Scoring the latest version, beside the trainer and outside any request. It may skip versions."""

import logging
import time
from itertools import chain

import numpy as np
from sqlalchemy import select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import evaluations
from app.errors import NotFound
from app.labels.classes import Classes
from app.metrics.answers import Answers, after_merges
from app.metrics.figures import Alert
from app.metrics.intervals import NO_ANSWER, score
from app.metrics.ledger import Cases, Ledger
from app.metrics.scoring import compute
from app.versions.progress import Progress, has_backlog
from app.versions.settings import Local
from app.versions.status import read_pointer
from app.versions.store import published
from cl_engine.features.base import Ints

logger = logging.getLogger(__name__)

REST_FACTOR = 4  # While versions keep coming, it rests this many times as long as it worked, for others' sake.
QUIET_SECONDS = 3  # The rest ends once a version has stood so long without a backlog.
LEAST_FOR_ALERT = 30  # Held-out labels. On fewer, a fall is mostly noise.
BASELINE_VERSIONS = 200  # After so many, a baseline is no longer recent and moves on, unless there is an alert.


class Evaluator:
    def __init__(self, database: Database, lease: Lease, local: Local, alert_drop: float) -> None:
        self._database, self._lease, self._local, self._alert_drop = database, lease, local, alert_drop
        self._rebuilt_version = 0
        self._answers, self._ledger = Answers(database, local), Ledger()
        self._rested_at = 0.0
        self._seen = 0, 0.0  # The latest version, and since when it is.

    def work(self, *, may_rest: bool = True) -> bool:
        """Evaluate the latest version if that is still to do. True if it has been evaluated."""
        started = time.monotonic()
        with self._database.reading() as connection:
            current = read_pointer(connection)
            last = connection.execute(select(evaluations.c.version, evaluations.c.baseline_version)).first()
            if current.latest_version == (last.version if last else 0):
                return True
            if current.latest_version != self._seen[0]:
                self._seen = current.latest_version, started
            busy = started < self._seen[1] + QUIET_SECONDS or has_backlog(connection)
            if may_rest and busy and started < self._rested_at:
                return False
            progress, classes = Progress.latest(connection), Classes(connection)
            went_back = progress.last_event < self._ledger.progress.last_event  # After a damaged checkpoint.
            if current.rebuilt_version != self._rebuilt_version or went_back:
                self._rebuilt_version = current.rebuilt_version
                self._answers, self._ledger = Answers(self._database, self._local), Ledger()
            self._ledger.follow(connection, progress, classes)
        try:
            self._evaluate(current.latest_version, last.baseline_version if last else None, progress, classes)
        except (NotFound, LeaseLost):
            logger.debug("The version was replaced while it was evaluated.")
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _evaluate(self, version: int, baseline: int | None, progress: Progress, classes: Classes) -> None:
        merged = after_merges(classes)
        known = self._ledger.cases(merged)
        exam = known.where(known.flags["held_out"])
        live = merged[self._answers.of(version, exam, len(exam.periods))]
        ended = (merged[self._answers.of(end, exam, place + 1)] for place, end in enumerate(progress.period_ends))
        rows = chain(ended, [live] * (len(progress.periods) - len(progress.period_ends)))
        figures = compute(known, live, rows, self._ledger.vocabulary.new_shares(known.periods))
        if baseline is not None:
            baseline, figures.alert = self._compare(
                version, live, baseline, merged[self._answers.of(baseline, exam, 0)], exam
            )
        with self._database.writing() as connection:
            kept = set(published(connection))
            self._lease.check(connection)
            if read_pointer(connection).rebuilt_version != self._rebuilt_version or version not in kept:
                return  # A rebuild or a later version has taken its place.
            self._answers.store(connection, kept)
            connection.execute(evaluations.delete())
            connection.execute(
                evaluations.insert().values(
                    version=version, baseline_version=baseline or version, figures=figures.model_dump()
                )
            )

    def _compare(self, version: int, live: Ints, baseline: int, earlier: Ints, exam: Cases) -> tuple[int, Alert | None]:
        """The next baseline, and an alert if the fall from this one is sharp. Both are scored on the same cases."""
        shared = earlier != NO_ANSWER
        now, then = (score(exam.truth, answers, shared.astype(np.int64), 2).value(1) for answers in (live, earlier))
        if now is None or then is None or shared.sum() < LEAST_FOR_ALERT or now >= then:
            return version, None
        if then - now >= self._alert_drop:
            return baseline, Alert(version=version, f1=now, baseline_version=baseline, baseline_f1=then)
        return version if version - baseline > BASELINE_VERSIONS else baseline, None
