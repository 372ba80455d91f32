"""From a table to the cells that are read, by role. Labels and reports both start from these."""

import re
from collections.abc import Iterator

from app.files.columns import OPTIONS, REQUIRED, chosen, field_of, find_columns, titles
from app.files.faults import FileFaults
from app.files.header import doubt_header
from app.files.options import ReadOptions
from app.files.table import Nested, Record, Table, check_size
from app.settings import LabelRules
from app.wording.message import Message

_POINT_ZERO = re.compile(r"-?[0-9]+\.0")
_LONGEST_NAME = LabelRules().max_name_length


class Cells:
    """Finds the columns of these roles, and refuses at once if none is the text or the label."""

    def __init__(
        self,
        table: Table,
        roles: tuple[str, ...],
        options: ReadOptions,
        faults: FileFaults,
        dispensable: tuple[str, ...],
    ) -> None:
        self.table, self._faults = table, faults
        for doubt in table.doubts:
            faults.note(doubt)
        if table.sheet_in_doubt:
            faults.refuse()  # The faults of its rows may be those of a sheet that the user does not want.
        self.found = find_columns(table, roles, options, faults, dispensable)
        if any(role in roles and role not in self.found for role in REQUIRED):
            for record in table.records():
                if record.fault:
                    faults.note(record.fault, record.place)
            faults.refuse()
        if table.header is None and options.header is None and (unclear := doubt_header(table, self.found)):
            faults.note(unclear)
        for role in dispensable:
            if role not in chosen(options) and not table.is_export:
                self._drop_if_unusable(role)

    def _drop_if_unusable(self, role: str) -> None:
        if any(isinstance(cell, Nested) or len(cell) > _LONGEST_NAME for cell in self.column(role)):
            note = Message(
                "column_unusable",
                "Column {column!r} is not read as the {field}, since it holds lists, objects or long texts. "
                "{option} chooses another.",
                column=titles(self.table)[self.found.pop(role)],
                field=field_of(role),
                option=OPTIONS[role],
            )
            self.table.notes.append(note)

    def column(self, role: str) -> Iterator[str]:
        """Its cells that are not empty."""
        if (column := self.found.get(role)) is not None:
            yield from (cell for record in self.table.records() if not record.fault and (cell := record.cell(column)))

    def rows(self) -> Iterator[tuple[Record, dict[str, str]]]:
        """Each record with its cells by role. One whose cells cannot be read is noted as a fault instead."""
        # The text stays as it is; the others lose the spaces that typing leaves around them.
        typed = [] if self.table.is_export else [role for role in self.found if role != "text"]
        # Data tools write a column of whole numbers as 1.0, 2.0 once it has a gap. They still mean 1 and 2.
        names = {"id", "label", "suggested"}.intersection(typed)
        whole = {role for role in names if all(map(_POINT_ZERO.fullmatch, self.column(role)))}
        size = 0
        for record in self.table.records():
            cells = {role: record.cell(column) for role, column in self.found.items()}
            size += sum(map(len, cells.values()))
            check_size(size)  # A small workbook or Parquet file can refer to one long text from every row.
            nested = [_not_text(role, cell) for role, cell in cells.items() if isinstance(cell, Nested)]
            if faults := [record.fault] if record.fault else nested:
                for fault in faults:
                    self._faults.note(fault, record.place)
                continue
            for role in typed:
                cells[role] = cells[role].removesuffix(".0") if role in whole else cells[role].strip()
            yield record, cells


def _not_text(role: str, cell: Nested) -> Message:
    field = field_of(role)
    if isinstance(cell.value, bytes):
        return Message("cell_of_bytes", "{field} holds bytes that are not UTF-8. Save the column as text.", field=field)
    return Message("several_values", "{field} is {value!r}, but must be a single value.", field=field, value=cell)
