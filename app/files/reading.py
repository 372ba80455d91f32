"""Labels and reports from a file's bytes. A file is read whole or not at all: faults are raised as `Invalid`."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from app.errors import Invalid
from app.files import columns
from app.files.dates import evident_order, parse_date
from app.files.formats import is_export, read_table
from app.files.ids import Ids
from app.files.label_studio import annotations_only
from app.files.notes import describe
from app.files.options import ReadOptions
from app.files.rows import LabelFile, Preview, ReportRow, Row, Split
from app.files.table import Nested, Record, Table, refuse, restore_whole_numbers, shown
from app.text import clean, fold

__all__ = ["LabelFile", "Preview", "ReportRow", "Row", "preview", "read_labels", "read_reports"]

_T = TypeVar("_T")
_SPLITS: dict[str, Split | None] = {"train": "train", "test": "test", "": None}


def read_labels(data: bytes, name: str, options: ReadOptions) -> LabelFile:
    table = annotations_only(read_table(data, name, options))
    if not table.records:
        raise Invalid("The Label Studio export has no annotation with a choice.")
    found = _prepare(table, ("text", "label", "time", "id", "period", "split", "officer", "suggested"), options)
    order = options.date_order or evident_order(record.cell(found.get("time")) for record in table.records)
    mapping = {fold(clean(old)): clean(new).strip() for old, new in options.mapping.items()}
    if not all(mapping.values()):
        raise Invalid("--map needs a name on both sides, as in --map Hass=hate.")
    period = clean(options.period or "").strip() or None
    ids = Ids(options.source)

    def row(place: str, cells: dict[str, str]) -> Row:
        text, label, suggested = cells["text"], cells["label"], cells.get("suggested")
        occurred_at = parse_date(cells["time"], order) if cells.get("time") else None
        return Row(
            place=place,
            id=ids.given(cells["id"], text, place) if cells.get("id") else ids.made(text, label, occurred_at),
            text=text,
            label=mapping.get(fold(label), label),
            occurred_at=occurred_at,
            period=cells.get("period") or period,
            split=_split(cells.get("split", "")),
            officer=cells.get("officer") or None,
            suggested=mapping.get(fold(suggested), suggested) if suggested else None,
        )

    rows = _convert(table, found, row)
    return LabelFile(rows, describe(table, found, rows, options))


def read_reports(data: bytes, name: str, options: ReadOptions) -> list[ReportRow]:
    table = read_table(data, name, options, plain_lines=True)
    ids = Ids(options.source)

    def row(place: str, cells: dict[str, str]) -> ReportRow:
        case_id = ids.given(cells["id"], cells["text"], place) if cells.get("id") else None
        return ReportRow(place, cells["text"], case_id, cells.get("link") or None)

    return _convert(table, _prepare(table, ("text", "id", "link"), options), row)


def preview(data: bytes, name: str, options: ReadOptions) -> Preview:
    """Fails only if the file is no table; a column that is unclear is None."""
    table = annotations_only(read_table(data, name, options))
    titles = columns.titles(table)
    found: dict[str, int] = {}
    for role in sorted(("text", "label", "time", "id"), key=lambda role: role not in columns.chosen(options)):
        with suppress(Invalid):
            if (column := columns.find(table, role, options, taken=set(found.values()))) is not None:
                found[role] = column
    guess = {role: titles[column] for role, column in found.items()}.get
    rows = [[str(record.cell(column)) for column in range(len(titles))] for record in table.records[:5]]
    return Preview(table.sheets, table.sheet, titles, rows, guess("text"), guess("label"), guess("time"), guess("id"))


def _prepare(table: Table, roles: tuple[str, ...], options: ReadOptions) -> dict[str, int]:
    refuse(table.doubts)
    found = columns.find_all(table, roles, options)
    if not is_export(table):
        for column in {found[role] for role in ("id", "label", "suggested") if role in found}:
            restore_whole_numbers(table, column)
    return found


def _convert(table: Table, found: dict[str, int], make: Callable[[str, dict[str, str]], _T]) -> list[_T]:
    rows, problems = [], []
    exact = is_export(table)
    for record in table.records:
        try:
            rows.append(make(record.place, _cells(record, found, exact)))
        except Invalid as problem:
            problems.append(f"{record.place}: {problem}")
    refuse(problems)
    return rows


def _cells(record: Record, found: dict[str, int], exact: bool) -> dict[str, str]:
    """A row's cells by role. The text stays as it is; the others lose the spaces that typing leaves around them."""
    cells = {}
    for role, column in found.items():
        cell = record.cell(column)
        if isinstance(cell, Nested):
            raise Invalid(f"the {role} is {shown(cell)}, but must be a single value.")
        trimmed = cell.strip()
        if not trimmed and role in ("text", "label"):
            raise Invalid(f"the {role} is empty. Fill it in, delete the row, or check --{role}-column.")
        cells[role] = cell if exact or role == "text" else trimmed
    return cells


def _split(value: str) -> Split | None:
    try:
        return _SPLITS[value.lower()]
    except KeyError:
        raise Invalid(f"the split is {shown(value)}. Write train, test or nothing, or rename the column.") from None
