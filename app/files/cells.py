"""From a table to the cells that are read, by role. Labels and reports both start from these."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from app.files.columns import REQUIRED, field_of, find_columns
from app.files.faults import FileFaults
from app.files.header import doubt_header
from app.files.options import ReadOptions
from app.files.table import Nested, Record, Table, check_size
from app.wording.message import Message

_POINT_ZERO = re.compile(r"-?[0-9]+\.0")


@dataclass
class Cells:
    """A table's records with only the columns in `found`, in that order."""

    found: dict[str, int]
    records: deque[Record]

    def column(self, role: str) -> Iterator[str]:
        if role in self.found:
            position = list(self.found).index(role)
            yield from (record.cells[position] for record in self.records if record.cells[position])

    def drain(self) -> Iterator[tuple[Record, dict[str, str]]]:
        """Each record with its cells by role. It is let go meanwhile, so that a file is never in memory twice."""
        while self.records:
            record = self.records.popleft()
            yield record, dict(zip(self.found, record.cells, strict=True))


def read_cells(
    table: Table, roles: tuple[str, ...], options: ReadOptions, faults: FileFaults, dispensable: tuple[str, ...]
) -> Cells:
    """Without the rows whose cells are out of place. Refuses at once if no column is the text or the label."""
    for doubt in table.doubts:
        faults.note(doubt)
    found = find_columns(table, roles, options, faults, dispensable)
    if any(role in roles and role not in found for role in REQUIRED):
        deque(_sound(table, faults), maxlen=0)
        faults.refuse()
    if table.header is None and options.header is None and (unclear := doubt_header(table, found)):
        faults.note(unclear)
    cells, exact, size = Cells(found, deque()), table.is_export, 0
    for record in _sound(table, faults):
        own = [record.cell(column) for column in found.values()]
        size += sum(map(len, own))
        check_size(size)  # A workbook or a Parquet file can repeat a long text at no cost.
        if nested := [(role, cell) for role, cell in zip(found, own, strict=True) if isinstance(cell, Nested)]:
            for role, cell in nested:
                faults.note(_not_single(role, cell), record.place)
            continue
        # The text stays as it is; the others lose the spaces that typing leaves around them.
        own = [cell if exact or role == "text" else cell.strip() for role, cell in zip(found, own, strict=True)]
        cells.records.append(record._replace(cells=own))
    if not exact:
        _restore_whole_numbers(cells)
    return cells


def _sound(table: Table, faults: FileFaults) -> Iterator[Record]:
    for record in table.records():
        if record.fault:
            faults.note(record.fault, record.place)
        else:
            yield record


def _not_single(role: str, cell: str) -> Message:
    return Message(
        "several_values", "{field} is {value!r}, but must be a single value.", field=field_of(role), value=cell
    )


def _restore_whole_numbers(cells: Cells) -> None:
    """Data tools write a column of whole numbers as 1.0, 2.0 once it has a gap. They still mean 1 and 2."""
    for position, role in enumerate(cells.found):
        if role in ("id", "label", "suggested") and all(map(_POINT_ZERO.fullmatch, cells.column(role))):
            for record in cells.records:
                record.cells[position] = record.cells[position].removesuffix(".0")
