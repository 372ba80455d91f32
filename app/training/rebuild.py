"""Relearning from the current labels, as a fresh service would that was sent only those, while the old model serves."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, case, func, null, select

from app.access import audit
from app.database.connection import Database
from app.database.lease import Lease
from app.database.tables import (
    cases,
    erasures,
    evaluations,
    events,
    learning,
    now,
    predictions,
    prequential,
    rebuilds,
    serving,
    vectors,
    versions,
)
from app.labels import log
from app.training.feed import Feed, pages
from app.training.run import Run
from app.versions.progress import Progress
from app.versions.settings import LEARNER, Local, portable
from app.versions.status import read_learning, read_pointer
from app.versions.store import PUBLISHED, drop_versions, prune
from app.wording.audiences import COMMAND
from app.wording.engine import message_of
from app.wording.message import Message, translatable
from app.wording.stored import to_text
from cl_engine import EngineError, Settings
from cl_engine.classifier import Classifier
from cl_engine.driver import Updated
from cl_engine.training import Training

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plan:
    """What to rebuild, read in one transaction. Labels and requests that come later wait for their turn."""

    last_request: int
    settings_request: int | None  # The last one that asks for other settings.
    settings: Settings
    last_erasure: int
    last_event: int
    latest_version: int
    dated_through: int
    labels: Sequence[int]  # Event numbers, in learning order.
    held_back: Sequence[int]  # Labels that must go on waiting during a pause, and a flush that was just asked for.


def rebuild(database: Database, lease: Lease, local: Local, keep: int, stopping: Callable[[], bool]) -> Run | None:
    """Serve the open requests. Returns the new model, or None if it was stopped or its settings failed."""
    with database.writing() as connection:
        lease.check(connection)
        drop_versions(connection, ~PUBLISHED)  # Of a broken attempt.
    with database.reading() as connection:
        plan = _plan(connection)
    logger.info("Rebuilding the model from %d labels.", len(plan.labels))
    try:
        training = Training(Classifier(plan.settings.changed(local)))
        run = Run(database, lease, training, Progress(last_event=plan.last_event), plan.latest_version)
        feed = Feed(database, training.classifier.featurizer, stopping)
        _relearn(run, feed, plan.labels)
        if stopping():
            return None
        run.progress.waiting = [*feed.unused, *plan.held_back]
        with run.saving() as connection:
            _replace_model(connection, run, plan)
            prune(connection, run.progress, keep)
    except EngineError as error:
        if plan.settings_request is None:
            raise
        logger.error("The rebuild failed, and the old model stays: %s", error)
        with database.writing() as connection:
            lease.check(connection)
            drop_versions(connection, ~PUBLISHED)
            failed = rebuilds.update().where(rebuilds.c.id == plan.settings_request)
            connection.execute(failed.values(finished_at=now(), error=to_text([message_of(error)])))
        return None
    logger.info("Rebuilt the model as version %d.", run.latest)
    return run


def _plan(connection: Connection) -> _Plan:
    head, current, before = log.head(connection), read_pointer(connection), Progress.latest(connection)
    requests = connection.execute(
        select(rebuilds).where(rebuilds.c.finished_at.is_(None)).order_by(rebuilds.c.id)
    ).all()
    changing = next((request for request in reversed(requests) if request.settings), None)
    dated_through = head if any(request.by_date for request in requests) else current.dated_through
    date = case((cases.c.last_event <= dated_through, cases.c.occurred_at), else_=null())
    labelled = select(cases.c.last_event).where(cases.c.status == "labelled")
    labels = connection.scalars(labelled.order_by(date.nulls_last(), cases.c.last_event)).all()
    paused = read_learning(connection).paused
    held_back = {number for number in labels if number > before.last_event} | {*before.waiting} if paused else set()
    just_asked = before.is_pending() & (events.c.number == head) & (events.c.kind == "flush")
    flush = connection.scalars(select(events.c.number).where(just_asked)).all()
    return _Plan(
        last_request=requests[-1].id,
        settings_request=changing.id if changing else None,
        settings=Settings.model_validate(changing.settings) if changing else LEARNER.read(connection),
        last_erasure=connection.scalar(select(func.max(erasures.c.id))) or 0,
        last_event=head,
        latest_version=current.latest_version,
        dated_through=dated_through,
        labels=[number for number in labels if number not in held_back],
        held_back=[*(number for number in labels if number in held_back), *flush],
    )


def _relearn(run: Run, feed: Feed, labels: Sequence[int]) -> None:
    for step in run.driver.run(feed.entries(pages(labels))):
        if isinstance(step, Updated):
            feed.use(step.entries)
            run.note(step)
            continue
        if run.unsaved:
            with run.saving():
                pass
        run.progress.period_ends.append(run.saved)


def _replace_model(connection: Connection, run: Run, plan: _Plan) -> None:
    covered = erasures.c.id <= plan.last_erasure
    if first_erased := connection.scalar(select(func.min(erasures.c.case_id)).where(covered)):
        _drop_versions_that_saw(connection, first_erased, plan)
    connection.execute(erasures.update().where(covered).values(case_id=None))
    for table in prequential, predictions, evaluations:  # Even a version older than an erased case may have scored it.
        connection.execute(table.delete())
    connection.execute(
        vectors.delete().where(vectors.c.embedding != (run.training.classifier.featurizer.embedding or ""))
    )
    served = rebuilds.update().where(rebuilds.c.id <= plan.last_request, rebuilds.c.finished_at.is_(None))
    connection.execute(served.values(finished_at=now()))
    run.publish(connection)
    connection.execute(serving.update().values(rebuilt_version=run.latest, dated_through=plan.dated_through))
    LEARNER.write(connection, portable(plan.settings))


def _drop_versions_that_saw(connection: Connection, first_erased: int, plan: _Plan) -> None:
    pinned = read_pointer(connection).pinned_version
    drop_versions(connection, (versions.c.version <= plan.latest_version) & (versions.c.last_event >= first_erased))
    if read_pointer(connection).pinned_version != pinned:
        notice = Message(
            "erasure_ended_rollback",
            "{at}: an erasure ended the rollback to version {version}. The model now served has learned every current "
            "label, so withdraw any that were the reason for the rollback.",
            at=now(),
            version=str(pinned),
        )
        connection.execute(learning.update().values(notice=to_text([notice])))
        audit.record(connection, audit.ERASURE, translatable("ended the rollback"), pinned)
        logger.warning(COMMAND.word(notice))
