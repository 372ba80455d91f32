"""A .txt with a text on each line."""

from collections.abc import Iterator
from itertools import islice

from app.files.columns import role_of
from app.files.options import ReadOptions
from app.files.readers.text import TextFile
from app.files.table import Record, Table


def is_list_of_texts(text: TextFile, suffix: str, options: ReadOptions) -> bool:
    # Excel's "Unicode text" is a tab-separated table that also ends in .txt.
    is_table = "\t" in text.first_line and "text" in map(role_of, text.first_line.split("\t"))
    return suffix == ".txt" and not (is_table or options.text_column or options.delimiter)


def read_lines(text: TextFile, options: ReadOptions) -> Table:
    has_header = role_of(text.first_line) == "text" if options.header is None else options.header

    def records() -> Iterator[Record]:
        return (Record(place, [line]) for place, line in islice(text.filled_lines(), has_header, None))

    return Table([text.first_line] if has_header else None, records, 1, known_columns={"text": 0})
