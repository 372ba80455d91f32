"""The columns that say more about a row: a report's context, details and urgency, and all such fields of an export."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, get_args

from app.errors import Faults, Invalid
from app.files.cells import not_text
from app.files.columns import OPTIONS, column_key, find_columns, listed_columns, may_name, titles
from app.files.lists import spelled_list
from app.files.marks import share_of
from app.files.options import ReadOptions
from app.files.readers.values import as_cell
from app.files.table import CASE, CASE_FIELDS, Nested, Record, Table
from app.labels.opinions import Origin, ReviewState
from app.labels.particulars import check_particulars
from app.labels.schemas import MAX_NUMBER, MOST_DETAILS, Particulars
from app.text import clean
from app.wording.message import Field, Message, Option

_DETAILS = "details"
_OPTIONS = {"urgent": OPTIONS["urgent"], "context": OPTIONS["context"], _DETAILS: Option("detail_columns")}


def as_json(cell: str) -> Any:
    """The list or object that a cell holds or spells. None if it has none that can be read."""
    with suppress(Invalid):
        return spelled_list(cell)
    return None


class FieldColumns:
    """Reads each field from its column, and the details from any number."""

    def __init__(self, table: Table, columns: Mapping[str, Sequence[int]], *, any_details: bool = False) -> None:
        """With `any_details`, a column named details may hold plain text too."""
        self.columns = {field: list(own) for field, own in columns.items() if own}
        self._table, self._titles, self._any_details = table, titles(table), any_details
        self._guessed = set[str]()
        table.check_size_of([column for own in self.columns.values() for column in own])

    def read(self, record: Record) -> dict[str, Any]:
        """The row's values by field, without the blank ones."""
        found, faults = {}, Faults()
        for field, columns in self.columns.items():
            with suppress(Invalid) if field in self._guessed else faults.at():
                if (value := self._value(field, columns, record)) is not None:
                    found[field] = value
        faults.refuse()
        return found

    def pass_over_faults(self, field: str) -> None:
        """For a column that was guessed from its name: an unreadable cell is left out with a note, and is no fault."""
        self.drop_if_never_readable(field)
        self._guessed.add(field)
        if faults := list(self._faults(field, columns := self.columns.get(field, []))):
            self._table.notes.append(
                Message(
                    "cells_unreadable",
                    "Rows that are taken without {columns!r}: {count}. The first is {fault}",
                    columns=[self._titles[column] for column in columns],
                    count=len(faults),
                    fault=faults[0],
                )
            )

    def drop_if_never_readable(self, field: str) -> None:
        """Leave out a column in which no cell can be read. It means something else, such as a question's answers."""
        for column in list(self.columns.get(field, [])):
            filled = sum(bool(cell.strip()) for cell in self._table.cells_in(column))
            if (faults := list(self._faults(field, [column]))) and len(faults) == filled:
                self.columns[field].remove(column)
                self._table.notes.append(
                    Message(
                        "field_unreadable",
                        "{columns!r} is left out, because of {fault}",
                        columns=[self._titles[column]],
                        fault=faults[0],
                    )
                )

    def _faults(self, field: str, columns: Sequence[int]) -> Iterator[Message]:
        for record in self._table.records() if columns else ():
            try:
                if not record.fault:
                    self._value(field, columns, record)
            except Invalid as error:
                yield error.messages[0].at(record.place)

    def _value(self, field: str, columns: Sequence[int], record: Record) -> Any:
        cells = {column: cell for column in columns if (cell := record.cell(column)).strip()}
        if not cells:
            return None
        if field == _DETAILS:
            value: Any = self._details(cells) or None
        elif isinstance(cell := cells[columns[0]], Nested):
            raise Invalid.of(not_text(Field(field), cell))
        else:
            value = _READERS.get(field, str)(cell)
        if field in Particulars.model_fields:
            check_particulars(Particulars.model_construct(**{field: value}))
        return value

    def _details(self, cells: Mapping[int, str]) -> dict[str, str]:
        details = {}
        for column, cell in cells.items():
            title = self._titles[column]
            is_whole = column_key(title.removeprefix(CASE)) == _DETAILS
            given = as_json(cell) if is_whole or isinstance(cell, Nested) else None
            if is_whole and not isinstance(given, dict) and not self._any_details:
                raise _bad_details(cell)
            for name, value in given.items() if isinstance(given, dict) else [(_detail_name(title), cell)]:
                if isinstance(text := value if value is cell else as_cell(value), Nested):
                    raise Invalid.of(not_text(Field(f"{_DETAILS}.{clean(str(name))}"), text))
                if text.strip():
                    details[clean(str(name))] = str(text) if self._table.is_export else text.strip()
        if len(details) > MOST_DETAILS:
            raise Invalid(
                "too_many_details",
                "A report may have {limit} details, not {count}.",
                limit=MOST_DETAILS,
                count=len(details),
            )
        return details


