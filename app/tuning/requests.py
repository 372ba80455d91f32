"""Asking for a tuning, as an operator or because one is due. Requests go through the database, to any tuner."""

from sqlalchemy import Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import cases, now, tunings
from app.errors import Conflict, NotFound
from app.labels import log
from app.labels.revocation import UNDER_WAY, TuningStatus, end_tunings
from app.labels.tallies import count_labelled
from app.training.requests import order_rebuild
from app.training.succession import settings_ahead
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage
from app.versions.trial import differing_names
from app.versions.tunings import IS_UNFINISHED, Tuning, UsableEncoders
from app.wording.message import translatable
from cl_engine import Settings
from cl_engine.settings import LEAST_TO_TUNE

LEAST_SHARE = 1 / 64


def order_tuning(connection: Connection, caller: Caller) -> int:
    """Returns the tuning's id, which is that of the one under way if there is one."""
    settings = settings_ahead(connection)
    if not (settings and settings.tuning.enabled):
        raise Conflict(
            "tuning_is_off",
            "Only the preset accurate tunes its encoder. Switch to it first.",
            hint="The admin page's switch keeps your settings; `replaydesk rebuild --preset accurate` resets them.",
        )
    if unfinished := Tuning.read(connection, IS_UNFINISHED):
        if unfinished.status in UNDER_WAY:
            return unfinished.id
        raise Conflict("tuning_waits", "The last tuning has won, and is not promoted yet. Wait for that, or cancel it.")
    if (labels := training_labels(connection)) < LEAST_TO_TUNE:
        raise Conflict(
            "too_few_labels_to_tune",
            "Tuning takes at least {limit} labels that are not held out, and there are {count}.",
            limit=LEAST_TO_TUNE,
            count=labels,
        )
    tuning_id = request_tuning(connection, settings)
    audit.record(connection, caller.name, translatable("asked for a tuning"), tuning_id)
    return tuning_id


def cancel_tuning(connection: Connection, caller: Caller, tuning_id: int) -> None:
    """A repeat does nothing."""
    if not (tuning := Tuning.read(connection, tunings.c.id == tuning_id)):
        raise NotFound("unknown_tuning", "There is no tuning {id}.", id=str(tuning_id))
    if end_tunings(connection, (tunings.c.id == tuning_id) & IS_UNFINISHED, TuningStatus.CANCELLED, None):
        audit.record(connection, caller.name, translatable("cancelled a tuning"), tuning_id)
    elif tuning.status != TuningStatus.CANCELLED:
        raise Conflict("tuning_ended", "Tuning {id} has already ended.", id=str(tuning_id))


def switch_tuning(connection: Connection, caller: Caller, *, on: bool) -> None:
    """Rebuild as `accurate` or `balanced`. Unlike naming a preset, this keeps the settings that the office changed."""
    present = settings_ahead(connection)
    if present and present.tuning.enabled != on:
        own = {name: present.flat()[name] for name in differing_names(present, Settings.of(present.preset))}
        order_rebuild(connection, caller, "accurate" if on else "balanced", own | {"tuning.enabled": on}, by_date=False)


def training_labels(connection: Connection) -> int:
    return count_labelled(connection, split="train")


def present_labels(connection: Connection) -> dict[str, int]:
    """A tuning's columns for the labels that it begins with."""
    return {"labels": training_labels(connection), "last_event": log.head(connection)}


def due_at(connection: Connection, settings: Settings) -> int:
    """The number of training labels at which the next tuning starts by itself."""
    if not (last := Tuning.read(connection)):
        return settings.tuning.least
    left_in_use = last.id if last.status == TuningStatus.PROMOTED else last.rival_id
    is_outdated = not last.suits(settings) or left_in_use != _in_use(connection)
    was_short = last.share < 1 and last.status in {TuningStatus.PROMOTED, TuningStatus.LOST}
    if last.status == TuningStatus.REVOKED or is_outdated or was_short:
        return LEAST_TO_TUNE
    return settings.tuning.next_at(training_labels(connection) - _training_labels_after(connection, last))


def is_due(connection: Connection) -> bool:
    settings = settings_ahead(connection)
    return bool(
        settings
        and settings.tuning.enabled
        and not (read_learning(connection).paused or Tuning.read(connection, IS_UNFINISHED))
        and training_labels(connection) >= due_at(connection, settings)
    )


def request_tuning(connection: Connection, settings: Settings) -> int:
    row = tunings.insert().values(
        status=TuningStatus.REQUESTED,
        requested_at=now(),
        encoder=settings.encoder,
        **present_labels(connection),
        share=_share(connection),
        rival_id=_in_use(connection),
    )
    return int(connection.execute(row.returning(tunings.c.id)).scalar_one())


def _training_labels_after(connection: Connection, tuning: Tuning) -> int:
    """Growth is counted in new labels, since under retention the number of all labels stands still."""
    # The second condition follows from the first, and lets an index pass over the earlier cases.
    later = select(func.count()).where(cases.c.id > tuning.last_event, cases.c.last_event > tuning.last_event)
    return connection.execute(later.where(cases.c.status == "labelled", cases.c.split == "train")).scalar_one()


def _in_use(connection: Connection) -> int | None:
    """The tuning whose encoder the active lineage has, and may keep."""
    tuning_id = active_lineage(connection).tuning_id
    return tuning_id if tuning_id in UsableEncoders(connection) else None


def _share(connection: Connection) -> float:
    """Where erasures come faster than tunings end, each takes half as many cases as the last, until one gets through.

    Half the cases take half the time, and half as many erasures concern them. After that the share doubles again.
    """
    earlier = Tuning.newest(connection, 2)
    cut_short = [each.status == TuningStatus.REVOKED and not each.figures for each in earlier]
    factor = 0.5 if cut_short == [True, True] else 1 if cut_short[:1] == [True] else 2
    return min(1, max(LEAST_SHARE, factor * earlier[0].share)) if earlier else 1
