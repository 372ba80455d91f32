"""What operators ask of the trainer. Requests go through the database, since it may run on another machine."""

from collections.abc import Mapping

from sqlalchemy import Connection, exists, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import events
from app.errors import Conflict
from app.labels import log
from app.labels.form import Form
from app.labels.form_changes import replace_form
from app.labels.form_schema import FormSpec
from app.labels.rebuilds import Reason, rebuild_is_due, request_rebuild
from app.settings import LabelRules
from app.training.succession import coming_settings, settings_ahead
from app.versions.learning import read_learning, write_paused
from app.versions.lineages import Status, live_lineages
from app.versions.progress import Progress
from app.versions.settings import check_learnable, resolve, start_with
from app.wording.message import translatable
from cl_engine import Settings


def request_update(connection: Connection, caller: Caller) -> None:
    """Have the waiting labels learned now, however few."""
    if read_learning(connection).paused:
        raise Conflict("learning_paused", "Learning is paused. Resume it first.", hint="Use POST /learning/resume.")
    waiting = exists().where(Progress.latest(connection).is_pending(), events.c.kind != "flush")
    if (
        connection.scalar(select(waiting))
        or rebuild_is_due(connection)
        or Status.CANDIDATE in live_lineages(connection)
    ):
        log.append(connection, [log.Event("flush")])
        audit.record(connection, caller.name, translatable("asked for an update"))


def set_paused(connection: Connection, caller: Caller, paused: bool) -> None:
    if read_learning(connection).paused == paused:
        return
    write_paused(connection, paused)
    action = translatable("paused learning") if paused else translatable("resumed learning")
    audit.record(connection, caller.name, action)
    # A model that was rebuilt during the pause ends with a short update, which a new service would not have made.
    if not paused and live_lineages(connection)[Status.ACTIVE].planned_in_pause:
        request_rebuild(connection, Reason.PAUSE)


def apply_form(connection: Connection, caller: Caller, spec: FormSpec, rules: LabelRules) -> Form:
    """Replace the form, unless a model that learns, or is about to, could not learn one of its questions."""
    form = replace_form(connection, caller, spec, rules)
    for settings in coming_settings(connection), *(each.settings for each in live_lineages(connection).values()):
        if settings:
            check_learnable(form, settings)
    return form


def order_rebuild(
    connection: Connection, caller: Caller, preset: str | None, changes: Mapping[str, object], *, by_date: bool
) -> int:
    """A rebuild with the stored settings or others. Returns the request's number."""
    settings = settings_with(connection, preset, changes)
    audit.record(connection, caller.name, translatable("asked for a rebuild"), settings.preset)
    return request_rebuild(connection, Reason.ORDER, settings, by_date=by_date)


def settings_with(connection: Connection, preset: str | None, changes: Mapping[str, object]) -> Settings:
    """Settings that an unfinished rebuild will store count as stored, or a later request would undo them."""
    stored = settings_ahead(connection)
    settings = resolve(stored, preset, changes)
    check_learnable(Form(connection), settings)
    if stored is None:  # Labels were imported, and no server has run yet.
        start_with(connection, settings)
    return settings
