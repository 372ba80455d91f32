"""CSV and TSV. The standard library parses; this module decides on the delimiter and on what quotation marks mean."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from clevercsv import Detector

from app.errors import Invalid
from app.files.header import as_table, locate
from app.files.options import ReadOptions
from app.files.readers.text import TextFile
from app.files.table import HEAD, MAX_BYTES, Record, Table, filled
from app.spreadsheet import unguard
from app.text import clean
from app.wording.message import Message, Option, Place

csv.field_size_limit(MAX_BYTES)  # The limit on a text is the service's, and other columns may be any length.

_DELIMITERS = "\t;,|"  # In order of preference. A table of one column is read as tab-separated.
_EXCEL_HINT = re.compile(r'sep=([^"\r\n])(?=[\r\n])', re.IGNORECASE)
_SAMPLE = 2**14


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quotes: bool = True
    padded: bool = False  # A space follows each delimiter.


def read_delimited(text: TextFile, options: ReadOptions) -> Table:
    delimiter = _delimiter(text, options)
    # Spaces after a delimiter belong to the cell, unless the whole file is typed that way.
    spaced = [cell.startswith(" ") for record in _head(text, _Dialect(delimiter)) for cell in record.cells[1:] if cell]
    dialect = _Dialect(delimiter, options.quotes is not False, delimiter != " " and sum(spaced) > 0.7 * len(spaced))
    if options.quotes is None and delimiter == "\t" and any('"' in line for line in text.lines()):
        return _either_quoting(text, dialect, options)
    table = _table(text, dialect, options)
    if options.quotes is None and not table.is_export:
        table.notes += islice(_on_merged_rows(table, delimiter), 1)
    return table


def _delimiter(text: TextFile, options: ReadOptions) -> str:
    """The one that is named, or that splits a row into familiar column names, or else the one that CleverCSV finds."""
    hint = _EXCEL_HINT.match(text.start)
    if named := options.delimiter or (hint and hint[1]):
        return _checked(named)
    heads = {each: _head(text, _Dialect(each, padded=True)) for each in _DELIMITERS}
    fits = {each: _header_fit(head, options) for each, head in heads.items()}
    if max(fits.values())[0]:
        return max(fits, key=fits.__getitem__)
    # CleverCSV would also split a single column of prose, at its commas.
    plausible = [
        each for each in "\t;," if _has_columns(heads[each]) or _has_columns(_head(text, _Dialect(each, False)))
    ]
    # Headlines have bars too, so these separate cells only if nothing else does and every row has as many.
    if not plausible and _has_columns(heads["|"]) and len({len(record.cells) for record in heads["|"]}) == 1:
        return "|"
    if len(plausible) > 1 and (found := Detector().detect(clean(text.start[:_SAMPLE]), plausible)) and found.delimiter:
        return found.delimiter
    return plausible[0] if plausible else _DELIMITERS[0]


def _checked(named: str) -> str:
    delimiter = "\t" if named.lower() in ("tab", r"\t") else named
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise Invalid(
            "bad_delimiter",
            "{option} is {value!r}; give one character, such as a semicolon, or the word tab.",
            option=Option("delimiter"),
            value=named,
        )
    return delimiter


def _header_fit(head: list[Record], options: ReadOptions) -> tuple[int, float]:
    """How many names the header has that are familiar, and the share of rows that are as wide as it is."""
    index, score = locate(head, replace(options, header=None)) or (0, 0)
    return score, score and sum(len(record.cells) == len(head[index].cells) for record in head) / len(head)


def _has_columns(head: list[Record]) -> bool:
    return any(
        width > 1 and 2 * count >= len(head) for width, count in Counter(len(each.cells) for each in head).items()
    )


def _head(text: TextFile, dialect: _Dialect) -> list[Record]:
    return list(islice(_records(text, dialect, strict=False), HEAD))


def _records(text: TextFile, dialect: _Dialect, strict: bool = True) -> Iterator[Record]:
    above = 1 if _EXCEL_HINT.match(text.start) else 0
    reader = csv.reader(
        islice(text.lines(), above, None),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )
    while True:
        place = Place("line", above + reader.line_num + 1)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            fault = Message(
                "open_quotation",
                "A quotation mark opens a cell, but none closes it at the cell's end. "
                "Mend the line, or choose {option} if quotation marks in this file are just text.",
                option=Option("quotes", False),
            )
            yield Record(place, [], fault)
        else:
            if filled(cells):
                yield Record(place, cells)


def _table(text: TextFile, dialect: _Dialect, options: ReadOptions) -> Table:
    table = as_table(partial(_records, text, dialect), options)
    widths = Counter(len(record.cells) for record in table.records() if not record.fault)
    usual = max(widths, key=lambda width: (widths[width], -width), default=0)
    width, exact = len(table.header) if table.header else usual, table.is_export

    def checked(record: Record) -> Record:
        cells = record.cells
        if len(cells) > width and (len(cells) != usual or filled(cells[width:])):
            return record._replace(fault=_overlong(len(cells), width, dialect.delimiter))
        return record._replace(cells=list(map(unguard, cells))) if exact else record

    return table.mapped(checked)


def _overlong(cells: int, width: int, delimiter: str) -> Message:
    return Message(
        "row_too_wide",
        "There are {cells} cells where the table has {width}. Put quotation marks around a text that holds "
        "{delimiter!r}, or name the right separator with {option}.",
        cells=cells,
        width=width,
        delimiter=delimiter,
        option=Option("delimiter"),
    )


def _on_merged_rows(table: Table, delimiter: str) -> Iterator[Message]:
    """A record of several lines that would each be a whole row may come from two stray quotation marks."""
    for record in table.records() if table.width > 1 else ():
        lines = re.split("[\r\n]+", delimiter.join(record.cells))
        if len(lines) > 1 and all(line.count(delimiter) == table.width - 1 for line in lines):
            yield Message(
                "rows_merged",
                "Quotation marks make one row of {count} lines, starting at {place}, though each looks like a row. "
                "If they are rows, choose {option}.",
                count=len(lines),
                place=record.place,
                option=Option("quotes", False),
            )


def _either_quoting(text: TextFile, dialect: _Dialect, options: ReadOptions) -> Table:
    """Spreadsheets quote tab-separated cells, and most other programs do not: there a quotation mark is just text."""
    quoted, literal = (_table(text, replace(dialect, quotes=quotes), options) for quotes in (True, False))
    if any(len(record.cells) != literal.width for record in literal.records()):
        return quoted
    if any(record.fault and not record.cells for record in _records(text, dialect)):
        literal.notes.append(Message("quotes_are_text", "Quotation marks are read as part of the text."))
        return literal
    rows = quoted.records()
    swallowed = (
        each.place for each in literal.records() if (row := next(rows, None)) is None or row.place != each.place
    )
    if literal.width > 1 and (place := next(swallowed, None)):
        doubt = Message(
            "quotes_unclear",
            "This is either a row or part of a quoted text that starts above it. Choose {no} or {yes}.",
            no=Option("quotes", False),
            yes=Option("quotes", True),
        )
        quoted.doubts.append(doubt.at(place))
    return quoted
