"""What reading a file gives, and writing one takes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Split = Literal["train", "test"]

FIELDS = ("id", "text", "label", "occurred_at", "period", "split", "officer", "suggested")


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # Such as "line 12", for messages.
    id: str
    text: str
    label: str
    occurred_at: datetime | None = None
    period: str | None = None
    split: Split | None = None
    officer: str | None = None
    suggested: str | None = None


@dataclass(frozen=True)
class LabelFile:
    rows: list[Row]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class ReportRow:
    place: str
    text: str
    id: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Preview:
    """The top of a table. Each of `columns` is a valid value for a column option, and each guess is one of them."""

    sheets: list[str]
    sheet: str | None
    columns: list[str]
    rows: list[list[str]]
    text_column: str | None
    label_column: str | None
    time_column: str | None
    id_column: str | None