def report_fields(table: Table, options: ReadOptions, taken: Collection[int], faults: Faults) -> FieldColumns:
    """`taken` are the columns that are read as something else."""
    roles = "urgent", "context"
    found = find_columns(table, roles, options, faults, dispensable=roles, answers={"": list(taken)})
    columns = {role: [column] for role, column in found.items()}
    if options.detail_columns:
        with faults.at():
            columns[_DETAILS] = listed_columns(table, options.detail_columns, _OPTIONS[_DETAILS])
    else:
        named = [at for at, name in enumerate(table.header or ()) if column_key(name.partition(".")[0]) == _DETAILS]
        own = table.column(CASE + _DETAILS) if table.is_export else None
        columns[_DETAILS] = [at for at in named if at not in taken] if own is None else [own]
    fields = FieldColumns(table, columns, any_details=bool(options.detail_columns))
    for field, option in _OPTIONS.items():
        if not getattr(options, option.name):
            fields.pass_over_faults(field)
    return fields


def export_fields(table: Table, columns: Mapping[str, int]) -> FieldColumns:
    fields = FieldColumns(table, {field: [column] for field, column in columns.items()})
    for field in columns:
        fields.drop_if_never_readable(field)
    return fields


def export_field_columns(table: Table, keys: Iterable[str], taken: Collection[int]) -> dict[str, int]:
    """The column of each of `CASE_FIELDS`. One that is named like a question in `keys` holds answers instead."""
    reserved, found = set(map(column_key, keys)), {}
    for field in CASE_FIELDS if table.is_export else ():
        column = table.column(CASE + field)
        if column is None and column_key(field) not in reserved:
            column = table.column(field)
        if column is not None and column not in taken:
            found[field] = column
    return found


def _detail_name(title: str) -> str:
    prefix, _, name = title.partition(".")
    return name.strip() if name and column_key(prefix) == _DETAILS else title


def _bad_details(cell: str) -> Invalid:
    return Invalid(
        "bad_details",
        "{field} is {value!r}, and not an object like {example}.",
        field=Field(_DETAILS),
        value=cell,
        example='{"platform": "Forum"}',
    )


def _bad_cell(field: str, cell: str, choices: Sequence[str]) -> Invalid:
    return Invalid(
        "bad_cell",
        "{field} is {value!r}. Write one of {choices} or nothing, or rename the column.",
        field=Field(field),
        value=cell,
        choices=list(choices),
    )


def _urgent(cell: str) -> bool:
    if (share := 1 if may_name("urgent", cell) else share_of(cell)) not in (0, 1):
        raise _bad_cell("urgent", cell, ["yes", "ja", "x", "1", "no", "nein", "0"])
    return bool(share)


def _one_of(field: str, choices: Sequence[str], cell: str) -> str:
    if cell not in choices:
        raise _bad_cell(field, cell, choices)
    return str(cell)


def _version(cell: str) -> int:
    digits = cell.strip().removesuffix(".0")
    if not (digits.isdecimal() and len(digits) <= len(str(MAX_NUMBER)) and int(digits) <= MAX_NUMBER):
        raise Invalid(
            "bad_version",
            "{field} is {value!r}. Write a whole number or nothing.",
            field=Field("model_version"),
            value=cell,
        )
    return int(digits)


_READERS: dict[str, Callable[[str], object]] = {
    "urgent": _urgent,
    "review": partial(_one_of, "review", get_args(ReviewState)),
    "review_origin": partial(_one_of, "review_origin", get_args(Origin)),
    "model_version": _version,
}
