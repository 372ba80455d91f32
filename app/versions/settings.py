"""The learner's settings are stored with the data, because the model is a function of them and the log."""

from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import Connection

from app.database.connection import Database
from app.database.stored import Stored
from app.errors import Conflict, Invalid
from app.labels import log
from app.labels.form import Form
from app.settings import TrainerRules
from app.versions.lineages import Status, begin_lineage, change_lineage, live_lineages, portable
from app.wording.engine import message_of
from cl_engine import EngineError, Settings
from cl_engine.assembly import make_featurizer
from cl_engine.settings import LOCAL

Local = Mapping[str, object]
"""Where this process finds the encoder, the embeddings or a GPU, if that differs from the stored settings."""


TRAINERS_RULES = Stored("trainer_rules", TrainerRules())


def stored_settings(connection: Connection) -> Settings | None:
    """None before a server or a rebuild has first run."""
    active = live_lineages(connection).get(Status.ACTIVE)
    return active.settings if active else None


def start_with(connection: Connection, settings: Settings) -> None:
    """Begin an active lineage with nothing to relearn, in the place of any that has learned nothing."""
    if active := live_lineages(connection).get(Status.ACTIVE):
        change_lineage(connection, active, status=Status.RETIRED)
    begin_lineage(connection, Status.ACTIVE, settings, plan_length=0, caught_up_version=0)


def adopt_rules(database: Database, given: TrainerRules) -> TrainerRules:
    """At a trainer's start. A database that keeps all its period ends does so until the operator names a number."""
    with database.writing() as connection:
        if (
            "keep_period_ends" not in given.model_fields_set
            and TRAINERS_RULES.read(connection).keep_period_ends == "all"
        ):
            given = given.model_copy(update={"keep_period_ends": "all"})
        TRAINERS_RULES.write(connection, given)
    return given


def resolve(stored: Settings | None, preset: str | None, changes: Mapping[str, object]) -> Settings:
    """The stored settings with changes, or another preset with them. Refuses what the service cannot run."""
    changes = {name: _anchored(value) if name in LOCAL else value for name, value in changes.items()}
    if stored and preset in {None, stored.preset}:
        settings = stored.changed(changes)
    else:
        settings = Settings.of(preset or "balanced", changes)
    if settings.strategy not in {"replay", "naive"}:
        raise Invalid(
            "strategy_not_served",
            "The strategy {strategy} is only for experiments. The service keeps the texts anyway, and replaying real "
            "ones is better. Use strategy=replay.",
            hint="It runs only in `replaydesk experiment` and the library.",
            strategy=settings.strategy,
        )
    if settings.features == "vectors":
        raise Invalid(
            "reads_no_text",
            "The service learns from text, and {preset} with features=vectors reads none.",
            preset=settings.preset,
        )
    return settings


def check_learnable(form: Form, settings: Settings) -> None:
    try:
        for question in form.questions:
            settings.check_kind(question.key, question.kind)
    except EngineError as error:
        raise Invalid.of(message_of(error)) from None


def adopt_settings(database: Database, preset: str | None, changes: Mapping[str, object]) -> Local:
    """At a server's start: store the settings if there are none or nothing to learn yet, else insist on them."""
    with database.reading() as connection:
        stored, form = stored_settings(connection), Form(connection)
        open_to_change = stored is None or log.head(connection) == 0
    wanted = resolve(stored, preset, changes)
    if open_to_change:
        check_learnable(form, wanted)
        make_featurizer(wanted)  # If the download fails, the operator must still be free to choose another preset.
        with database.writing() as connection:
            if stored_settings(connection) == stored != portable(wanted):
                start_with(connection, wanted)
            stored = stored_settings(connection)
    assert stored is not None
    before = stored.flat()
    differences = {name: value for name, value in wanted.flat().items() if value != before[name]}
    if wanted.preset != stored.preset:
        _refuse(f"the preset {stored.preset}", f"--preset {wanted.preset}")
    if fixed := [name for name in differences if name not in LOCAL]:
        _refuse(
            ", ".join(f"{name}={before[name]}" for name in fixed),
            " ".join(f"--set {name}={differences[name]}" for name in fixed),
        )
    return differences


def _refuse(stored: str, flags: str) -> None:
    raise Conflict(
        "other_settings",
        "This data is learned with {stored}.",
        hint="Start without {flags}, or run `replaydesk rebuild {flags}`.",
        stored=stored,
        flags=flags,
    )


def _anchored(value: object) -> object:
    """A relative path made absolute, so that it holds when the service starts from another folder."""
    return str(Path(value).resolve()) if isinstance(value, str) and value and Path(value).exists() else value
