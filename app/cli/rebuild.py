from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from app.cli.candidate import print_candidate, speaks_for_promoting
from app.cli.options import Set, Store, pairs, wait_for, with_store
from app.errors import CommandError
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from app.metrics.candidate_report import Candidate


@with_store
def rebuild(
    store: Store,
    preset: Annotated[str | None, Option(help="Another preset, starting from its own defaults.")] = None,
    changes: Set = None,
    by_date: Annotated[bool, Option("--by-date", help="Learn in date order, as after importing older files.")] = False,
    candidate: Annotated[
        bool, Option("--candidate", help="Do not serve the result, but compare it with the active model.")
    ] = False,
) -> None:
    """Relearn the model from the current labels. A running server does it and keeps serving; else this command does."""
    from app.access.roles import COMMAND_LINE
    from app.jobs import Jobs
    from app.settings import TrainerRules, gather, overridden
    from app.training.candidates import order_candidate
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
    database, order = store.open(create=False), order_candidate if candidate else order_rebuild
    with database.writing() as connection:
        request = order(connection, COMMAND_LINE, preset, given.learner, by_date=by_date)
        rules = overridden(TrainerRules, TRAINERS_RULES.read(connection), {})
    jobs = Jobs(database)
    local = {name: value for name, value in given.learner.items() if name == "device"}
    # A candidate is compared with the active model, which must have learned the same labels for that.
    jobs.train(rules, Loader(database, local), seize=False, only_rebuilds=not candidate)
    with jobs:
        if candidate:
            found = wait_for(database, "Building the candidate", partial(_compared, request))
            print_candidate(found)
            if speaks_for_promoting(found):
                print(
                    "Serve it with `replaydesk candidate promote`, or end the trial with `replaydesk candidate drop`."
                )
            elif any(each.verdict == "better" for each in found.questions.values()):
                print("Weigh its gains against its losses, then run `replaydesk candidate promote` or `drop`.")
            else:
                print("End the trial with `replaydesk candidate drop`. Nothing here speaks for promoting it.")
        else:
            print(f"Rebuilt the model as version {wait_for(database, 'Rebuilding', partial(_rebuilt, request))}.")


def _rebuilt(request: int, connection: "Connection") -> tuple[float, int | None]:
    from sqlalchemy import select

    from app.database.tables import rebuilds
    from app.labels import log
    from app.versions.learning import read_learning
    from app.versions.lineages import Status, live_lineages
    from app.wording.stored import worded

    outcome = connection.execute(select(rebuilds).where(rebuilds.c.id == request)).one()
    if outcome.error:
        raise CommandError(
            "rebuild_failed",
            "The rebuild failed, and the old model stays. {cause}",
            cause=worded(outcome.error, COMMAND),
        )
    live = live_lineages(connection)
    if outcome.finished_at:
        return 1, live[Status.ACTIVE].caught_up_version or 0
    building = live.get(Status.BUILDING)
    return building.share_done(log.head(connection), read_learning(connection).paused) if building else 0, None


def _compared(request: int, connection: "Connection") -> "tuple[float, Candidate | None]":
    from app.metrics.candidate_report import read_candidate
    from app.versions.trial import is_on_trial

    if not is_on_trial(connection, request):
        raise CommandError("candidate_gone", "The candidate was dropped or promoted while this command waited for it.")
    found = read_candidate(connection, COMMAND, with_paths=True)
    if found.error:
        raise CommandError(
            "candidate_failed",
            "The candidate cannot run. {cause}",
            hint="Remove the cause, or the candidate with `replaydesk candidate drop`.",
            cause=found.error,
        )
    return found.progress, found if found.verdict else None
