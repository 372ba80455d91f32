"""From a table to the cells that are read, by role. Labels and reports both start from these."""

import re
from collections.abc import Iterable, Iterator, Mapping

from app.files.columns import OPTIONS, chosen, field_of, find_columns, no_answers, titles
from app.files.faults import FileFaults
from app.files.header import doubt_header
from app.files.options import ReadOptions
from app.files.table import Nested, Record, Table, check_size
from app.settings import LabelRules
from app.wording.message import Field, Message

_POINT_ZERO = re.compile(r"-?[0-9]+\.0")
_LONGEST_NAME = LabelRules().max_name_length


class Cells:
    """Finds the columns of these roles, and refuses at once if there is none for the text or none for any answer.

    `answers` are the columns that questions have taken. `rows` leaves those and the label's to `AnswerReader`.
    A `dispensable` role goes without a column, instead of causing a fault, if its column is unclear or unusable.
    """

    def __init__(
        self,
        table: Table,
        roles: tuple[str, ...],
        options: ReadOptions,
        faults: FileFaults,
        dispensable: tuple[str, ...],
        answers: Mapping[str, list[int]] | None = None,
    ) -> None:
        self.table, self._faults = table, faults
        for doubt in table.doubts:
            faults.note(doubt)
        if table.sheet_in_doubt:
            faults.refuse()  # The faults of its rows may be those of a sheet that the user does not want.
        self.found = find_columns(table, roles, options, faults, dispensable, answers)
        self._answer_columns = [column for columns in (answers or {}).values() for column in columns]
        self._answer_columns += [self.found["label"]] if "label" in self.found else []
        if "text" not in self.found or (answers is not None and not self._answer_columns):
            if not faults:  # The user has ruled out every question.
                faults.note(no_answers())
            for record in table.records():
                if record.fault:
                    faults.note(record.fault, record.place)
            faults.refuse()
        telling = self.found | ({"label": self._answer_columns[0]} if self._answer_columns else {})
        if table.header is None and options.header is None and (unclear := doubt_header(table, telling)):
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
            yield from self.table.cells_in(column)

    def rows(self) -> Iterator[tuple[Record, dict[str, str]]]:
        """Each record with its cells by role. One whose cells cannot be read is noted as a fault instead."""
        columns = {role: column for role, column in self.found.items() if role != "label"}
        # The text stays as it is; the others lose the spaces that typing leaves around them.
        typed = [] if self.table.is_export else [role for role in columns if role != "text"]
        whole = {role for role in {"id", "suggested"}.intersection(typed) if is_whole_numbers(self.column(role))}
        size = 0
        for record in self.table.records():
            cells = {role: record.cell(column) for role, column in columns.items()}
            size += sum(map(len, (*cells.values(), *map(record.cell, self._answer_columns))))
            check_size(size)  # A small workbook or Parquet file can refer to one long text from every row.
            nested = [not_text(field_of(role), cell) for role, cell in cells.items() if isinstance(cell, Nested)]
            if faults := [record.fault] if record.fault else nested:
                for fault in faults:
                    self._faults.note(fault, record.place)
                continue
            for role in typed:
                cells[role] = cells[role].removesuffix(".0") if role in whole else cells[role].strip()
            yield record, cells


def is_whole_numbers(cells: Iterable[str]) -> bool:
    """Data tools write a column of whole numbers as 1.0, 2.0 once it has a gap. They still mean 1 and 2."""
    return all(map(_POINT_ZERO.fullmatch, cells))


def not_text(field: Field, cell: Nested) -> Message:
    if isinstance(cell.value, bytes):
        return Message("cell_of_bytes", "{field} holds bytes that are not UTF-8. Save the column as text.", field=field)
    return Message("several_values", "{field} is {value!r}, but must be a single value.", field=field, value=cell)
