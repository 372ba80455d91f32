"""The one shape that every format is read into, and the limits on it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal, NamedTuple, Self

from app.errors import Invalid
from app.wording.message import Message, Place

MAX_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000
HEAD = 50  # So many rows are enough to tell how a table is laid out.

# A table that has all of these is an export of ours, from any release, and its cells are exact.
EXPORT_COLUMNS = ("id", "text", "label", "occurred_at", "period", "split", "officer", "suggested")
FIELDS = (*EXPORT_COLUMNS, "decided_at", "legal_hold")  # What an export has now, besides a column for each question.
REVIEW_FIELDS = "review_weight", "automatic_label"  # It has these too, if a case is an audit or an appeal.
# And each of these that some case has, after the questions' columns.
CASE_FIELDS = (
    "link",
    "context",
    "details",
    "urgent",
    "note",
    "model_version",
    "copy_of",
    "review",
    "review_origin",
    "opinions",
)
CASE = "case."  # The prefix of such a column if a question has its name.
ANSWERS = "answers"  # The name of a row's object of answers, and the prefix of the columns that are made of it.

# What an annotator said about the label that a row proposes. A row whose label was accepted has no verdict.
Verdict = Literal["rejected", "no class", "ignored", "unknown"]


class Record(NamedTuple):
    place: Place
    cells: list[str]
    fault: Message | None = None  # Why the cells cannot be trusted. It stops an import, but not a preview.
    verdict: Verdict | None = None

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


Records = Callable[[], Iterator[Record]]
"""Goes through a file afresh with each call, so that no more than one row need be in memory."""


class Spelled(str):
    """A cell that was not a string in its file, and keeps what it was, so that it can be written back as that."""

    value: Any

    @classmethod
    def of(cls, value: Any, text: str) -> Self:
        cell = cls(text)
        cell.value = value
        return cell


class Typed(Spelled):
    """A cell that was a list, an object or bytes."""


class Nested(Typed):
    """A list of several values or an object, spelled out. It cannot stand where a single value is read."""


@dataclass
class Table:
    """The rows below the header, without the empty ones. Every cell is text."""

    header: list[str] | None
    records: Records
    width: int
    notes: list[Message] = field(default_factory=list)
    doubts: list[Message] = field(default_factory=list)  # Faults that stop an import, but not a preview.
    known_columns: dict[str, int] = field(default_factory=dict)  # By role, where the format itself says so.
    judged_columns: tuple[int, ...] = ()  # Those that hold the label which a row's verdict is on.
    is_label_studio: bool = False
    choice_columns: range | None = None  # Those that an annotator filled, where the format tells them from the data.
    no_label: Message | None = None  # Why no column is the label, where the format tells.
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheet_in_doubt: bool = False  # `sheet` is only the first of several, and a doubt asks for a choice.
    encoding: str | None = None
    is_from_export: bool = False  # It was made of an export's cells, which are exact.

    def head(self, rows: int = HEAD) -> list[Record]:
        return list(islice(self.records(), rows))

    def column(self, name: str) -> int | None:
        """The column of exactly that name, as a tool writes it."""
        return self.header.index(name) if self.header and name in self.header else None

    def cells_in(self, *columns: int) -> Iterator[str]:
        """Without the empty cells, and without the rows that have a fault."""
        records = (record for record in self.records() if not record.fault)
        return (cell for record in records for column in columns if (cell := record.cell(column)))

    def check_size_of(self, columns: Collection[int]) -> None:
        """A small workbook or Parquet file can refer to one long text from every row."""
        if columns and self.encoding is None:
            check_size(sum(len(record.cell(column)) for record in self.records() for column in columns))

    def mapped(self, change: Callable[[Record], Record], **fields: Any) -> Self:
        """With each record changed as it is read, and with these fields replaced."""
        return replace(self, records=lambda: map(change, self.records()), **fields)

    @property
    def is_export(self) -> bool:
        return self.is_from_export or set(EXPORT_COLUMNS) <= set(self.header or ())


def empty_table() -> Table:
    return Table(None, lambda: iter(()), 0)


def filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


@dataclass
class Budget:
    """The limits hold for all the sheets of a workbook and all the files of a zip together."""

    size: int = 0
    cells: int = 0

    def spend(self, *, size: int = 0, cells: int = 0) -> None:
        self.size += size
        self.cells += cells
        check_size(self.size)
        if self.cells > MAX_CELLS:
            raise Invalid(
                "too_many_cells_in_all",
                "Together, the tables span more than {limit} cells. "
                "Delete stray cells far from the tables, or split the file.",
                limit=MAX_CELLS,
            )


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Invalid(
            "file_too_large",
            "The file holds more than {limit} MiB, unpacked. Split it into smaller files.",
            limit=MAX_BYTES // 2**20,
        )


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise Invalid(
            "too_many_cells",
            "The table spans {rows} rows and {columns} columns, more than {limit} cells. "
            "Delete stray cells far from the table, or split the file.",
            rows=rows,
            columns=columns,
            limit=MAX_CELLS,
        )
