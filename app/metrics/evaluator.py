"""Scoring the latest version, beside the trainer and outside any request. It may skip versions."""

import logging
import time
from collections.abc import Sequence
from itertools import chain

import numpy as np
from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import evaluations, period_ends, versions
from app.errors import NotFound
from app.labels.classes import Classes
from app.metrics.figures import Alert
from app.metrics.intervals import score
from app.metrics.ledger import Cases, Ledger, after_merges
from app.metrics.past import stored_figures
from app.metrics.scoring import compute
from app.versions.answers import NO_ANSWER, Answers, answers_in, stored_answers
from app.versions.lineages import IS_ACTIVE, Lineage, active_lineage, lineage_of
from app.versions.loading import Loader
from app.versions.progress import Progress, has_backlog
from app.versions.published import PUBLISHED
from cl_engine.features.base import Ints

logger = logging.getLogger(__name__)

REST_FACTOR = 4  # While versions keep coming, it rests this many times as long as it worked, for others' sake.
QUIET_SECONDS = 3  # The rest ends once a version has stood so long without a backlog.
LEAST_FOR_ALERT = 30  # Held-out labels. On fewer, a fall is mostly noise.
BASELINE_VERSIONS = 200  # After so many, a baseline is no longer recent and moves on, unless there is an alert.


class Evaluator:
    def __init__(self, database: Database, lease: Lease, loader: Loader, alert_drop: float) -> None:
        self._database, self._lease, self._loader, self._alert_drop = database, lease, loader, alert_drop
        self._answers, self._ledger = Answers(database, loader), Ledger(0)
        self._rested_at = 0.0
        self._seen = 0, 0.0  # The latest version, and since when it is.

    def work(self, *, may_rest: bool = True) -> bool:
        """Evaluate the latest version if that is still to do. True if it has been evaluated."""
        started = time.monotonic()
        with self._database.reading() as connection:
            active = active_lineage(connection)
            last = connection.execute(select(evaluations.c.version)).first()
            if active.head_version == (last.version if last else 0):
                return True
            if active.head_version != self._seen[0]:
                self._seen = active.head_version, started
            busy = started < self._seen[1] + QUIET_SECONDS or has_backlog(connection)
            if may_rest and busy and started < self._rested_at:
                return False
            progress, classes = Progress.latest(connection), Classes(connection)
            went_back = progress.last_event < self._ledger.progress.last_event  # After a damaged checkpoint.
            if active.id != self._ledger.lineage_id or went_back:
                self._answers, self._ledger = Answers(self._database, self._loader), Ledger(active.id)
            self._ledger.follow(connection, progress, classes)
            periods = connection.scalar(select(versions.c.periods).where(versions.c.version == active.head_version))
            own_ends = select(period_ends.c.version).where(period_ends.c.lineage_id == active.id)
            ends = connection.scalars(own_ends.order_by(period_ends.c.place)).all()
            baseline = _baseline(connection, active)
        try:
            self._evaluate(active.head_version, baseline, periods or [], ends, classes)
        except (NotFound, LeaseLost):
            logger.debug("The version was replaced while it was evaluated.")
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _evaluate(
        self, version: int, baseline: int | None, periods: Sequence[str], ends: Sequence[int], classes: Classes
    ) -> None:
        merged = after_merges(classes)
        known = self._ledger.cases(merged, periods)
        exam = known.where(known.flags["held_out"])

        def answers_of(version: int, wanted: np.ndarray) -> Ints:
            answers = np.full(len(exam.ids), NO_ANSWER)
            answers[wanted] = self._answers.of(version, exam.ids[wanted])
            return merged.take(answers)

        live = answers_of(version, exam.period_of >= 0)
        ended = (answers_of(end, exam.period_of <= place) for place, end in enumerate(ends))
        figures = compute(
            known,
            live,
            chain(ended, [live] * (len(periods) - len(ends))),
            self._ledger.vocabulary.new_shares(known.periods),
        )
        if baseline is not None:
            with self._database.reading() as connection:
                earlier = merged[answers_in(stored_answers(connection, baseline), exam.ids)]
            baseline, figures.alert = self._compare(version, live, baseline, earlier, exam)
        self._answers.keep_only(ends)
        with self._database.writing() as connection:
            self._lease.check(connection)
            if connection.scalar(PUBLISHED.where(versions.c.version == version, IS_ACTIVE)) is None:
                return  # A rebuild or a later version has taken its place.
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


def _baseline(connection: Connection, active: Lineage) -> int | None:
    """A rebuild starts afresh, unless an alert stands: relearning the same bad labels must not end that."""
    baseline = connection.scalar(select(evaluations.c.baseline_version))
    lineage = lineage_of(connection, baseline or 0)
    return baseline if lineage and (lineage.id == active.id or stored_figures(connection)[1].alert) else None
