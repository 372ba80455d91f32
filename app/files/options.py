"""What a user can say about a file. Each field is the flag of the same name; `mapping` is --map."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the file. A column is a name or a number from 1; "none" ignores a time or id column."""

    text_column: str | None = None
    label_column: str | None = None
    time_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    source: str | None = None
    period: str | None = None
    mapping: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    delimiter: str | None = None  # One character, or "tab".
    header: bool | None = None  # Whether the first row names the columns.
    quotes: bool | None = None  # Whether quotation marks enclose cells, or are just text.
