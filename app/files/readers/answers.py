"""Rows that have an object of answers, as POST /label takes it. Each of its keys becomes a column, `answers.KEY`."""

from dataclasses import replace
from typing import Any

from app.files.readers.values import as_cell
from app.files.table import ANSWERS, Nested, Record, Table, check_cells
from app.text import clean
from app.wording.message import Message


def spread_answers(table: Table) -> Table | None:
    column = table.column(ANSWERS)
    if column is None or table.header is None:
        return None
    keys: dict[str, None] = {}
    for count, record in enumerate(table.records(), 1):
        keys |= dict.fromkeys(_object(record.cell(column)) or ())
        check_cells(count, len(keys))
    if not keys:
        return None

    def spread(record: Record) -> Record:
        answers, cells = _object(record.cell(column)), list(map(record.cell, range(table.width)))
        if answers is None and record.cell(column):
            fault = Message("answers_not_an_object", "{column!r} must be an object, by question.", column=ANSWERS)
            return record._replace(fault=fault)
        cells[column : column + 1] = (as_cell((answers or {}).get(key)) for key in keys)
        return record._replace(cells=cells)

    header = [*table.header[:column], *(f"{ANSWERS}.{clean(str(key))}" for key in keys), *table.header[column + 1 :]]
    return replace(table.mapped(spread), header=header, width=len(header))


def _object(cell: str) -> dict[str, Any] | None:
    return cell.value if isinstance(cell, Nested) and isinstance(cell.value, dict) else None
