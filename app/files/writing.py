"""Labels as files that import reads back exactly, and that a spreadsheet never runs as formulas."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from app.errors import CommandError, Invalid
from app.files.answer_columns import column_name
from app.files.table import FIELDS
from app.labels.form import Question
from app.labels.history import Case
from app.spreadsheet import csv_bytes

_Row = dict[str, str | bool | list[str] | None]
_Values = list[str | None]

# What XML cannot hold or would normalise, and an underscore that would read as the start of such an escape.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_XLSX_ROWS = 1_048_575
_XLSX_CHARACTERS = 32_767


def write_labels(cases: Iterable[Case], suffix: str, questions: Sequence[Question] = ()) -> bytes:
    """With a column for each of these questions."""
    keys = {name: question.key for question in questions if (name := column_name(question)) not in FIELDS}
    header, rows = (*FIELDS, *keys), (_values(case, keys) for case in cases)
    match suffix.lower():
        case ".jsonl":
            return b"".join(map(_json_line, rows))
        case ".csv":
            return csv_bytes(header, map(_cells, rows))
        case ".xlsx":
            return _xlsx_bytes(header, map(_cells, rows))
    raise CommandError(
        "bad_export_format",
        "Cannot export as {suffix!r}. Name a file that ends in .jsonl, .csv or .xlsx.",
        suffix=suffix,
    )


def _values(case: Case, keys: Mapping[str, str]) -> _Row:
    values = case.model_dump(mode="json", include=set(FIELDS))
    return {field: values[field] for field in FIELDS} | {name: case.answers.get(key) for name, key in keys.items()}


def _cells(row: _Row) -> _Values:
    """A list is written as JSON, which can hold any name, and tells "none" from an unanswered question's blank."""
    return [
        json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list) else value for value in row.values()
    ]


def _json_line(row: _Row) -> bytes:
    line = json.dumps(row, ensure_ascii=False)
    # Some readers end a line at these, though JSON allows them raw.
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n"


def _xlsx_bytes(header: Sequence[str], rows: Iterable[_Values]) -> bytes:
    # Checked before the workbook is opened, so that a refusal leaves no half-written temporary file of texts.
    escaped = [[_xlsx_text(value, values[0]) if value else None for value in values] for values in rows]
    if len(escaped) > _XLSX_ROWS:
        raise Invalid(
            "sheet_too_long",
            "A sheet holds {limit} labels, and there are more. Export as JSON Lines or CSV.",
            limit=_XLSX_ROWS,
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("labels")
    sheet.freeze_panes = "A2"
    sheet.column_dimensions["B"].width = 80
    sheet.append([_xlsx_text(name, None) for name in header])
    for values in escaped:
        sheet.append([_text_cell(sheet, value) if value and value[0] in "=+-@#" else value for value in values])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def _xlsx_text(value: str, case_id: str | None) -> str:
    escaped = _XLSX_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if len(escaped) > _XLSX_CHARACTERS:
        raise Invalid(
            "cell_too_long",
            "The case {id!r} is too long for a spreadsheet cell. Export as JSON Lines or CSV.",
            id=case_id,
        )
    return escaped


def _text_cell(sheet: object, value: str) -> object:
    """A cell that is neither a formula nor an error value, and stays so when someone edits it."""
    cell = WriteOnlyCell(sheet, value)
    cell.data_type = "s"
    cell.quotePrefix = True
    return cell
