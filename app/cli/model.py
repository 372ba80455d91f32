"""`replaydesk predict` and `replaydesk model`: using the model with no server running."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from app.cli.options import FlagsOnce, Set, Store, local_settings, pairs, progress_bar, with_store, with_table_options
from app.errors import CommandError
from app.files.options import ReadOptions
from app.wording.audiences import COMMAND
from app.wording.message import translatable

if TYPE_CHECKING:
    from app.database.connection import Database
    from app.serving.snapshot import Snapshot
    from app.settings import ServiceSettings
    from app.versions.loading import Loader

model = Typer(help="Take the model out of the service.", no_args_is_help=True)

Version = Annotated[int | None, Option(min=1, max=2**31 - 1, metavar="N", help="Another version than the served one.")]


@with_store
@with_table_options
def predict(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="As for import, or a .txt with a text a line.")],
    out: Annotated[Path, Option(dir_okay=False, help=".jsonl, .csv or .xlsx. Replaced if it exists.")],
    store: Store,
    read: ReadOptions,
    version: Version = None,
    scores: Annotated[bool, Option("--scores", help="Add a column for each class's probability.")] = False,
    changes: Set = None,
) -> None:
    """Write a file's rows back with the model's answers. Nothing is stored or learned."""
    from app.database.replacing import replacing
    from app.files.formats import writer_for
    from app.files.predicting import FileToPredict
    from app.files.readers import stream_table

    writer_for(out.suffix)
    if out.exists() and out.samefile(file):
        raise CommandError("out_is_the_input", "--out names the file that is read. Name another.")
    with closing(store.open(create=False)) as database, replacing(out, database) as unfinished:
        settings, loader = _set_up(database, pairs(changes), ("wanted_precision", "max_text_length"))
        snapshot = _snapshot(database, loader, settings, version)
        with progress_bar("Checking the file", None):
            rows = FileToPredict(stream_table(file, read), read, out.suffix, settings)
        with progress_bar("Predicting", rows.rows) as advance, unfinished.open("wb") as written:
            summary, *notes = map(COMMAND.word, rows.write(written, snapshot, advance, scores=scores))
    print(*notes, f"{summary} Wrote {out}.", sep="\n")


@model.command(cls=FlagsOnce)
@with_store
def save(
    file: Annotated[Path, Argument(dir_okay=False, help="Such as model.safetensors. Replaced if it exists.")],
    store: Store,
    version: Version = None,
    with_buffer: Annotated[bool, Option("--with-buffer", help="Keep the cases that it replays.")] = False,
    changes: Set = None,
) -> None:
    """Write the model as a file that the library's Learner.load opens."""
    from app.access import audit
    from app.access.roles import COMMAND_LINE
    from app.database.replacing import replacing
    from app.files.saved_model import saved_model

    with (
        closing(store.open(create=False)) as database,
        replacing(file, database) as unfinished,
        progress_bar("Saving", None),
    ):
        settings, loader = _set_up(database, pairs(changes), ())
        snapshot = _snapshot(database, loader, settings, version)
        unfinished.write_bytes(saved_model(database, loader, snapshot, with_buffer=with_buffer))
        action = translatable("saved a version with its buffer") if with_buffer else translatable("saved a version")
        with database.writing() as connection:  # Before the file gets its name, so that none goes unrecorded.
            audit.record(connection, COMMAND_LINE.name, action, snapshot.version)
    size = f"{file.stat().st_size / 1e6:,.1f} MB"
    print(f"Wrote version {snapshot.version} to {file} ({size}). No erasure can reach it, so keep it safe.")


def _set_up(database: "Database", flags: dict[str, str], own: tuple[str, ...]) -> tuple["ServiceSettings", "Loader"]:
    """`flags` may name the command's `own` settings, and those that say where things are on this machine."""
    from app.files.predicting import nothing_learned
    from app.labels.rules import SERVERS_RULES
    from app.settings import ServiceSettings, overridden
    from app.versions.loading import Loader
    from app.versions.published import read_pointer
    from app.versions.settings import stored_settings

    with database.reading() as connection:
        local = local_settings(stored_settings(connection), flags, own)
        if not read_pointer(connection).served:
            raise nothing_learned()
        rules = SERVERS_RULES.read(connection)
    return overridden(ServiceSettings, rules, flags), Loader(database, local)


def _snapshot(database: "Database", loader: "Loader", settings: "ServiceSettings", version: int | None) -> "Snapshot":
    from app.files.predicting import nothing_learned
    from app.labels.form import Form
    from app.serving.snapshot import Serving, Snapshot
    from app.versions.published import list_versions

    if version is None:
        snapshot = Serving(database, loader, settings.wanted_precision).snapshot
    else:
        with database.reading() as connection:
            kept, form = [each.version for each in list_versions(connection)], Form(connection)
        if version not in kept:
            raise CommandError(
                "version_not_kept",
                "Version {version} is not among those that are kept: {kept}.",
                version=str(version),
                kept=list(map(str, kept)),
            )
        snapshot = Snapshot(version, loader.load(version).classifier, form, settings.wanted_precision)
    if not snapshot.has_learned:
        raise nothing_learned()
    return snapshot
