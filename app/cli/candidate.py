from typing import TYPE_CHECKING

from typer import Typer

from app.access.roles import COMMAND_LINE
from app.cli.options import Store, with_store
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from app.metrics.candidate_report import Candidate

candidate = Typer(help="Look at, promote or drop what `rebuild --candidate` has built.", no_args_is_help=True)


@candidate.command()
@with_store
def show(store: Store) -> None:
    """Print how far the candidate has come, and how it compares with the active model."""
    from app.metrics.candidate_report import read_candidate

    with store.open(create=False).reading() as connection:
        found = read_candidate(connection, COMMAND, with_paths=True)
    print_candidate(found)


@candidate.command()
@with_store
def promote(store: Store) -> None:
    """Make the candidate the latest version. A running server takes it up by itself."""
    from app.training.candidates import promote_candidate

    with store.open(create=False).writing() as connection:
        version, notes = promote_candidate(connection, COMMAND_LINE)
    print(f"Promoted the candidate as version {version}.", *map(COMMAND.word, notes), sep="\n")


@candidate.command()
@with_store
def drop(store: Store) -> None:
    """Delete the candidate. The active model stays as it is."""
    from app.training.candidates import drop_candidate

    with store.open(create=False).writing() as connection:
        drop_candidate(connection, COMMAND_LINE)
    print("Dropped the candidate.")


def print_candidate(found: "Candidate") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(title, overflow="fold") for title in ("", "active", "candidate", "cases")), box=None)
    table.add_row("preset", found.active_preset, found.preset)
    for name, value in found.settings.items():
        table.add_row(name, str(found.active_settings[name]), str(value))
    if found.held_out:
        active, own = _figure(found.active_f1, found.active_f1_interval), _figure(found.f1, found.f1_interval)
        table.add_row("macro-F1", active, own, str(found.held_out))
        for name, each in found.classes.items():
            table.add_row(f"  {name}", _figure(each.active_f1), _figure(each.f1), str(each.support))
        table.add_row("difference", "", _figure(found.difference, found.difference_interval, "+"))
        table.add_row("answered differently", "", "", str(found.differing))
    Console(markup=False, emoji=False, highlight=False).print(table)  # Class names are anybody's.
    if found.verdict is None:
        print(f"Verdict: none yet. The candidate has learned {found.progress:.0%} of the labels.")
    else:
        print(f"Verdict: {found.verdict}. {found.meaning}")
        if not found.current:
            print("Newer labels are not in this comparison yet. A running trainer adds them.")
    if found.error:
        print(f"It cannot learn. {found.error}")


def _figure(value: float | None, interval: tuple[float, float] | None = None, sign: str = "") -> str:
    return f"{value:{sign}.3f}" + (f" ({interval[0]:{sign}.3f} to {interval[1]:{sign}.3f})" if interval else "")
