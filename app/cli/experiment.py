"""`replaydesk experiment`: try settings on a file of labels, without touching a service's data."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

from app.cli.options import Set, pairs, progress_display, scratch_database, with_read_options
from app.cores import usable_cores
from app.errors import CommandError
from app.files.options import ReadOptions
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from app.settings import LabelRules
    from cl_engine.experiment.runs import Advance, Progress
    from cl_engine.experiment.stream import Stream
    from cl_engine.experiment.summary import Json

_RULES = "period", "holdout"  # Settings of the service that shape the stream.
_EVALUATIONS = 20  # Of a stream with one period, unless --every says otherwise.


@with_read_options
def experiment(
    stream: Annotated[Path, Argument(exists=True, help="A file that `import` takes, or a folder of MNIST images.")],
    out: Annotated[Path, Option(file_okay=False, help="The folder for result.json, report.html and finished runs.")],
    read: ReadOptions,
    preset: Annotated[
        str | None, Option(help="balanced (the default), accurate, fast, thesis-mlp, thesis-lstm or images.")
    ] = None,
    strategy: Annotated[str | None, Option(help="replay (the default), naive, cumulative or another.")] = None,
    changes: Set = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How often to repeat each variant.")] = 1,
    baselines: Annotated[bool, Option(help="Also run the naive and the cumulative strategy, once each.")] = True,
    every: Annotated[int | None, Option(min=0, help="Also evaluate after every so many labels.")] = None,
    tunings: Annotated[
        Literal["last", "all"], Option(help="For accurate: tune only at the end, or wherever a service would.")
    ] = "last",
    processes: Annotated[int, Option(min=1, help="Runs at a time.")] = min(4, usable_cores()),
    cache: Annotated[Path | None, Option(file_okay=False, help="Keep embeddings here instead of under --out.")] = None,
    benchmark: Annotated[str | None, Option(help="For images: disjoint, rotations or permutations.")] = None,
    images: Annotated[int | None, Option(min=1, help="For images: the most that a task has.")] = None,
    form: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Learn the questions of this form, in JSON.")
    ] = None,
) -> None:
    """Learn a file of labels and report how well it went. Commas sweep a setting: --set replay.size=0,5,15.

    Run the same command again to go on after an interruption.
    """
    from app.settings import LabelRules, validated
    from cl_engine.experiment.images import image_stream
    from cl_engine.experiment.plan import Plan
    from cl_engine.experiment.report import render
    from cl_engine.experiment.run import Protocol
    from cl_engine.experiment.runs import Runner
    from cl_engine.files import write_whole

    given = pairs(changes)
    if strategy and given.setdefault("strategy", strategy) != strategy:
        raise CommandError(
            "strategy_twice",
            "--strategy {flag} contradicts --set strategy={setting}. Give one of them.",
            flag=strategy,
            setting=given["strategy"],
        )
    rules = validated(LabelRules, {name: given.pop(name) for name in _RULES if name in given})
    sweep = {name: [part.strip() for part in value.split(",")] for name, value in given.items()}
    plan = Plan.of(preset or ("images" if stream.is_dir() else "balanced"), sweep, seeds, baselines=baselines)
    if stream.is_dir() and form:
        raise CommandError("form_for_images", "--form is for a file of texts, and {path} is a folder.", path=stream)
    if stream.is_dir():
        data = image_stream(stream, benchmark or "disjoint", update_every=plan.first.update_every, size=images)
    elif benchmark or images:
        raise CommandError(
            "not_images", "--benchmark and --images are for a folder of images, and {path} is a file.", path=stream
        )
    else:
        data = _read_stream(stream, read, rules, form)
    if every is None:
        every = 0 if len(data.periods) > 1 else -(-len(data.train) // _EVALUATIONS)
    with _progress() as progress:
        runner = Runner(data, Protocol(every, tunings=tunings), out / "runs", cache or out / "vectors")
        result = plan.carry_out(runner, processes, progress)
    write_whole(out / "result.json", json.dumps(result, indent=1, allow_nan=False))
    write_whole(out / "report.html", render(result, stream.resolve().name))
    for key, own in result.get("questions", {"": result}).items():
        _show(key, own)
    if not data.test:
        echo("There are no scores, as no row was held out. Give more than 100 rows, or a column named split.")
    echo(f"Wrote {out / 'result.json'} and {out / 'report.html'}.")


def _read_stream(path: Path, read: ReadOptions, rules: "LabelRules", form_file: Path | None) -> "Stream":
    from app.access.roles import COMMAND_LINE
    from app.files.notes import on_dropped
    from app.files.reading import read_labels
    from app.files.streams import as_form_stream, as_stream
    from app.labels.form_changes import replace_form
    from app.web.form_file import read_form_file
    from cl_engine.experiment.plan import MOST_CLASSES

    if form_file is None:
        file = read_labels(path.read_bytes(), path.name, read)
        stream = as_stream(file.rows, rules)
    else:
        rules = rules.model_copy(update={"max_classes": MOST_CLASSES})
        with scratch_database() as database, database.writing() as connection:
            spec = read_form_file(str(form_file), form_file.read_bytes())
            form = replace_form(connection, COMMAND_LINE, spec, rules)
            file = read_labels(path.read_bytes(), path.name, read, form=form)
            stream = as_form_stream(connection, file.rows, rules, file.dropped)
    for note in (*file.notes, *on_dropped(file.dropped)):
        echo(COMMAND.word(note), err=True)
    return stream


def _show(question: str, result: "Json") -> None:
    keys = "macro_f1", "accuracy", "forgetting", "bwt"
    echo("".join(f"{key:>12}" for key in keys) + f"  {question}".rstrip())
    for learner in result["variants"] + result["baselines"]:
        figures = ["-" if (value := learner["final"][key]) is None else f"{value:.3f}" for key in keys]
        echo("".join(f"{figure:>12}" for figure in figures) + f"  {learner['name']}")


@contextmanager
def _progress() -> Iterator["Progress"]:
    """Bars on a terminal. A log gets a line at every tenth."""
    with progress_display() as bars:

        def stage(name: str, steps: int) -> "Advance":
            bars.add_task(name, total=steps)
            task = bars.tasks[-1]

            def advance(count: int) -> None:
                before = task.percentage
                bars.advance(task.id, count)
                if bars.disable and task.percentage // 10 > before // 10:
                    echo(f"{name}: {task.percentage:.0f}%", err=True)

            return advance

        yield stage
