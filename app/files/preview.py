"""The top of a file, for choosing its columns."""

from dataclasses import dataclass

from app.errors import Faults
from app.files.columns import OPTIONS, find_columns, titles
from app.files.options import ReadOptions
from app.files.readers import read_table
from app.wording.audiences import Audience


@dataclass(frozen=True)
class Preview:
    """The top of a table. Each of `columns` is a valid value for a column option, and each guess is one of them."""

    sheets: list[str]
    sheet: str | None
    columns: list[str]
    rows: list[list[str]]
    text_column: str | None
    label_column: str | None
    time_column: str | None
    id_column: str | None
    officer_column: str | None
    encoding: str | None
    notes: list[str]


def preview(data: bytes, name: str, options: ReadOptions, audience: Audience) -> Preview:
    """Fails only if the file is no table; a column that is unclear is None."""
    table = read_table(data, name, options, labelled=True)
    names, found = titles(table), find_columns(table, tuple(OPTIONS), options, Faults())
    head = table.head(5)
    faults = [record.fault.at(record.place) for record in head if record.fault]
    return Preview(
        sheets=table.sheets,
        sheet=table.sheet,
        columns=names,
        rows=[[str(record.cell(column)) for column in range(len(names))] for record in head],
        encoding=table.encoding,
        notes=[audience.word(note) for note in (*table.notes, *table.doubts, table.no_label, *faults) if note],
        **{option.name: names[found[role]] if role in found else None for role, option in OPTIONS.items()},
    )
