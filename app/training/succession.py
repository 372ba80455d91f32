"""Which lineages there should be, and how one takes another's place.

Rebuilds, erasures, tunings, pauses and rollbacks only record what is wanted. The trainer compares that with the
lineages that there are, and begins or ends some.
"""

import logging
from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import ColumnElement, Connection, func, select

from app.access import audit
from app.database.tables import comparisons, evaluations, now, rebuilds, sources, tunings, versions
from app.labels.rebuilds import IS_OPEN, Reason, newest_rebuild, rebuild_is_due, request_rebuild
from app.labels.revocation import TuningStatus, end_tunings
from app.training.recovery import recover
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.erased import knows_erased_case
from app.versions.learning import read_learning
from app.versions.lineages import (
    Lineage,
    Status,
    active_lineage,
    begin_lineage,
    change_lineage,
    lineage_of,
    live_lineages,
)
from app.versions.pruning import drop, retire
from app.versions.published import move_pin, read_pointer, resume_if_clean
from app.versions.settings import stored_settings
from app.versions.tunings import UsableEncoders
from app.wording.message import Message, translatable
from app.wording.stored import to_text
from cl_engine import Settings

logger = logging.getLogger(__name__)

_LAST_ORDER = select(rebuilds).where(IS_OPEN, rebuilds.c.settings.is_not(None)).order_by(rebuilds.c.id.desc())
_LOST = select(versions.c.version).where(~HAS_WEIGHTS)


def due_changes(connection: Connection) -> Iterator[Callable[[], object]]:
    """A function for each change that is due. Once one has run on this connection, the rest are out of date."""
    live, paused = live_lineages(connection), read_learning(connection).paused
    pinned = read_pointer(connection).pinned_version
    active, lost = live.pop(Status.ACTIVE), set(connection.scalars(_LOST))
    usable = UsableEncoders(connection)
    if usable.unfinished and not usable.unfinished.suits(coming_settings(connection) or active.settings):
        yield partial(revoke_for_other_settings, connection, usable.unfinished.id)
    if active.tuning_id not in usable and not rebuild_is_due(connection):
        yield partial(request_rebuild, connection, Reason.REVOCATION)
    if Status.BUILDING not in live and (usable.arriving or rebuild_is_due(connection)):
        yield partial(_begin_rebuild, connection, active, usable)
    if (
        pinned
        and Status.ROLLBACK not in live
        and (original := lineage_of(connection, pinned))
        and (pinned in lost or original.tuning_id not in usable or knows_erased_case(connection, pinned))
    ):
        yield partial(_begin_relearning, connection, pinned, original, usable)
    for lineage in live.values():
        unwanted = lineage.replaces_version not in {None, pinned} or lineage.tuning_id not in usable
        if unwanted or lineage.head_version in lost or lineage.must_start_over(newest_rebuild(connection), paused):
            yield partial(_start_over, connection, lineage)
    if active.head_version in lost and not rebuild_is_due(connection):
        yield partial(recover, connection, active)


def coming_settings(connection: Connection) -> Settings | None:
    """The settings that an operator has asked for, in a rebuild that is not finished."""
    order = connection.execute(_LAST_ORDER).first()
    return Settings.model_validate(order.settings) if order else None


def settings_ahead(connection: Connection) -> Settings | None:
    """The stored ones, or those that an unfinished rebuild will store. None before a server or a rebuild has run."""
    return coming_settings(connection) or stored_settings(connection)


def revoke_for_other_settings(connection: Connection, tuning_id: int) -> None:
    reason = Message("tuned_for_other_settings", "The preset or the encoder has changed since it began.")
    end_tunings(connection, tunings.c.id == tuning_id, TuningStatus.REVOKED, to_text([reason]))


def dated_through(connection: Connection, *lineages: Lineage) -> int:
    """Labels that one rebuild has put in the order of their dates stay so in later ones."""
    asked = connection.scalar(select(func.max(rebuilds.c.last_event)).where(IS_OPEN, rebuilds.c.by_date)) or 0
    return max([asked, *(lineage.dated_through for lineage in lineages)])


