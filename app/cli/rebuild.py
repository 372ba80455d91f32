import time
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli.options import Set, Store, pairs, progress_bar, with_store
from app.errors import CommandError

if TYPE_CHECKING:
    from app.database.connection import Database


@with_store
def rebuild(
    store: Store,
    preset: Annotated[str | None, Option(help="Another preset, starting from its own defaults.")] = None,
    changes: Set = None,
    by_date: Annotated[bool, Option("--by-date", help="Learn in date order, as after importing older files.")] = False,
) -> None:
    """Relearn the model from the current labels. A running server does it and keeps serving; else this command does."""
    from app.access.roles import COMMAND_LINE
    from app.jobs import Jobs
    from app.settings import TrainerRules, gather, validated
    from app.training.requests import order_rebuild
    from app.versions.loading import Loader
    from app.versions.settings import TRAINERS_RULES

    given = gather(pairs(changes), environment={})
    if given.service:
        raise CommandError(
            "needs_no_rebuild",
            "{settings} is a setting of `replaydesk serve`, and needs no rebuild.",
            settings=list(given.service),
        )
    database = store.open(create=False)
    with database.writing() as connection:
        request = order_rebuild(connection, COMMAND_LINE, preset, given.learner, by_date=by_date)
        rules = validated(TrainerRules, dict(TRAINERS_RULES.read(connection)) | gather({}).service)
    jobs = Jobs(database)
    local = {name: value for name, value in given.learner.items() if name == "device"}
    jobs.train(rules, Loader(database, local), seize=False, only_rebuilds=True)
    with jobs, progress_bar("Rebuilding", None):
        version = _wait(database, request)
    print(f"Rebuilt the model as version {version}.")


def _wait(database: "Database", request: int) -> int:
    from sqlalchemy import select

    from app.database.tables import rebuilds
    from app.versions.lineages import active_lineage
    from app.wording.audiences import COMMAND
    from app.wording.stored import worded

    while True:
        with database.reading() as connection:
            outcome = connection.execute(select(rebuilds).where(rebuilds.c.id == request)).one()
            version = active_lineage(connection).caught_up_version or 0
        if outcome.error:
            raise CommandError(
                "rebuild_failed",
                "The rebuild failed, and the old model stays. {cause}",
                cause=worded(outcome.error, COMMAND),
            )
        if outcome.finished_at:
            return version
        time.sleep(0.2)
