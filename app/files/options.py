"""What a user can say about a file. Each field is the flag of its name; `mapping` is --map, `answers` --answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy"]
Split = Literal["train", "test"]

TABLE_OPTIONS = "text_column", "sheet", "encoding", "delimiter", "header", "quotes"  # Enough to find the texts.


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the file. A column is a name or a number from 1; "none" ignores an optional one."""

    text_column: str | None = None
    label_column: str | None = None
    time_column: str | None = None
    id_column: str | None = None
    officer_column: str | None = None
    opinion_columns: str | None = None  # One for each annotator, with commas between them.
    urgent_column: str | None = None  # This and the next two are for reports.
    context_column: str | None = None
    detail_columns: str | None = None
    sheet: str | None = None  # Of a workbook, or a file in a zip.
    source: str | None = None
    period: str | None = None
    split: Split | None = None
    mapping: Mapping[str, str] = field(default_factory=dict)
    rejected_class: str | None = None  # Of rows that say only which class a text is not.
    skip_unlabelled: bool = False
    date_order: DateOrder | None = None
    encoding: str | None = None
    delimiter: str | None = None  # One character, or "tab".
    header: bool | None = None  # Whether the first row names the columns.
    quotes: bool | None = None  # Whether quotation marks enclose cells, or are just text.
    answers: Mapping[str, str] = field(default_factory=dict)  # By question: a column, or several with commas.
    threshold: str | None = None  # The least share of votes that means yes.
    list_separator: str | None = None  # Between the names in a cell; "none" leaves cells whole.
    blank_is_none: bool = False
    questions: tuple[str, ...] = ()  # No flag: the keys and aliases of the form that it is read for, if there is one.
