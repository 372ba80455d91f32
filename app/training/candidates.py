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
from app.wording.message import Message, translatable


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
        raise Conflict(
            "candidate_exists",
            "There is a candidate already. Promote or drop it first.",
            hint="Use POST /candidate/promote or DELETE /candidate, or `replaydesk candidate`.",
        )
    settings = settings_with(connection, preset, changes)
    request = request_rebuild(connection, Reason.CANDIDATE, settings, by_date=by_date)
    dated = dated_through(connection, live[Status.ACTIVE])
    begin_lineage(connection, Status.CANDIDATE, settings, rebuild=request, dated_through=dated)
    # The lineage is all that this request asks for. Left open, it would rebuild the active one.
    connection.execute(rebuilds.update().where(rebuilds.c.id == request).values(finished_at=now()))
    audit.record(connection, caller.name, translatable("asked for a candidate"), settings.preset)
    return request


def promote_candidate(connection: Connection, caller: Caller) -> Promotion:
    """Make it the active lineage."""
    candidate, replaced = the_candidate(connection), active_lineage(connection)
    if rebuild_is_due(connection):
        raise Conflict("rebuild_first", "The model is being rebuilt. Promote the candidate once that has ended.")
    lag = replaced.last_event_at(replaced.place) - candidate.last_event_at(candidate.place)
    if (
        candidate.error
        or lag > max(BACKLOG, 2 * candidate.settings.update_every)
        or not is_ready(connection, candidate)
    ):
        raise Conflict("candidate_behind", "The candidate has not caught up yet. Promote it once it has.")
    version = _renumber_head(connection, candidate)
    make_active(connection, candidate)
    audit.record(connection, caller.name, translatable("promoted the candidate"), version)
    return Promotion(version, list(_left_to_do(connection, candidate, replaced)))


def drop_candidate(connection: Connection, caller: Caller) -> None:
    candidate = the_candidate(connection)
    drop(connection, candidate)
    audit.record(connection, caller.name, translatable("dropped the candidate"), candidate.settings.preset)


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
