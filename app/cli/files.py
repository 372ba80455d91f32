from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli.options import Set, Store, pairs, progress_bar, scratch_database, with_read_options, with_store
from app.errors import CommandError
from app.files.options import ReadOptions, Split
from app.wording.audiences import COMMAND

if TYPE_CHECKING:
    from app.files.importing import Imported
    from app.labels.form import Form


@with_store
@with_read_options
def import_file(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, JSON, xlsx, Parquet or fastText; or .gz or .zip.")
    ],
    store: Store,
    read: ReadOptions,
    new_classes: Annotated[bool, Option("--new-classes", help="Allow classes that the service lacks.")] = False,
    mend_dates: Annotated[bool, Option("--mend-dates", help="Give stored cases the file's dates.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would happen, and store nothing.")] = False,
    changes: Set = None,
) -> None:
    """Queue a file's labels. A running server learns them at once, any other when it starts."""
    from app.access.roles import COMMAND_LINE
    from app.files.earlier import read_every_way
    from app.files.importing import ImportOptions, import_labels
    from app.files.reading import read_labels
    from app.files.table import check_size
    from app.labels.rules import SERVERS_RULES
    from app.settings import LabelRules, overridden

    flags = pairs(changes)
    if other := sorted(set(flags) - set(LabelRules.model_fields)):
        raise CommandError(
            "not_an_import_setting",
            "import has no setting {name!r}. Choose from {names}.",
            name=other[0],
            names=list(LabelRules.model_fields),
        )
    check_size(file.stat().st_size)
    options = ImportOptions(new_classes, mend_dates, dry_run)
    labels = read_every_way(partial(read_labels, form=_stored_form(store)), file.read_bytes(), file.name, read)
    only_checks = (dry_run or labels.faults) and not store.exists()
    with scratch_database() if only_checks else closing(store.open()) as database:
        with database.reading() as connection:
            rules = overridden(LabelRules, SERVERS_RULES.read(connection), flags)
        with progress_bar("Importing", len(labels.rows)) as advance:
            result = import_labels(database, COMMAND_LINE, labels, rules, options, COMMAND, advance)
    print(*result.notes, _summary(result, dry_run), sep="\n")


def _stored_form(store: Store) -> "Form | None":
    from app.labels.form import Form

    if not store.exists():
        return None
    with closing(store.open()) as database, database.reading() as connection:
        return Form(connection)


def _summary(result: "Imported", dry_run: bool) -> str:
    counts = {"corrected": result.corrected, "already known": result.known, "erased earlier and refused": result.erased}
    parts = [f"{result.queued:,} queued", *(f"{count:,} {what}" for what, count in counts.items() if count)]
    summary = f"Read {result.rows:,} rows: {', '.join(parts)}."
    if result.opinions:
        summary += f" Opinions: {result.opinions:,}. Conflicts: {result.conflicts:,}."
    if result.dates_mended:
        summary += f" Dates mended: {result.dates_mended:,}."
    if result.new_classes:
        summary += f" New classes: {', '.join(map(repr, result.new_classes))}."
    if result.import_id:
        summary += f" This is import {result.import_id}."
    return f"{summary} This was a dry run: nothing was stored." if dry_run else summary


@with_store
def export_file(
    file: Annotated[Path, Argument(dir_okay=False, help=".jsonl, .csv or .xlsx")],
    store: Store,
    q: Annotated[str | None, Option("--q", help="Only cases with this in their text, or with this id.")] = None,
    question: Annotated[str | None, Option(help="Only cases that answer it; --label then means its class.")] = None,
    label: Annotated[str | None, Option(help="Only cases of this class.")] = None,
    officer: Annotated[str | None, Option(help="Only cases that this officer labelled.")] = None,
    period: Annotated[str | None, Option(help="Only cases of this period.")] = None,
    split: Annotated[Split | None, Option(help="Only cases of this split.")] = None,
) -> None:
    """Write the cases with their current labels."""
    from app.access.roles import COMMAND_LINE
    from app.files.exporting import export_labels
    from app.labels.history import Filters

    filters = Filters(q=q, question=question, label=label, officer=officer, period=period, split=split)
    data, count = export_labels(store.open(create=False), COMMAND_LINE, file.suffix.lower(), filters)
    file.write_bytes(data)
    print(f"Wrote {count:,} labels to {file}.")
