"""Scoring the latest version, beside the trainer and outside any request. It may skip versions."""

import logging
import time

import numpy as np
from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import evaluations, period_ends, versions
from app.labels.form import Form
from app.metrics.alert import BASELINE_IS_UNSCORED, Baseline, read_baseline
from app.metrics.intervals import Sample
from app.metrics.periods import Periods
from app.versions.answers import NO_PAIRS, Answers
from app.versions.lineages import IS_ACTIVE, Lineage, active_lineage
from app.versions.loading import Loader
from app.versions.progress import Progress, has_backlog
from app.versions.published import PUBLISHED
from cl_engine.features.base import Ints

logger = logging.getLogger(__name__)

REST_FACTOR = 4  # While versions keep coming, it rests this many times as long as it worked, for others' sake.
QUIET_SECONDS = 3  # The rest ends once a version has stood so long without a backlog.

_LAST = select(evaluations.c.version, BASELINE_IS_UNSCORED.label("baseline_is_unscored"))
_BASELINES = select(*evaluations.c["question_id", "baseline_version"])


class Evaluator:
    def __init__(self, database: Database, lease: Lease, loader: Loader, alert_drop: float) -> None:
        self._database, self._lease, self._loader, self._alert_drop = database, lease, loader, alert_drop
        self._answers, self._lineage_id = Answers(database, loader), 0
        self._periods: dict[int, Periods] = {}  # By question.
        self._rested_at = 0.0
        self._seen = 0, 0.0  # The latest version, and when it was first seen.

    def work(self, *, may_rest: bool = True) -> bool:
        """Evaluate the latest version if that is still to do. True if it has been evaluated."""
        started = time.monotonic()
        with self._database.reading() as connection:
            active = active_lineage(connection)
            last = connection.execute(_LAST).all()
            is_evaluated = active.head_version == (last[0].version if last else 0)
            if is_evaluated and not any(row.baseline_is_unscored for row in last):
                return True
            if may_rest and self._is_resting(connection, active):
                return False
            form = Form(connection)
            stored_baselines: dict[int, int | None] = dict(connection.execute(_BASELINES).all())
            baselines = {id: read_baseline(connection, active, id) for id in form.by_id}
            ends = self._follow(connection, active, form)
        rows = [self._evaluate(active.head_version, id, baseline) for id, baseline in baselines.items()]
        self._answers.keep_only(ends)
        try:
            self._store(active.head_version, rows, stored_baselines)
        except LeaseLost:
            logger.debug("Lost the lease while evaluating.")
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _is_resting(self, connection: Connection, active: Lineage) -> bool:
        """A rebuilt model is evaluated at once. While erasures trickle in, the next might replace it before long."""
        now = time.monotonic()
        if active.head_version != self._seen[0]:
            self._seen = active.head_version, now
        if active.id != self._lineage_id or now >= self._rested_at:
            return False
        return now < self._seen[1] + QUIET_SECONDS or has_backlog(connection)

    def _follow(self, connection: Connection, active: Lineage, form: Form) -> list[int]:
        """Bring the cache up to the lineage's head. Returns the versions that stand at its periods' ends."""
        progress = Progress.latest(connection)
        trained = connection.scalar(select(versions.c.periods).where(versions.c.version == active.head_version))
        own_ends = select(period_ends.c.version).where(period_ends.c.lineage_id == active.id)
        ends = list(connection.scalars(own_ends.order_by(period_ends.c.place)))
        kept = {id: periods for id, periods in self._periods.items() if id in form.by_id}
        if active.id != self._lineage_id or not all(kept[id].can_follow(progress, form.by_id[id], ends) for id in kept):
            self._answers, kept = Answers(self._database, self._loader), {}
        self._lineage_id = 0  # So that all is read afresh after a failure.
        self._periods = {id: kept.get(id) or Periods(active.id, question) for id, question in form.by_id.items()}
        for id, periods in self._periods.items():
            periods.follow(connection, progress, form.by_id[id], trained or [], ends)
        self._lineage_id = active.id
        return ends

    def _evaluate(self, version: int, question_id: int, baseline: Baseline | None) -> dict[str, object]:
        """The question's row of `evaluations`, with the baseline for the next evaluation."""
        periods, next_baseline = self._periods[question_id], version

        def answers_of(version: int, case_ids: Ints) -> Ints:
            return periods.codebook.answers_in(self._answers.of(version, case_ids).get(question_id, NO_PAIRS), case_ids)

        figures = periods.figures(version, answers_of)
        if baseline:
            case_ids, truth, weights = periods.held_out()
            shared = np.isin(case_ids, baseline.case_ids)
            live, earlier = (answers_of(each, case_ids[shared]) for each in (version, baseline.version))
            next_baseline, figures.alert = baseline.compare(
                periods.codebook, version, Sample(truth[shared], live, weights[shared]), earlier, self._alert_drop
            )
        return {"question_id": question_id, "baseline_version": next_baseline, "figures": figures.model_dump()}

    def _store(self, version: int, rows: list[dict[str, object]], stored_baselines: dict[int, int | None]) -> None:
        """Unless the version has lost its place meanwhile, or the trainer has changed a baseline."""
        with self._database.writing() as connection:
            self._lease.check(connection)
            if (
                connection.scalar(PUBLISHED.where(versions.c.version == version, IS_ACTIVE))
                and dict(connection.execute(_BASELINES).all()) == stored_baselines
            ):
                connection.execute(evaluations.delete())
                connection.execute(evaluations.insert().values(version=version), rows)
