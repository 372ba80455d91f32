"""The `replaydesk` command. Commands import what they need when they run, so that `--help` is instant."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from app.cli import backup, candidate, embeddings, experiment, files, form, keys, model, rebuild, serve, tune
from app.cli.options import FlagsOnce
from app.cores import threads_of_a_computation
from app.errors import ServiceError

cli = typer.Typer(
    help="Suggests labels for texts, learns from every ten decisions, and measures what it forgets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They print local variables, which may hold reported text.
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"Replaydesk {version('replaydesk')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release.")] = False,
) -> None:
    pass


cli.command()(serve.serve)
cli.command("import", cls=FlagsOnce)(files.import_file)
cli.command("export", cls=FlagsOnce)(files.export_file)
cli.command(cls=FlagsOnce)(model.predict)
cli.add_typer(model.model, name="model")
cli.add_typer(form.form, name="form")
cli.command()(rebuild.rebuild)
cli.add_typer(candidate.candidate, name="candidate")
cli.command()(tune.tune)
cli.command()(backup.backup)
cli.command()(backup.restore)
cli.add_typer(keys.keys, name="keys")
cli.command(cls=FlagsOnce)(experiment.experiment)
cli.add_typer(embeddings.embeddings, name="embeddings")


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", str(threads_of_a_computation()))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' words may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    try:
        cli()
    except Exception as error:
        from cl_engine import EngineError

        if not isinstance(error, ServiceError | EngineError | OSError):
            raise
        sys.exit(f"Error: {error}")
