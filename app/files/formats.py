"""Writing a table a row at a time, in files that a spreadsheet never runs as formulas."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time
from typing import BinaryIO, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from app.errors import CommandError
from app.spreadsheet import write_csv

SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384  # Below the header.

# What XML cannot hold or would normalise, and an underscore that would read as the start of such an escape.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_XLSX_CHARACTERS, _XLSX_DIGITS, _XLSX_FIRST_YEAR = 32_767, 15, 1900
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")  # Some readers end a line at these, though JSON allows them raw.


class Heading(NamedTuple):
    sheet: str
    columns: Sequence[str]
    text_column: int


Rows = Iterable[Sequence[object]]
Writer = Callable[[BinaryIO, Heading, Rows], None]


def writer_for(suffix: str) -> Writer:
    """Before writing a sheet, the caller must check `SHEET_ROWS`, `SHEET_COLUMNS` and `fits_in_a_cell`."""
    if writer := {".jsonl": _write_lines, ".csv": _write_csv, ".xlsx": _write_sheet}.get(suffix.lower()):
        return writer
    raise CommandError(
        "bad_export_format",
        "Cannot write a table as {suffix!r}. Name a file that ends in .jsonl, .csv or .xlsx.",
        suffix=suffix,
    )


def is_sheet(suffix: str) -> bool:
    return writer_for(suffix) is _write_sheet


def fits_in_a_cell(value: object) -> bool:
    return len(_escaped(str(_spelled(value)))) <= _XLSX_CHARACTERS


def _spelled(value: object) -> object:
    """A list is written as JSON, which can hold any name, and tells "none" from an unanswered question's blank."""
    if isinstance(value, bool | list | dict):
        return _JSON.encode(value)
    return _as_text(value) if isinstance(value, date | time) else value


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


_JSON = json.JSONEncoder(ensure_ascii=False, default=_as_text)


def _write_lines(out: BinaryIO, heading: Heading, rows: Rows) -> None:
    keys: dict[str, None] = {}
    for number, name in enumerate(heading.columns, 1):
        while name in keys:  # A table may repeat a name, but an object cannot.
            name += f"_{number}"
        keys[name] = None
    for row in rows:
        line = _JSON.encode(dict(zip(keys, row, strict=True)))
        out.write(_LINE_ENDS.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n")


def _write_csv(out: BinaryIO, heading: Heading, rows: Rows) -> None:
    write_csv(out, heading.columns, (map(_spelled, row) for row in rows))


def _write_sheet(out: BinaryIO, heading: Heading, rows: Rows) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet(heading.sheet)
    sheet.freeze_panes = "A2"
    sheet.column_dimensions[get_column_letter(heading.text_column + 1)].width = 80
    try:
        sheet.append([_sheet_cell(sheet, name) for name in heading.columns])
        for row in rows:
            sheet.append([_sheet_cell(sheet, value) for value in row])
    finally:
        book.save(out)  # After a failure too, since only this makes openpyxl delete its temporary file of the texts.


def _sheet_cell(sheet: object, value: object) -> object:
    """What a sheet cannot hold exactly, such as a long id or a time with its zone, becomes text."""
    match value:
        case None | "":
            return None
        case float():
            return value
        case int() if abs(value) < 10**_XLSX_DIGITS:
            return value
        case date() | time() if not getattr(value, "tzinfo", None) and getattr(value, "year", 9999) >= _XLSX_FIRST_YEAR:
            return value
    text = _escaped(str(_spelled(value)))
    if text[0] not in "=+-@#":
        return text
    # A cell that is neither a formula nor an error value, and stays so when someone edits it.
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.quotePrefix = True
    return cell


def _escaped(text: str) -> str:
    return _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