def finish_catching_up(connection: Connection, lineage: Lineage, version: int) -> None:
    """Call in the transaction that saves the version."""
    change_lineage(connection, lineage, caught_up_version=version)
    if lineage.status == Status.BUILDING:
        make_active(connection, lineage)
        logger.info("Rebuilt the model as version %d.", version)
    elif lineage.status == Status.ROLLBACK:
        if read_pointer(connection).pinned_version != lineage.replaces_version:
            return drop(connection, lineage)
        retire(connection, lineage)
        move_pin(connection, version)
        for baseline in evaluations.c.baseline_version, *sources.c["baseline_version", "next_baseline_version"]:
            moved = baseline.table.update().where(baseline == lineage.replaces_version)
            connection.execute(moved.values({baseline: version}))
        subject = f"{lineage.replaces_version} → {version}"
        audit.record(connection, audit.ERASURE, translatable("relearned the rolled-back version"), subject)


def make_active(connection: Connection, lineage: Lineage) -> None:
    """Retire the active lineage in favour of this one, and close the rebuild requests that this one fulfils."""
    answered = IS_OPEN & (rebuilds.c.id <= lineage.rebuild)
    if lineage.status == Status.CANDIDATE or connection.execute(_LAST_ORDER.where(answered)).first():
        connection.execute(evaluations.update().values(baseline_version=None))  # An operator's choice ends an alert.
    retire(connection, active_lineage(connection))
    change_lineage(connection, lineage, status=Status.ACTIVE)
    promoted = tunings.update().where(_brings_tuning(lineage))
    if connection.execute(promoted.values(status=TuningStatus.PROMOTED, promoted_at=now())).rowcount:
        audit.record(connection, audit.TRAINER, translatable("promoted a tuning"), lineage.tuning_id)
    connection.execute(comparisons.delete())
    connection.execute(rebuilds.update().where(answered).values(finished_at=now()))
    resume_if_clean(connection)


def give_up_tuning(connection: Connection, lineage: Lineage, error: str) -> bool:
    """End a tuning whose encoder the lineage cannot learn with, so that it holds up no rebuild."""
    return end_tunings(connection, _brings_tuning(lineage), TuningStatus.FAILED, error)


def give_up_order(connection: Connection, lineage: Lineage, error: str) -> bool:
    """End a rebuild that an operator asked for, whose settings cannot run. Any other must be tried again."""
    order = connection.execute(_LAST_ORDER.where(rebuilds.c.id <= lineage.rebuild)).first()
    if lineage.status != Status.BUILDING or order is None:
        return False
    connection.execute(rebuilds.update().where(rebuilds.c.id == order.id).values(finished_at=now(), error=error))
    drop(connection, lineage)
    return True


def _brings_tuning(lineage: Lineage) -> ColumnElement[bool]:
    return (tunings.c.id == lineage.tuning_id) & (tunings.c.status == TuningStatus.WAITING)


def _begin_rebuild(connection: Connection, active: Lineage, usable: UsableEncoders) -> None:
    """One lineage answers the open requests and brings a new encoder, so that neither can keep the other waiting."""
    settings = coming_settings(connection) or active.settings
    begin_lineage(
        connection,
        Status.BUILDING,
        settings,
        rebuild=newest_rebuild(connection),
        dated_through=dated_through(connection, active),
        tuning_id=usable.for_settings(settings, usable.arriving.id if usable.arriving else None, active.tuning_id),
    )


def _begin_relearning(connection: Connection, version: int, original: Lineage, usable: UsableEncoders) -> None:
    begin_lineage(
        connection,
        Status.ROLLBACK,
        original.settings,
        rebuild=newest_rebuild(connection),
        replaces_version=version,
        tuning_id=usable.for_settings(original.settings, original.tuning_id),
    )


def _start_over(connection: Connection, lineage: Lineage) -> None:
    """Only a candidate needs a successor here. The others get one if the reason for them still stands."""
    drop(connection, lineage)
    if lineage.status == Status.CANDIDATE:
        begin_lineage(
            connection,
            Status.CANDIDATE,
            lineage.settings,
            embedding=lineage.embedding,
            rebuild=newest_rebuild(connection),
            dated_through=dated_through(connection, lineage, *live_lineages(connection).values()),
            tuning_id=UsableEncoders(connection).for_settings(lineage.settings, active_lineage(connection).tuning_id),
        )
