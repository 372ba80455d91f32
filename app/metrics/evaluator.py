"""Scoring the latest version, beside the trainer and outside any request. It may skip versions."""

import logging
import time
from collections import defaultdict

import numpy as np
from sqlalchemy import Connection, func, select

from app.database.connection import Database, read_state
from app.database.tables import cases, evaluations, events, prequential
from app.errors import NotFound
from app.labels.classes import Classes
from app.metrics.answers import Answers
from app.metrics.figures import NO_ANSWER, Alert, Exam, compute
from app.training.lease import Lease, LeaseLost
from app.training.progress import Progress, pending_labels
from app.training.stored_settings import Local
from app.training.versions import published
from cl_engine.evaluation.scores import macro_f1
from cl_engine.features.base import Ints

logger = logging.getLogger(__name__)

BACKLOG = 100  # With more labels waiting than this, evaluation rests to leave the trainer the time.
REST_FACTOR = 5
LEAST_FOR_ALERT = 30  # Held-out labels. On fewer, a fall is mostly noise.
BASELINE_VERSIONS = 200  # After so many, a baseline is no longer recent and moves on, unless there is an alert.


class Evaluator:
    def __init__(self, database: Database, lease: Lease, local: Local, alert_drop: float) -> None:
        self._database, self._lease, self._local, self._alert_drop = database, lease, local, alert_drop
        self._rebuilt_version = 0
        self._answers = Answers(database, local)
        self._rested_at = 0.0

    def work(self) -> bool:
        """Evaluate the latest version if that is still to do. True if it has been evaluated."""
        started = time.monotonic()
        with self._database.reading() as connection:
            current = read_state(connection)
            last = connection.execute(select(evaluations.c["version", "baseline_version"])).first()
            if current.latest_version == (last.version if last else 0):
                return True
            if started < self._rested_at and pending_labels(connection) > BACKLOG:
                return False
            progress, classes = Progress.latest(connection), Classes(connection)
            exam, scored_first = _exam(connection, progress, classes), _prequential(connection, progress, classes)
        if current.rebuilt_version != self._rebuilt_version:
            self._rebuilt_version, self._answers = current.rebuilt_version, Answers(self._database, self._local)
        try:
            self._evaluate(
                current.latest_version, last and last.baseline_version, progress, classes, exam, scored_first
            )
        except (NotFound, LeaseLost):
            logger.debug("The version was replaced while it was evaluated.")
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _evaluate(
        self,
        version: int,
        baseline: int | None,
        progress: Progress,
        classes: Classes,
        exam: Exam,
        scored_first: dict[str, Ints],
    ) -> None:
        merged = np.array([classes.current.get(class_id, NO_ANSWER) for class_id in range(exam.classes)])
        live = merged[self._answers.of(version, exam, len(exam.periods))]
        ended = [merged[self._answers.of(end, exam, place + 1)] for place, end in enumerate(progress.period_ends)]
        figures = compute(exam, live, ended + [live] * (len(progress.periods) - len(ended)), scored_first)
        if baseline is not None:
            baseline, figures.alert = self._compare(
                version, live, baseline, merged[self._answers.of(baseline, exam, 0)], exam
            )
        with self._database.writing() as connection:
            kept = set(published(connection))
            if self._lease.check(connection).rebuilt_version != self._rebuilt_version or version not in kept:
                raise NotFound
            self._answers.store(connection, kept)
            connection.execute(evaluations.delete())
            connection.execute(
                evaluations.insert().values(
                    version=version, baseline_version=baseline or version, figures=figures.model_dump()
                )
            )

    def _compare(self, version: int, live: Ints, baseline: int, earlier: Ints, exam: Exam) -> tuple[int, Alert | None]:
        """The next baseline, and an alert if the fall from this one is sharp. Both are scored on the same cases."""
        shared = earlier != NO_ANSWER
        now, then = macro_f1(exam.counts(live, shared)), macro_f1(exam.counts(earlier, shared))
        if now is None or then is None or shared.sum() < LEAST_FOR_ALERT or now >= then:
            return version, None
        if then - now >= self._alert_drop:
            return baseline, Alert(version=version, f1=now, baseline_version=baseline, baseline_f1=then)
        return version if version - baseline > BASELINE_VERSIONS else baseline, None


def _exam(connection: Connection, progress: Progress, classes: Classes) -> Exam:
    held_out = select(cases.c.id, cases.c.period, events.c.class_id).join_from(cases, events)
    rows = connection.execute(
        held_out.where(cases.c.split == "test", progress.is_in_force()).order_by(cases.c.id)
    ).all()
    places = {
        name: place for place, name in enumerate(dict.fromkeys([*progress.periods, *(row.period for row in rows)]))
    }
    return Exam(
        cases=np.array([row.id for row in rows], np.int64),
        truth=np.array([classes.current[row.class_id] for row in rows], np.int64),
        period_of=np.array([places[row.period] for row in rows], np.int64),
        periods=list(places),
        classes=max(classes.current, default=0) + 1,
    )


def _prequential(connection: Connection, progress: Progress, classes: Classes) -> dict[str, Ints]:
    """By period, the confusion matrix of what was answered for each training case just before it was learned."""
    cell = cases.c.period, events.c.class_id, prequential.c.class_id
    query = select(*cell, func.count()).join_from(cases, events).join(prequential, prequential.c.case_id == cases.c.id)
    size = max(classes.current, default=0) + 1
    counts: dict[str, Ints] = defaultdict(lambda: np.zeros((size, size), np.int64))
    for period, truth, answer, count in connection.execute(query.where(progress.is_in_force()).group_by(*cell)):
        counts[period][classes.current[truth], classes.current[answer]] += count
    return counts
