"""Flags that several commands share."""

import functools
import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option
from typer.core import TyperCommand

from app.errors import CommandError
from app.files.options import TABLE_OPTIONS, DateOrder, ReadOptions, Split

if TYPE_CHECKING:
    from rich.progress import Progress
    from sqlalchemy import Connection

    from app.database.connection import Database
    from cl_engine import Settings

T = TypeVar("T")
Command = Callable[..., None]

Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")]
Preset = Annotated[
    str | None,
    Option(envvar="REPLAYDESK_PRESET", help="balanced (the default), accurate, fast, thesis-mlp or thesis-lstm."),
]


def pairs(given: Sequence[str] | None, flag: str = "--set") -> dict[str, str]:
    split = [pair.partition("=") for pair in given or ()]
    for key, equals, _ in split:
        if not equals:
            raise CommandError("not_a_pair", "{flag} {key} has no '='. Write {flag} {key}=VALUE.", flag=flag, key=key)
    return {key.strip(): value.strip() for key, _, value in split}


def local_settings(stored: "Settings | None", flags: dict[str, str], own: Sequence[str] = ()) -> dict[str, object]:
    """The given settings that are local to this machine. Refuses any other flag that is not among the `own`."""
    from app.settings import gather
    from app.versions.settings import resolve
    from cl_engine.settings import LOCAL

    if other := sorted(set(flags) - {*own, *LOCAL}):
        raise CommandError(
            "not_a_setting_here",
            "This command has no setting {name!r}. Choose from {names}.",
            name=other[0],
            names=[*own, *sorted(LOCAL)],
        )
    local = {name: value for name, value in gather(flags).learner.items() if name in LOCAL}
    resolved = resolve(stored, None, local)
    return {name: getattr(resolved, name) for name in local}


class FlagsOnce(TyperCommand):
    """Refuses a flag that takes one value and is given twice, where Typer would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag in given:
            # Flags such as --data-dir, which a variable can set, may repeat: a user overrides a wrapping script.
            if given.count(flag) > 1 and not (flag.multiple or flag.envvar):
                raise CommandError("flag_repeated", "{flag} is given more than once. Give one.", flag=flag.opts[0])
        return super().parse_args(ctx, args)


def _flags_as(name: str, make: Callable[..., object], only: Sequence[str] = ()) -> Callable[[Command], Command]:
    """A decorator that gives a command the parameters of `make` as flags, and passes it the result as `name`."""
    flags = {flag: each for flag, each in inspect.signature(make).parameters.items() if flag in only or not only}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            made = make(**{flag: values.pop(flag) for flag in flags})
            command(**values, **{name: made})

        own = [each for each in inspect.signature(command).parameters.values() if each.name != name]
        parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in (*own, *flags.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


@dataclass(frozen=True)
class Store:
    """Where the data is."""

    data_dir: Annotated[Path, Option(envvar="REPLAYDESK_DATA_DIR", help="The folder of the SQLite database.")] = Path(
        "replaydesk-data"
    )
    database_url: Annotated[
        str | None, Option(envvar="REPLAYDESK_DATABASE_URL", help="postgresql://USER:PASSWORD@HOST/NAME, instead.")
    ] = None

    def open(self, *, create: bool = True, upgrade: bool = True) -> "Database":
        from app.database.opening import locate, open_database

        return open_database(locate(self.data_dir, self.database_url), create=create, upgrade=upgrade)

    def exists(self) -> bool:
        from app.database.opening import locate, schema_of

        url = locate(self.data_dir, self.database_url)
        if url.get_backend_name() == "sqlite":
            return Path(url.database or "").exists()
        with closing(self.open(upgrade=False)) as database, database.reading() as connection:
            return schema_of(connection) is not None


def _read_options(
    text_column: Annotated[str | None, Option(help="A name, or a number from 1.")] = None,
    label_column: Annotated[str | None, Option(help="A name, or a number from 1.")] = None,
    opinion_columns: Annotated[
        str | None, Option(metavar="A,B,C", help="A column for each annotator. The most frequent answer is the label.")
    ] = None,
    answers: Annotated[
        list[str] | None,
        Option(
            "--answer",
            metavar="KEY=COLUMN",
            help="With a form: a question's column, or KEY=A,B,C for yes/no columns. May be repeated.",
        ),
    ] = None,
    threshold: Annotated[
        str | None, Option(metavar="SHARE", help="The least share of votes that means yes: 0.5.")
    ] = None,
    list_separator: Annotated[str | None, Option(help="What stands between the names in a cell, or none.")] = None,
    blank_is_none: Annotated[
        bool, Option("--blank-is-none", help='Read a blank list of classes as "none", not as unanswered.')
    ] = False,
    time_column: Annotated[str | None, Option(help="A name, a number from 1, or none.")] = None,
    id_column: Annotated[str | None, Option(help="A name, a number from 1, or none.")] = None,
    officer_column: Annotated[str | None, Option(help="A name, a number from 1, or none.")] = None,
    sheet: Annotated[str | None, Option(help="Which sheet of a workbook, or which file of a zip.")] = None,
    source: Annotated[str | None, Option(help="A prefix for the ids, where files number their rows alike.")] = None,
    period: Annotated[str | None, Option(help="The period of rows that name none.")] = None,
    split: Annotated[Split | None, Option(help="The split of rows that name none.")] = None,
    mapping: Annotated[
        list[str] | None, Option("--map", metavar="OLD=NEW", help="Rename a class. May be repeated.")
    ] = None,
    rejected_class: Annotated[str | None, Option(help="The class of rows whose label was rejected.")] = None,
    skip_unlabelled: Annotated[bool, Option("--skip-unlabelled", help="Leave out rows without a label.")] = False,
    encoding: Annotated[str | None, Option(help="Such as utf-8 or windows-1252. Detected if absent.")] = None,
    date_order: Annotated[DateOrder | None, Option(help="How to read 03/04/2025.")] = None,
    delimiter: Annotated[str | None, Option(help="One character, or tab.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None,
    quotes: Annotated[bool | None, Option(help="Whether quotation marks enclose cells.")] = None,
) -> ReadOptions:
    given = ReadOptions(**locals())
    from app.files.answer_columns import read_pairs

    return replace(given, mapping=pairs(mapping, "--map"), answers=read_pairs(answers or ()))


with_store = _flags_as("store", Store)
with_read_options = _flags_as("read", _read_options)
with_table_options = _flags_as("read", _read_options, TABLE_OPTIONS)


@contextmanager
def scratch_database() -> Iterator["Database"]:
    """An empty, temporary database, so that a file can go through every check where there is no service."""
    from app.database.opening import FILE_NAME

    with TemporaryDirectory() as folder:
        (Path(folder) / FILE_NAME).touch()  # So that the log does not announce a new database.
        with closing(Store(Path(folder)).open()) as database:
            yield database


def progress_display() -> "Progress":
    """Draws its bars on standard error, and only if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar."""
    with progress_display() as progress:
        yield functools.partial(progress.advance, progress.add_task(description, total=total))


def wait_for(database: "Database", description: str, look: Callable[["Connection"], tuple[float, T | None]]) -> T:
    """Poll the database under a progress bar. `look` gives the share that is done, and the result or None."""
    shown = 0
    with progress_bar(description, 100) as advance:
        while True:
            with database.reading() as connection:
                share, result = look(connection)
            if result is not None:
                return result
            advance(int(100 * share) - shown)
            shown = int(100 * share)
            time.sleep(0.2)
