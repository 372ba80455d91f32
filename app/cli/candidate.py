from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from app.access.roles import COMMAND_LINE
from app.cli.options import Store, with_store
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from rich.table import Table

    from app.metrics.candidate_report import Candidate

MOST_CLASSES = 12

candidate = Typer(help="Look at, promote or drop what `rebuild --candidate` has built.", no_args_is_help=True)


@candidate.command()
@with_store
def show(
    store: Store,
    question: Annotated[
        str | None, Option(help="With a form: the key of the question whose classes to list. The first, unless given.")
    ] = None,
) -> None:
    """Print how far the candidate has come, and how it compares with the active model."""
    from app.metrics.candidate_report import read_candidate

    with store.open(create=False).reading() as connection:
        found = read_candidate(connection, COMMAND, question, with_paths=True)
    print_candidate(found)


@candidate.command()
@with_store
def promote(store: Store) -> None:
    """Make the candidate the latest version. A running server takes it up by itself."""
    from app.metrics.candidate_report import read_candidate
    from app.training.candidates import promote_candidate

    with store.open(create=False).writing() as connection:
        found = read_candidate(connection, COMMAND)
        version, notes = promote_candidate(connection, COMMAND_LINE, with_paths=True)
    print(_verdict(found))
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

    console = Console(markup=False, emoji=False, highlight=False)  # Class names are anybody's.
    table = _table("", "active", "candidate", "cases")
    table.add_row("preset", found.active_preset, found.preset)
    for name, value in found.settings.items():
        table.add_row(name, str(found.active_settings[name]), str(value))
    if found.by_date:
        table.add_row("--by-date", "", "yes")
    if found.held_out:
        if found.questions:
            table.add_row(f"question {found.question}")
        table.add_row("macro-F1", f"{found.active_f1:.3f}", f"{found.f1:.3f}", str(found.held_out))
        table.add_row("95% interval", _span(found.active_f1_interval), _span(found.f1_interval))
        by_change = sorted(found.classes.items(), key=lambda item: -abs(item[1].f1 - item[1].active_f1))
        for name, each in by_change[:MOST_CLASSES]:
            table.add_row(f"  {name}", f"{each.active_f1:.3f}", f"{each.f1:.3f}", str(each.support))
        if len(by_change) > MOST_CLASSES:
            table.add_row(f"  {len(by_change) - MOST_CLASSES} more that differ less")
        table.add_row("difference", "", f"{found.difference:+.3f}")
        table.add_row("95% interval", "", _span(found.difference_interval, "+"))
        table.add_row("answered differently", "", "", str(found.differing))
    console.print(table)
    if found.questions and found.verdict:
        console.print("", _by_question(found))
    if found.verdict or not found.error:
        print(_verdict(found))
    if found.error:
        print(f"It cannot learn. {found.error}")
    elif found.verdict and not found.current:
        print("Newer labels are not in this comparison yet. A running trainer adds them.")


def speaks_for_promoting(found: "Candidate") -> bool:
    """With a form: if it does better on some question, and worse on none."""
    verdicts = {each.verdict for each in (found, *found.questions.values())}
    return "better" in verdicts and "worse" not in verdicts


def _table(*titles: str) -> "Table":
    from rich.table import Column, Table

    return Table(*(Column(title, overflow="fold") for title in titles), box=None)


def _by_question(found: "Candidate") -> "Table":
    table = _table("question", "verdict", "active", "candidate", "difference (95%)", "cases")
    for key, each in found.questions.items():
        scores = (f"{f1:.3f}" if each.held_out else "" for f1 in (each.active_f1, each.f1))
        table.add_row(key, each.verdict, *scores, _span(each.difference_interval, "+"), str(each.held_out))
    return table


def _verdict(found: "Candidate") -> str:
    if found.verdict is None:
        return f"Verdict: none yet. The candidate has learned {found.progress:.0%} of the labels."
    lines = [f"Verdict{f' on {found.question}' if found.questions else ''}: {found.verdict}. {found.meaning}"]
    for verdict in "better", "worse":
        if keys := [key for key, each in found.questions.items() if each.verdict == verdict and key != found.question]:
            lines.append(f"It does {verdict} on: {', '.join(keys)}.")
    return "\n".join(lines)


def _span(interval: tuple[float, float] | None, sign: str = "") -> str:
    return " to ".join(f"{bound:{sign}.3f}" for bound in interval) if interval else "none"
