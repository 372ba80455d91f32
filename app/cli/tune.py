from functools import partial
from typing import TYPE_CHECKING

from app.cli.options import Set, Store, local_settings, pairs, wait_for, with_store
from app.errors import CommandError
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from app.tuning.schemas import TuningState

_WAITS = {
    "candidate": "the candidate is promoted or dropped",
    "pause": "the pause ends",
    "rollback": "the rollback ends",
}


@with_store
def tune(store: Store, changes: Set = None) -> None:
    """Tune the encoder now, on this machine. With --set device=cuda it takes over a tuning that is under way."""
    from app.access.roles import COMMAND_LINE
    from app.jobs import Jobs
    from app.settings import TrainerRules, overridden
    from app.tuning.requests import order_tuning
    from app.versions.loading import Loader
    from app.versions.settings import TRAINERS_RULES, resolve, stored_settings
    from cl_engine.assembly import make_featurizer

    database = store.open(create=False)
    with database.reading() as connection:
        stored = stored_settings(connection)
        rules = overridden(TrainerRules, TRAINERS_RULES.read(connection), {})
    local = local_settings(stored, pairs(changes))
    if stored and stored.tuning.enabled:
        make_featurizer(resolve(stored, None, local))  # What this machine lacks must not make a tuning fail.
    with database.writing() as connection:
        tuning_id = order_tuning(connection, COMMAND_LINE)
    jobs, loader = Jobs(database), Loader(database, local)
    jobs.train(rules, loader, seize=False)
    jobs.tune(rules, loader, standing=True, seize=local.get("device", "cpu") != "cpu")
    with jobs:
        tuning = wait_for(database, "Tuning", partial(_outcome, tuning_id))
    if trial := tuning.trial:
        print(f"Tuned on {tuning.cases:,} cases, and tried on {trial.kept_out:,} that were kept out:")
        print(f"  this encoder    macro-F1 {trial.f1:.3f}, squared error {trial.error:.3f}")
        print(f"  the one before  macro-F1 {trial.rival_f1:.3f}, squared error {trial.rival_error:.3f}")
    if tuning.status == "lost":
        print("It is not better, so the model stays as it is.")
    elif tuning.waits_for:
        print(f"It is better, and is promoted once {_WAITS[tuning.waits_for]}.")
    else:
        print("It is better, and the model has been relearned with it.")


def _outcome(tuning_id: int, connection: "Connection") -> "tuple[float, TuningState | None]":
    from app.database.tables import tunings
    from app.tuning.report import describe
    from app.versions.tunings import Tuning

    [tuning] = Tuning.newest(connection, 1, tunings.c.id == tuning_id)
    state = describe(connection, tuning, COMMAND)
    if state.reason:
        raise CommandError("tuning_failed", "The tuning has ended without a result. {cause}", cause=state.reason)
    if state.status == "cancelled":
        raise CommandError("tuning_cancelled", "The tuning was cancelled while this command waited for it.")
    return state.progress, state if state.status in {"lost", "promoted"} or state.waits_for in _WAITS else None
