"""Scoring the latest version, beside the trainer and outside any request. It may skip versions."""

import logging
import time

import numpy as np
from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import evaluations, period_ends, versions
from app.labels.classes import Classes
from app.metrics.alert import BASELINE_IS_UNSCORED, Baseline, read_baseline
from app.metrics.figures import Figures
from app.metrics.ledger import after_merges
from app.metrics.periods import Periods
from app.versions.answers import Answers
from app.versions.lineages import IS_ACTIVE, Lineage, active_lineage
from app.versions.loading import Loader
from app.versions.progress import Progress, has_backlog
from app.versions.published import PUBLISHED
from cl_engine.features.base import Ints

logger = logging.getLogger(__name__)

REST_FACTOR = 4  # While versions keep coming, it rests this many times as long as it worked, for others' sake.
QUIET_SECONDS = 3  # The rest ends once a version has stood so long without a backlog.

_LAST = select(*evaluations.c["version", "baseline_version"], BASELINE_IS_UNSCORED.label("baseline_is_unscored"))


class Evaluator:
    def __init__(self, database: Database, lease: Lease, loader: Loader, alert_drop: float) -> None:
        self._database, self._lease, self._loader, self._alert_drop = database, lease, loader, alert_drop
        self._answers, self._periods = Answers(database, loader), Periods(0)
        self._rested_at = 0.0
        self._seen = 0, 0.0  # The latest version, and since when it is.

    def work(self, *, may_rest: bool = True) -> bool:
        """Evaluate the latest version if that is still to do. True if it has been evaluated."""
        started = time.monotonic()
        with self._database.reading() as connection:
            active = active_lineage(connection)
            last = connection.execute(_LAST).first()
            if active.head_version == (last.version if last else 0) and not (last and last.baseline_is_unscored):
                return True
            if may_rest and self._is_resting(connection, active):
                return False
            classes, baseline = Classes(connection), read_baseline(connection, active)
            ends = self._follow(connection, active, classes)
        figures, next_baseline = self._evaluate(active.head_version, baseline, after_merges(classes))
        self._answers.keep_only(ends)
        try:
            self._store(active.head_version, figures, last.baseline_version if last else None, next_baseline)
        except LeaseLost:
            logger.debug("Lost the lease while evaluating.")
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _is_resting(self, connection: Connection, active: Lineage) -> bool:
        """A rebuilt model is evaluated at once. While erasures trickle in, the next might replace it before long."""
        now = time.monotonic()
        if active.head_version != self._seen[0]:
            self._seen = active.head_version, now
        if active.id != self._periods.lineage_id or now >= self._rested_at:
            return False
        return now < self._seen[1] + QUIET_SECONDS or has_backlog(connection)

    def _follow(self, connection: Connection, active: Lineage, classes: Classes) -> list[int]:
        """Bring the cache up to the lineage's head. Returns the versions that stand at its periods' ends."""
        progress = Progress.latest(connection)
        trained = connection.scalar(select(versions.c.periods).where(versions.c.version == active.head_version))
        own_ends = select(period_ends.c.version).where(period_ends.c.lineage_id == active.id)
        ends = list(connection.scalars(own_ends.order_by(period_ends.c.place)))
        if active.id != self._periods.lineage_id or not self._periods.can_follow(progress, classes, ends):
            self._answers, self._periods = Answers(self._database, self._loader), Periods(active.id)
        try:
            self._periods.follow(connection, progress, classes, trained or [], ends)
        except Exception:
            self._periods = Periods(0)
            raise
        return ends

    def _evaluate(self, version: int, baseline: Baseline | None, merged: Ints) -> tuple[Figures, int]:
        """The figures, and the baseline for the next evaluation."""

        def answers_of(version: int, case_ids: Ints) -> Ints:
            return merged[self._answers.of(version, case_ids)]

        figures = self._periods.figures(version, answers_of)
        if baseline is None:
            return figures, version
        case_ids, truth = self._periods.held_out()
        shared = np.isin(case_ids, baseline.case_ids)
        live, earlier = (answers_of(each, case_ids[shared]) for each in (version, baseline.version))
        next_baseline, figures.alert = baseline.compare(version, truth[shared], live, earlier, self._alert_drop)
        return figures, next_baseline

    def _store(self, version: int, figures: Figures, stored_baseline: int | None, next_baseline: int) -> None:
        """Unless the version has lost its place meanwhile, or the trainer has changed the baseline."""
        row = {"version": version, "baseline_version": next_baseline, "figures": figures.model_dump()}
        with self._database.writing() as connection:
            self._lease.check(connection)
            if (
                connection.scalar(PUBLISHED.where(versions.c.version == version, IS_ACTIVE))
                and connection.scalar(select(evaluations.c.baseline_version)) == stored_baseline
            ):
                connection.execute(evaluations.delete())
                connection.execute(evaluations.insert().values(row))
