"""Excel workbooks, read with calamine."""

import io
import re
import zipfile
from datetime import date, time
from functools import reduce

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.errors import Invalid
from app.files.columns import number
from app.files.header import as_table, locate
from app.files.options import ReadOptions
from app.files.table import Record, Table, check_cells, check_size, filled, shown
from app.text import clean, fold

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*>')


def read_workbook(data: bytes, options: ReadOptions) -> Table:
    """The sheet that the user chose, or else the visible one that is most clearly a table of texts."""
    names, sheets = _load(data, options.sheet)
    scores = {name: min((locate(records, options) or (0, 0))[1], 2) for name, records in sheets.items() if records}
    if not scores:
        return Table(None, [])
    best = [name for name, score in scores.items() if score == max(scores.values())]
    table = as_table(sheets[best[0]], options)
    table.sheets, table.sheet = names, best[0]
    if len(best) > 1:
        table.doubts = [f"The workbook has several tables: {', '.join(map(shown, best))}. Choose one with --sheet."]
    if len(names) > 1:
        table.notes.insert(0, f"Only the sheet {shown(best[0])} is read; --sheet chooses another.")
    return table


def _load(data: bytes, choice: str | None) -> tuple[list[str], dict[str, list[Record]]]:
    try:
        _check_archive(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        return names, {name: _records(book, name) for name in ([_named(names, choice)] if choice else visible)}
    except (Invalid, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Damage shows as many kinds of error, and a panic in calamine is no Exception.
        raise Invalid("The workbook is damaged or incomplete. Open it in a spreadsheet and save it again.") from error


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise Invalid("The file is an .ods, .xlsb, .zip or other archive. Save the table as .xlsx or .csv.")
        for name in archive.namelist():
            # Calamine lays a sheet out densely: one stray value in the far corner would exhaust the memory.
            if name.startswith("xl/worksheets/") and (cells := _FILLED_CELL.findall(archive.read(name))):
                columns = max(map(_column_number, {cell[0] for cell in cells}))
                check_cells(max(int(cell[1]) for cell in cells), columns)


def _column_number(letters: bytes) -> int:
    return reduce(lambda total, letter: total * 26 + letter - ord("A") + 1, letters, 0)


def _named(names: list[str], choice: str) -> str:
    for name in names:
        if fold(name) == fold(choice):
            return name
    if (position := number(choice)) and position <= len(names):
        return names[position - 1]
    raise Invalid(f"--sheet: there is no sheet {shown(choice)}. The sheets are {', '.join(map(shown, names))}.")


def _records(book: CalamineWorkbook, name: str) -> list[Record]:
    values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    rows = ([_text(value) for value in row] for row in values)
    return [Record(f"row {index}", cells) for index, cells in enumerate(rows, 1) if filled(cells)]


def _text(value: object) -> str:
    """A cell as the same table would spell it in CSV."""
    match value:
        case str():
            return clean(value)
        case bool():
            return str(value).upper()
        case float() if value.is_integer():
            return str(int(value))
        case date() | time():
            return value.isoformat()
    return str(value)
