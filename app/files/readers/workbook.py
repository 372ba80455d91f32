"""Excel workbooks, read with calamine."""

import io
from collections.abc import Callable, Iterator
from datetime import date, time
from itertools import islice

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.errors import Invalid
from app.files.header import as_table, locate
from app.files.options import ReadOptions
from app.files.readers.lightening import lightened
from app.files.readers.sheets import named_sheet
from app.files.table import HEAD, Budget, Record, Records, Spelled, Table, empty_table, filled
from app.wording.message import Message, Option, Place


def read_workbook(data: bytes, options: ReadOptions, budget: Budget) -> Table:
    """The sheet that the user chose, or else the visible one that is most clearly a table of texts."""
    names, sheets = _load(data, options.sheet, budget)
    heads = {name: list(islice(records(), HEAD)) for name, records in sheets.items()}
    scores = {name: min((locate(head, options) or (0, 0))[1], 2) for name, head in heads.items() if head}
    if not scores:
        return empty_table()
    best = [name for name, score in scores.items() if score == max(scores.values())]
    table = as_table(sheets[best[0]], options)
    table.sheets, table.sheet, option = names, best[0], Option("sheet")
    if len(best) > 1:
        table.sheet_in_doubt = True
        table.doubts.append(
            Message(
                "several_sheets",
                "The workbook has several tables: {names!r}. Choose one with {option}.",
                names=best,
                option=option,
            )
        )
    if others := [name for name in names if name != table.sheet]:
        note = Message(
            "one_sheet_read",
            "Only the sheet {name!r} is read, and not {others!r}. {option} chooses another.",
            name=table.sheet,
            others=others,
            option=option,
        )
        table.notes.insert(0, note)
    return table


def _load(data: bytes, choice: str | None, budget: Budget) -> tuple[list[str], dict[str, Records]]:
    try:
        light, restore = lightened(data, budget)
        book = CalamineWorkbook.from_filelike(io.BytesIO(light))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        wanted = [named_sheet(names, choice)] if choice else visible
        return names, {name: _records(book, name, restore) for name in wanted}
    except (Invalid, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Damage shows as many kinds of error, and a panic in calamine is no Exception.
        raise Invalid(
            "workbook_damaged", "The workbook is damaged or incomplete. Open it in a spreadsheet and save it again."
        ) from error


def _records(book: CalamineWorkbook, name: str, restore: Callable[[str], str]) -> Records:
    sheet = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    rows = {index: row for index, row in enumerate(sheet, 1) if row.count("") < len(row)}

    def records() -> Iterator[Record]:
        for index, row in rows.items():
            if filled(cells := [restore(value) if isinstance(value, str) else _text(value) for value in row]):
                yield Record(Place("row", index), cells)

    return records


def _text(value: object) -> str:
    """A cell as the same table would spell it in CSV."""
    match value:
        case bool():
            return Spelled.of(value, str(value).upper())
        case float() if value.is_integer():
            return Spelled.of(int(value), str(int(value)))
        case int() | float():
            return Spelled.of(value, str(value))
        case date() | time():
            return Spelled.of(value, value.isoformat())
    return str(value)
