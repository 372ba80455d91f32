"""From a file's bytes to a table, with a reader for each format and each tool.

The content decides the format, since files get renamed; the name breaks ties.
"""

import re
from functools import partial
from pathlib import Path, PurePath

from app.errors import Invalid
from app.files.marks import read_threshold
from app.files.options import ReadOptions
from app.files.readers.answers import spread_answers
from app.files.readers.archive import ZIP, is_workbook, open_unpacked, read_zip, refusing_damaged_gzip, unpacked
from app.files.readers.delimited import read_delimited
from app.files.readers.fasttext import is_fasttext, read_fasttext
from app.files.readers.label_studio import read_label_studio
from app.files.readers.lines import is_list_of_texts, read_lines
from app.files.readers.objects import is_json, read_objects
from app.files.readers.parquet import PARQUET, read_parquet
from app.files.readers.prodigy import read_prodigy
from app.files.readers.spacy import read_spacy
from app.files.readers.text import Opener, TextFile
from app.files.readers.workbook import read_workbook
from app.files.table import Budget, Table, check_size, empty_table
from app.wording.message import Option

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_DOCUMENT = re.compile(r"\s*(%PDF-|.PNG\r\n|<\?xml|<!doctype|<html|<table|\{\\rtf)", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def read_table(data: bytes, name: str, options: ReadOptions, *, labelled: bool) -> Table:
    """A table with at least one row. If it need not be `labelled`, a .txt may have one text a line."""

    budget = Budget()

    def read(data: bytes, name: str, options: ReadOptions) -> Table:
        table = _read_format(data, _suffix(name), options, labelled, budget)
        return _as_its_tool_means_it(table, options) if labelled else table

    data = unpacked(data)
    if data.startswith(ZIP) and not is_workbook(data):
        return _with_rows(read_zip(data, options, read, labelled=labelled))
    return _with_rows(read(data, name, options))


def stream_table(path: Path, options: ReadOptions) -> Table:
    """Like `read_table` without labels. A text file, gzipped or not, stays on the disk and may have any size."""
    if path.is_file():  # A pipe can be read only once.
        with refusing_damaged_gzip(), open_unpacked(path) as file:
            if not file.read(8).startswith((ZIP, _OLD_WORKBOOK, PARQUET)):
                _refuse_sheet(options)
                return _with_rows(_read_text(partial(open_unpacked, path), _suffix(path.name), options, labelled=False))
    check_size(path.stat().st_size)
    return read_table(path.read_bytes(), path.name, options, labelled=False)


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def _with_rows(table: Table) -> Table:
    if table.head(1):
        return table
    if table.header:
        raise Invalid("only_a_header", "The file has no rows below its header.")
    raise Invalid("no_rows", "The file has no rows.")


def _as_its_tool_means_it(table: Table, options: ReadOptions) -> Table:
    if table.is_export:  # Its questions may be named like any tool's columns.
        return table
    has_form = bool(options.questions)
    if exported := read_label_studio(table, keeps_empty=has_form):
        return exported
    table = (has_form and spread_answers(table)) or table
    return read_prodigy(table) or read_spacy(table, read_threshold(options.threshold)) or table


def _read_format(data: bytes, suffix: str, options: ReadOptions, labelled: bool, budget: Budget) -> Table:
    if data.startswith(ZIP):
        return read_workbook(data, options, budget)
    if data.startswith(_OLD_WORKBOOK):
        raise Invalid(
            "old_workbook", "The file is an old .xls workbook, or one with a password. Save the table as .xlsx or .csv."
        )
    _refuse_sheet(options)
    if data.startswith(PARQUET):
        return read_parquet(data, budget)
    budget.spend(size=len(data))
    return _read_text(data, suffix, options, labelled)


def _refuse_sheet(options: ReadOptions) -> None:
    if options.sheet:
        raise Invalid(
            "no_sheets", "{option} is for workbooks and zips, and this file is neither.", option=Option("sheet")
        )


def _read_text(source: bytes | Opener, suffix: str, options: ReadOptions, labelled: bool) -> Table:
    text = TextFile(source, options.encoding)
    table = _parse(text, suffix, options, labelled)
    text.account_for(table)
    return table


def _parse(text: TextFile, suffix: str, options: ReadOptions, labelled: bool) -> Table:
    if not text.first_line:
        return empty_table()
    # A table may hold control characters, but hardly in its first line.
    first_line = re.split("[\r\n]", text.start[:200].lstrip(), maxsplit=1)[0]
    if _DOCUMENT.match(text.start) or len(_CONTROL.findall(first_line)) > 2:
        raise Invalid(
            "unknown_format", "The file is not CSV, TSV, JSON, Excel or Parquet. Save the table as .xlsx or .csv."
        )
    if is_json(text, suffix):
        return read_objects(text, suffix)
    if is_fasttext(text, options):
        return read_fasttext(text)
    if not labelled and is_list_of_texts(text, suffix, options):
        return read_lines(text, options)
    return read_delimited(text, options)
