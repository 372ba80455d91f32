"""The one shape that every format is read into, the limits on it, and how its faults are told."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from app.errors import Invalid

MAX_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000
_LISTED = 10


class Record(NamedTuple):
    place: str
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Nested(str):
    """A JSON list or object, spelled out. It may stand in a table, but not in a column that is read."""


@dataclass
class Table:
    """The rows below the header, without the empty ones. Every cell is text."""

    header: list[str] | None
    records: list[Record]
    notes: list[str] = field(default_factory=list)
    known_columns: dict[str, int] = field(default_factory=dict)  # By role, where the format itself says so.
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    doubts: list[str] = field(default_factory=list)  # Each stops an import, but not a preview.

    @property
    def width(self) -> int:
        return len(self.header) if self.header else max((len(record.cells) for record in self.records), default=0)


def filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def restore_whole_numbers(table: Table, column: int) -> None:
    """Data tools write a column of whole numbers as 1.0, 2.0 once it has a gap. They still mean 1 and 2."""
    records = [record for record in table.records if record.cell(column)]
    if all(re.fullmatch(r"-?[0-9]+\.0", record.cells[column]) for record in records):
        for record in records:
            record.cells[column] = record.cells[column].removesuffix(".0")


def shown(value: str) -> str:
    """A value as a message quotes it: short, and with control characters spelled out."""
    return repr(value if len(value) <= 40 else value[:40] + "…")


def refuse(problems: list[str]) -> None:
    """Raise the problems together, if there are any."""
    if problems:
        more = [f"… and {len(problems) - _LISTED:,} more."] if len(problems) > _LISTED else []
        raise Invalid("\n".join(problems[:_LISTED] + more))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Invalid(f"The file holds more than {MAX_BYTES // 2**20} MiB, unpacked. Split it into smaller files.")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise Invalid(
            f"The table spans {rows:,} rows and {columns:,} columns, more than {MAX_CELLS:,} cells. "
            "Delete stray cells far from the table, or split the file."
        )
