from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from app.cli.options import Set, Store, pairs, progress_bar, with_read_options, with_store
from app.errors import Invalid
from app.files.options import ReadOptions

if TYPE_CHECKING:
    from app.files.importing import Imported


@with_store
@with_read_options
def import_file(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, JSON Lines, JSON or xlsx; or .gz.")],
    store: Store,
    read: ReadOptions,
    split: Annotated[Literal["train", "test"] | None, Option(help="The side of rows that name none.")] = None,
    new_classes: Annotated[bool, Option("--new-classes", help="Allow classes that the service lacks.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would happen, and store nothing.")] = False,
    changes: Set = None,
) -> None:
    """Queue a file's labels. A running server learns them at once, any other when it starts."""
    from app.access.roles import COMMAND_LINE
    from app.database.connection import read_state
    from app.files.importing import import_labels
    from app.files.reading import read_labels
    from app.settings import LabelRules, gather, validated

    flags = pairs(changes)
    if other := sorted(set(flags) - set(LabelRules.model_fields)):
        raise Invalid(f"import has no setting {other[0]!r}. Choose from {', '.join(LabelRules.model_fields)}.")
    labels = read_labels(file.read_bytes(), file.name, read)
    if split:
        labels = replace(labels, rows=[replace(row, split=row.split or split) for row in labels.rows])
    database = store.open()
    with database.reading() as connection:
        rules = validated(LabelRules, (read_state(connection).label_rules or {}) | gather(flags).service)
    with progress_bar("Importing", len(labels.rows)) as advance:
        result = import_labels(
            database,
            COMMAND_LINE,
            file.name,
            labels,
            rules,
            new_classes=new_classes,
            dry_run=dry_run,
            advance=advance,
        )
    print(*result.notes, _summary(result, dry_run), sep="\n")


def _summary(result: "Imported", dry_run: bool) -> str:
    counts = {"corrected": result.corrected, "already known": result.known, "erased earlier and refused": result.erased}
    parts = [f"{result.queued:,} queued", *(f"{count:,} {what}" for what, count in counts.items() if count)]
    summary = f"Read {result.rows:,} rows: {', '.join(parts)}."
    if result.new_classes:
        summary += f" New classes: {', '.join(map(repr, result.new_classes))}."
    if result.import_id:
        summary += f" This is import {result.import_id}."
    return f"{summary} This was a dry run: nothing was stored." if dry_run else summary


@with_store
def export_file(file: Annotated[Path, Argument(dir_okay=False, help=".jsonl, .csv or .xlsx")], store: Store) -> None:
    """Write every case with its current label."""
    from app.access.roles import COMMAND_LINE
    from app.files.exporting import export_labels

    data, count = export_labels(store.open(create=False), COMMAND_LINE, file.suffix.lower())
    file.write_bytes(data)
    print(f"Wrote {count:,} labels to {file}.")
