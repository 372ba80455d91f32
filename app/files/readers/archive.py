"""Packed files: gzip, and a zip of tables such as doccano's export."""

import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from app.errors import Invalid
from app.files.columns import SPLITS, role_of
from app.files.options import ReadOptions
from app.files.readers.sheets import named_sheet
from app.files.table import MAX_BYTES, Record, Table, check_size
from app.text import clean
from app.wording.message import Message, Option

ZIP = b"PK\x03\x04"
MAX_MEMBERS = 200

_GZIP = b"\x1f\x8b"
_TABLES = ".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"

Reader = Callable[[bytes, str, ReadOptions], Table]


def unpacked(data: bytes) -> bytes:
    if data.startswith(_GZIP):
        with refusing_damaged_gzip():
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    check_size(len(data))
    return data


def open_unpacked(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(len(_GZIP)) == _GZIP
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


@contextmanager
def refusing_damaged_gzip() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Invalid("gzip_damaged", "The gzip file is damaged or incomplete. Copy or pack it again.") from None


def is_workbook(data: bytes) -> bool:
    with _opened(data) as archive:
        return "xl/workbook.xml" in archive.namelist()


def read_zip(data: bytes, options: ReadOptions, read: Reader, *, labelled: bool) -> Table:
    """The member that the user chose, or else all that are tables of texts, one after another."""
    members = _members(data)
    names = list(members)
    if len(names) == 1 and options.sheet not in names:  # Then `sheet` names a sheet of the one workbook.
        return _member(names[0], members[names[0]], options, read)
    wanted = [named_sheet(names, options.sheet)] if options.sheet else names
    tables = {name: _member(name, members[name], replace(options, sheet=None), read) for name in wanted}
    tables = {name: table for name, table in tables.items() if table.head(1)} or tables
    tables = {name: table for name, table in tables.items() if any(map(role_of, table.header or ()))} or tables
    (name, first), *others = tables.items()
    if others and (doubt := _doubt_joining(tables, labelled)):
        return replace(first, sheets=names, sheet=name, sheet_in_doubt=True, doubts=[doubt])
    note = Message(
        "files_read",
        "Of the {count} tables in the zip, these are read: {names!r}. {option} chooses a single one.",
        count=len(names),
        names=list(tables),
        option=Option("sheet"),
    )
    return replace(
        first,
        records=lambda: (record for table in tables.values() for record in table.records()),
        notes=[note, *(note for table in tables.values() for note in table.notes)],
        doubts=[doubt for table in tables.values() for doubt in table.doubts],
        sheets=names,
        sheet=None if others else name,
    )


def _doubt_joining(tables: dict[str, Table], labelled: bool) -> Message | None:
    names, sheet = list(tables), Option("sheet")
    if len({_layout(table) for table in tables.values()}) > 1:
        return Message(
            "files_differ",
            "The zip has tables with different columns: {names!r}. Choose one with {option}.",
            names=names,
            option=sheet,
        )
    if len({PurePosixPath(name.lower()).suffix for name in names}) > 1:
        return Message(
            "formats_differ",
            "The zip may hold one table in several formats: {names!r}. Choose one with {option}.",
            names=names,
            option=sheet,
        )
    splits = {name: {SPLITS.get(word) for word in re.findall("[a-z]+", name.lower())} for name in names}
    shared = set.intersection(*splits.values())  # Such as a folder named test, which holds all the files.
    held_out = [name for name in names if "test" in splits[name] - shared]
    if labelled and held_out and "split" not in map(role_of, tables[held_out[0]].header or ()):
        return Message(
            "test_set_in_zip",
            "The zip seems to hold a test set: {names!r}. "
            "Import one file at a time with {option}, and a test set with {split}.",
            names=held_out,
            option=sheet,
            split=Option("split", "test"),
        )
    return None


@contextmanager
def _opened(data: bytes) -> Iterator[ZipFile]:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
            yield archive
    except (BadZipFile, OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError):
        raise Invalid(
            "zip_damaged", "The workbook or zip is damaged, incomplete or has a password. Save or pack it again."
        ) from None


def _members(data: bytes) -> dict[str, bytes]:
    with _opened(data) as archive:
        names = sorted(filter(_is_table, archive.namelist()))
        if not names or {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
            raise Invalid(
                "no_table_in_zip",
                "The file is an .ods, an .xlsb or another archive without a table that can be read. "
                "Save the table as .xlsx or .csv.",
            )
        if len(names) > MAX_MEMBERS:
            raise Invalid("too_many_files", "The zip has more than {limit} files. Split it.", limit=MAX_MEMBERS)
        return {clean(name): archive.read(name) for name in names}


def _is_table(name: str) -> bool:
    """macOS adds a hidden namesake for each file that it packs."""
    path = PurePosixPath(name.lower())
    return path.suffix in _TABLES and not path.name.startswith(".") and path.stem not in ("readme", "license")


def _member(name: str, data: bytes, options: ReadOptions, read: Reader) -> Table:
    """The table, with the member's name in each of its places."""

    def named(message: Message) -> Message:
        return Message(message.code, "{name!r}: {cause}", name=name, cause=message)

    def placed(record: Record) -> Record:
        return record._replace(place=replace(record.place, member=name))

    try:
        table = read(data, name, options)
    except Invalid as error:
        raise Invalid.of(*map(named, error.messages)) from None
    return table.mapped(placed, notes=list(map(named, table.notes)), doubts=list(map(named, table.doubts)))


def _layout(table: Table) -> object:
    return tuple(table.header or ()), table.width, frozenset(table.known_columns.items())
