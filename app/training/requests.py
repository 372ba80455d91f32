"""What others ask of the trainer. Requests go through the database, since it may run on another machine."""

from collections.abc import Mapping

from sqlalchemy import Connection, exists, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import events, learning, rebuilds
from app.errors import Conflict
from app.labels import log
from app.labels.rebuilds import rebuild_is_due, request_rebuild
from app.versions.progress import Progress
from app.versions.settings import resolve, stored_settings
from app.versions.status import read_learning
from app.wording.message import translatable
from cl_engine import Settings


def request_update(connection: Connection, caller: Caller) -> None:
    """Have the waiting labels learned now, however few."""
    if read_learning(connection).paused:
        raise Conflict("learning_paused", "Learning is paused. Resume it first.", hint="Use POST /learning/resume.")
    waiting = exists().where(Progress.latest(connection).is_pending(), events.c.kind != "flush")
    if connection.scalar(select(waiting)) or rebuild_is_due(connection):
        log.append(connection, [log.Event("flush")])
        audit.record(connection, caller.name, translatable("asked for an update"))


def set_paused(connection: Connection, caller: Caller, paused: bool) -> None:
    if read_learning(connection).paused != paused:
        connection.execute(learning.update().values(paused=paused))
        action = translatable("paused learning") if paused else translatable("resumed learning")
        audit.record(connection, caller.name, action)


def order_rebuild(
    connection: Connection, caller: Caller, preset: str | None, changes: Mapping[str, object], *, by_date: bool
) -> int:
    """A rebuild that an operator asks for, with the stored settings or others.

    Settings that an unfinished rebuild will store count as stored, or this one would undo them.
    """
    coming = select(rebuilds.c.settings).where(rebuilds.c.finished_at.is_(None), rebuilds.c.settings.is_not(None))
    asked = connection.scalar(coming.order_by(rebuilds.c.id.desc()))
    settings = resolve(Settings.model_validate(asked) if asked else stored_settings(connection), preset, changes)
    audit.record(connection, caller.name, translatable("asked for a rebuild"), settings.preset)
    reason = f"{caller.name} asked for it"
    return request_rebuild(connection, reason, settings, by_date=by_date)
