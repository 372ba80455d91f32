"""fastText's training files: a text on each line, with words such as __label__spam before or after it."""

import re
from collections.abc import Iterator

from app.files.columns import position_in
from app.files.options import ReadOptions
from app.files.readers.text import TextFile
from app.files.readers.values import as_cell
from app.files.table import Record, Table

# fastText's own examples put " , " after the label. Without the spaces, a comma or a semicolon separates table cells.
_LABEL = re.compile(r"(?<!\S)__label__([^\s,;]+)(?:\s*,\s+|\s+|$)")


def is_fasttext(text: TextFile, options: ReadOptions) -> bool:
    """A user who numbers the columns or names their separator means a table."""
    labels = [match.span() for match in _LABEL.finditer(text.first_line.strip())]
    at_an_end = bool(labels) and (labels[0][0] == 0 or labels[-1][1] == len(text.first_line.strip()))
    return at_an_end and not options.delimiter and position_in(options.text_column or "") is None


def read_fasttext(text: TextFile) -> Table:
    def records() -> Iterator[Record]:
        for place, line in text.filled_lines():
            labels = list(dict.fromkeys(_LABEL.findall(line)))
            yield Record(place, [_LABEL.sub("", line).strip(), as_cell(labels or None)])

    return Table(["text", "label"], records, 2)
