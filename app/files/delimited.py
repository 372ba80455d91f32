"""CSV and TSV. The standard library parses; this module decides on the delimiter and on what quotation marks mean."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from app.errors import Invalid
from app.files.header import HEAD, as_table, locate
from app.files.options import ReadOptions
from app.files.table import MAX_BYTES, Record, Table, filled, shown

csv.field_size_limit(MAX_BYTES)  # The limit on a text is the service's, and other columns may be any length.

_DELIMITERS = "\t;,"  # In order of preference: the commoner a character is in prose, the less it proves.
_EXCEL_HINT = re.compile(r'sep=([^"\r\n])(?=[\r\n])', re.IGNORECASE)
_SAMPLE = 2**20


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quotes: bool = True
    padded: bool = False  # A space follows each delimiter.


def read_delimited(text: str, options: ReadOptions) -> Table:
    if hint := _EXCEL_HINT.match(text):
        text, options = text[hint.end() :], replace(options, delimiter=options.delimiter or hint[1])
    dialect = _dialect(text[:_SAMPLE], options)
    if options.quotes is None and dialect.delimiter == "\t" and '"' in text:
        return _either_quoting(text, dialect, options)
    return _table(text, replace(dialect, quotes=options.quotes is not False), options)


def _dialect(sample: str, options: ReadOptions) -> _Dialect:
    delimiters = _DELIMITERS
    if options.delimiter:
        delimiters = "\t" if options.delimiter.lower() in ("tab", r"\t") else options.delimiter
        if len(delimiters) != 1 or delimiters in '"\r\n':
            raise Invalid(f"--delimiter is {shown(delimiters)}; give one character, such as ';', or 'tab'.")
    candidates = [
        _Dialect(delimiter, quotes, padded=delimiter != " ") for delimiter in delimiters for quotes in (True, False)
    ]
    heads = {dialect: list(islice(_records(sample, dialect, strict=False), HEAD)) for dialect in candidates}
    best = max(candidates, key=lambda dialect: _fit(heads[dialect], options))
    # Spaces after a delimiter belong to the cell, unless the whole file is typed that way.
    plain = islice(_records(sample, replace(best, padded=False), strict=False), HEAD)
    spaced = [cell.startswith(" ") for _, cells in plain for cell in cells[1:] if cell]
    return _Dialect(best.delimiter, padded=best.padded and sum(spaced) > 0.7 * len(spaced))


def _fit(head: list[Record], options: ReadOptions) -> tuple[int, float]:
    """How well a dialect explains the first rows: by the header it finds, then by the share of equally wide rows."""
    widths = Counter(len(record.cells) for record in head)
    index, score = locate(head, replace(options, header=None)) or (0, 0)
    if score:
        return score, widths[len(head[index].cells)] / len(head)
    share = max((count / len(head) for width, count in widths.items() if width > 1), default=0)
    return 0, share if share >= 0.5 else 0


def _records(text: str, dialect: _Dialect, strict: bool = True) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            if filled(cells):
                yield Record(f"line {line}", cells)
            line = reader.line_num + 1
    except csv.Error:
        raise Invalid(
            f"line {line}: a quotation mark opens a cell, but none closes it at the cell's end. "
            "Mend the line, or use --no-quotes if quotation marks in this file are just text."
        ) from None


def _table(text: str, dialect: _Dialect, options: ReadOptions) -> Table:
    table = as_table(list(_records(text, dialect)), options)
    table.doubts += _overlong(table, dialect)
    return table


def _overlong(table: Table, dialect: _Dialect) -> list[str]:
    """Rows in which a delimiter inside a text has pushed the later cells out of their columns."""
    widths = Counter(len(record.cells) for record in table.records)
    usual = max(widths, key=lambda width: (widths[width], -width), default=0)
    width = len(table.header) if table.header else usual
    return [
        f"{place}: {len(cells)} cells where the table has {width}. Put quotation marks around a text that holds "
        f"{shown(dialect.delimiter)}, or name the right separator with --delimiter."
        for place, cells in table.records
        if len(cells) > width and (len(cells) != usual or filled(cells[width:]))
    ]


def _either_quoting(text: str, dialect: _Dialect, options: ReadOptions) -> Table:
    """Spreadsheets quote tab-separated cells, and most other programs do not: there a quotation mark is just text."""
    literal = _table(text, replace(dialect, quotes=False), options)
    even = {len(record.cells) for record in literal.records} == {literal.width}
    try:
        quoted = _table(text, dialect, options)
    except Invalid:
        if not even:
            raise
        literal.notes.append("Quotation marks are read as part of the text.")
        return literal
    if even and literal.width > 1 and len(literal.records) > len(quoted.records):
        starts = {record.place for record in quoted.records}
        swallowed = next(record.place for record in literal.records if record.place not in starts)
        quoted.doubts.append(
            f"{swallowed} is either a row or part of a quoted text that starts above it. "
            "Use --no-quotes if quotation marks in this file are just text, else --quotes."
        )
    return quoted
