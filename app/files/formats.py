"""From a file's bytes to a table. The content decides the format, since files get renamed; the name breaks ties."""

import gzip
import io
import re
import zlib
from dataclasses import replace
from pathlib import PurePath

from bs4.dammit import UnicodeDammit

from app.errors import Invalid
from app.files.columns import role_of
from app.files.delimited import read_delimited
from app.files.formulas import unguard
from app.files.objects import read_objects
from app.files.options import ReadOptions
from app.files.rows import FIELDS
from app.files.table import MAX_BYTES, Record, Table, check_size
from app.files.workbook import read_workbook
from app.text import clean

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_MARKUP = re.compile(r"\s*(<\?xml|<!doctype|<html|<table|\{\\rtf)", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_REMEDY = "Save the table as .xlsx, or as .csv in UTF-8."


def read_table(data: bytes, name: str, options: ReadOptions, plain_lines: bool = False) -> Table:
    """A table with at least one row. With `plain_lines`, a .txt that names no columns has one text a line."""
    data = _unpacked(data)
    if data.startswith(b"PK\x03\x04"):
        table = read_workbook(data, options)
    elif data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(f"The file is an old .xls workbook, or one with a password. {_REMEDY}")
    elif options.sheet:
        raise Invalid("--sheet is for workbooks, and this file is not one.")
    else:
        table = _read_text(data, PurePath(name.lower().removesuffix(".gz")).suffix, options, plain_lines)
    if not table.records:
        raise Invalid("The file has no rows" + (" below its header." if table.header else "."))
    return table


def is_export(table: Table) -> bool:
    """Whether the table has all the columns of our own export, whose cells are exact."""
    return set(FIELDS) <= set(table.header or ())


def _unpacked(data: bytes) -> bytes:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise Invalid("The gzip file is damaged or incomplete. Copy or pack it again.") from None
    check_size(len(data))
    return data


def _read_text(data: bytes, suffix: str, options: ReadOptions, plain_lines: bool) -> Table:
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if not data or not text.strip():
        return Table(None, [])
    if _is_document(text):
        raise Invalid(f"The file is not CSV, TSV, JSON, JSON Lines or .xlsx. {_REMEDY}")
    table = _parse(clean(text), suffix, options, plain_lines)
    if decoded.original_encoding != "utf-8":
        table.notes.insert(0, f"The file is read as {decoded.original_encoding}.")
    return table


def _is_document(text: str) -> bool:
    """Binary data, a PDF or a web page. A table may hold control characters, but hardly in its first line."""
    start = re.split("[\r\n]", text[:200].lstrip(), maxsplit=1)[0]
    return text.startswith(("%PDF-", "‰PNG")) or bool(_MARKUP.match(text)) or len(_CONTROL.findall(start)) > 2


def _parse(text: str, suffix: str, options: ReadOptions, plain_lines: bool) -> Table:
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        return read_objects(text, one_a_line=suffix in (".jsonl", ".ndjson"))
    if plain_lines and suffix == ".txt" and not options.text_column:
        lines = re.split(r"\r\n?|\n", text)
        # Excel's "Unicode text" is a tab-separated table that also ends in .txt.
        if "\t" not in lines[0] or "text" not in map(role_of, lines[0].split("\t")):
            return Table(None, [Record(f"line {at}", [line]) for at, line in enumerate(lines, 1) if line.strip()])
    table = read_delimited(text, options)
    if is_export(table):
        return replace(table, records=[Record(place, list(map(unguard, cells))) for place, cells in table.records])
    return table
