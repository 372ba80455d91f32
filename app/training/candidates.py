"""Trying other settings on the office's own labels, without serving the result."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, literal, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import now, rebuilds, versions
from app.errors import CommandError, Conflict
from app.labels.rebuilds import Reason, rebuild_is_due, request_rebuild
from app.training.requests import settings_with
from app.training.succession import dated_through, make_active
from app.versions.checkpoints import Chain
from app.versions.lineages import (
    Lineage,
    Status,
    active_lineage,
    begin_lineage,
    change_lineage,
    is_ready,
    live_lineages,
    the_candidate,
)
from app.versions.progress import BACKLOG
from app.versions.pruning import drop
from app.versions.published import read_pointer
from app.versions.trial import differing_names, has_learned, is_on_trial
from app.versions.tunings import UsableEncoders
from app.wording.message import Message, translatable
from cl_engine import Settings
from cl_engine.settings import LOCAL


class Promotion(NamedTuple):
    version: int  # The new latest one.
    notes: list[Message]


def order_candidate(
    connection: Connection, caller: Caller, preset: str | None, changes: Mapping[str, object], *, by_date: bool
) -> int:
    """Returns the request's number."""
    live = live_lineages(connection)
    if Status.ACTIVE not in live:
        raise CommandError(
            "nothing_to_compare",
            "There is no model yet to compare a candidate with. Run `replaydesk rebuild` or `replaydesk serve` first.",
        )
    if Status.CANDIDATE in live:
        raise Conflict("candidate_exists", "There is a candidate already. Promote or drop it first.")
    settings = settings_with(connection, preset, changes)
    request = request_rebuild(connection, Reason.CANDIDATE, settings, by_date=by_date)
    dated = dated_through(connection, live[Status.ACTIVE])
    tuning_id = UsableEncoders(connection).for_settings(settings, live[Status.ACTIVE].tuning_id)
    begin_lineage(connection, Status.CANDIDATE, settings, rebuild=request, dated_through=dated, tuning_id=tuning_id)
    # The lineage is all that this request asks for. Left open, it would rebuild the active one.
    connection.execute(rebuilds.update().where(rebuilds.c.id == request).values(finished_at=now()))
    audit.record(connection, caller.name, translatable("asked for a candidate"), settings.preset)
    return request


def promote_candidate(
    connection: Connection, caller: Caller, request: int | None = None, *, with_paths: bool = False
) -> Promotion:
    """Make it the active lineage. With a `request`, only if it is the candidate which that one asked for."""
    candidate, replaced = _requested_candidate(connection, request), active_lineage(connection)
    _refuse_unfit(connection, candidate, replaced)
    version = _renumber_head(connection, candidate)
    make_active(connection, candidate)
    changes = [f"{replaced.head_version} → {version}", *_changes(replaced.settings, candidate.settings)]
    audit.record(connection, caller.name, translatable("promoted the candidate"), ", ".join(changes))
    way_back = _way_back(replaced, candidate.settings, with_paths)
    return Promotion(version, [way_back, *_left_to_do(connection, candidate, replaced)])


def drop_candidate(connection: Connection, caller: Caller, request: int | None = None) -> None:
    candidate = _requested_candidate(connection, request)
    drop(connection, candidate)
    audit.record(connection, caller.name, translatable("dropped the candidate"), candidate.settings.preset)


def _requested_candidate(connection: Connection, request: int | None) -> Lineage:
    candidate = the_candidate(connection)
    if request is not None and not is_on_trial(connection, request):
        raise Conflict("other_candidate", "The candidate has changed meanwhile. Look at it again.")
    return candidate


def _refuse_unfit(connection: Connection, candidate: Lineage, active: Lineage) -> None:
    if candidate.error:
        raise Conflict("candidate_failing", "The candidate fails to learn. Remove the cause, or drop the candidate.")
    if rebuild_is_due(connection):
        raise Conflict("rebuild_first", "The model is being rebuilt. Promote the candidate once that has ended.")
    lag = active.last_event_at(active.place) - candidate.last_event_at(candidate.place)
    if lag > max(BACKLOG, 2 * candidate.settings.update_every) or not is_ready(connection, candidate):
        raise Conflict("candidate_behind", "The candidate has not caught up yet. Promote it once it has.")
    if has_learned(connection, active) and not has_learned(connection, candidate):
        raise Conflict(
            "candidate_empty", "The candidate has learned nothing yet. Promoting it would end all suggestions."
        )


def _changes(old: Settings, new: Settings) -> Iterator[str]:
    """For the audit log, which names no path on the server."""
    if old.preset != new.preset:
        yield f"preset={old.preset} → {new.preset}"
    for name in differing_names(old, new):
        yield f"{name}=…" if name in LOCAL else f"{name}={old.flat()[name]} → {new.flat()[name]}"


def _way_back(replaced: Lineage, new: Settings, with_paths: bool) -> Message:
    """Names what a rebuild must be given to bring the replaced model back."""
    old, version = replaced.settings, str(replaced.head_version)
    names, preset = differing_names(old, new), []
    if old.preset != new.preset:  # Naming a preset resets every setting, also those in which the two agree.
        names, preset = differing_names(old, Settings.of(old.preset, {})), [f"preset={old.preset}"]
    values = [f"{name}={old.flat()[name] if with_paths or name not in LOCAL else '…'}" for name in names]
    if settings := ", ".join(preset + values):
        return Message(
            "promoted_over", "It replaces version {version}, which had {settings}.", version=version, settings=settings
        )
    return Message("promoted_over_same", "It replaces version {version}, which had the same settings.", version=version)


def _left_to_do(connection: Connection, promoted: Lineage, replaced: Lineage) -> Iterator[Message]:
    if pinned := read_pointer(connection).pinned_version:
        yield Message(
            "promoted_behind_rollback",
            "Version {version} is still served, because of a rollback. The promoted model is served once that ends.",
            hint="POST /models/resume ends it.",
            version=str(pinned),
        )
    if promoted.settings != replaced.settings:
        yield Message(
            "promoted_other_settings",
            "The new settings are stored with the data. A server that is told the old ones refuses to start, so take "
            "them out of its configuration before the next restart.",
            hint="Look at --preset, --set and their REPLAYDESK_ variables.",
        )


def _renumber_head(connection: Connection, lineage: Lineage) -> int:
    """The same model under the highest number, so that a later model never has a lower version."""
    same = [column for column in versions.c if column.name not in {"version", "created_at"}]
    head = select(*same, literal(now(), versions.c.created_at.type)).where(versions.c.version == lineage.head_version)
    copy = versions.insert().from_select([*same, versions.c.created_at], head).returning(versions.c.version)
    version = int(connection.execute(copy).scalar_one())
    Chain.of(connection, lineage.head_version).attach(connection, version)
    change_lineage(connection, lineage, head_version=version, caught_up_version=version)
    return version
