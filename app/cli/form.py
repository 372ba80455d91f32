"""`replaydesk form`: the questions that are asked about each text."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from app.access.roles import COMMAND_LINE
from app.cli.options import Store, with_store

form = Typer(help="Show or replace the questions that are asked about each text.", no_args_is_help=True)


@form.command()
@with_store
def show(store: Store) -> None:
    """Print the form, as `apply` reads it."""
    from app.labels.form import Form
    from app.labels.form_changes import written_out

    with store.open(create=False).reading() as connection:
        print(json.dumps(written_out(Form(connection)), indent=2, ensure_ascii=False))


@form.command()
@with_store
def apply(
    store: Store, file: Annotated[Path, Argument(exists=True, dir_okay=False, help="The form, in JSON.")]
) -> None:
    """Replace the form. Running servers follow at once."""
    from app.labels.rules import SERVERS_RULES
    from app.training.requests import apply_form
    from app.web.form_file import read_form_file

    spec = read_form_file(str(file), file.read_bytes())
    with store.open().writing() as connection:
        applied = apply_form(connection, COMMAND_LINE, spec, SERVERS_RULES.read(connection))
    print(f"The form now asks: {', '.join(each.key for each in applied.questions if not each.retired)}.")
