"""Keeping a small workbook from taking much memory.

Calamine lays a sheet out densely and copies a string into every cell that has it. So a workbook is first copied, a
piece at a time, with a short token in the place of each long string, and is refused if a sheet spans too many cells.
"""

import io
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from python_calamine import CalamineWorkbook

from app.files.table import check_cells, check_size
from app.text import clean

_LONG_STRING = re.compile(rb"<(?P<tag>(?:\w+:)?t)(?: [^<>/]*)?>[^<]{400,}</(?P=tag)>")
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,10})"[^<>/]*>')
_CELL_END = re.compile(rb".*</(?:\w+:)?(?:c|si)>", re.DOTALL)
_PIECE = 2**20

_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_RELATIONS = f'<Relationships><Relationship Id="a" Type="{_RELATION}/{{}}" Target="{{}}"/></Relationships>'
_EMPTY_BOOK = {
    "_rels/.rels": _RELATIONS.format("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _RELATIONS.format("worksheet", "worksheets/a.xml"),
    "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}"><sheets><sheet name="a" r:id="a"/></sheets></workbook>',
}


def lightened(data: bytes) -> tuple[bytes, Callable[[str], str]]:
    """The copy, and a function that gives a string from it its own text back."""
    mark, light = secrets.token_hex(6), io.BytesIO()
    long: dict[bytes, int] = {}

    def token(string: re.Match[bytes]) -> bytes:
        return b"<%b>%b%d.</%b>" % (string["tag"], mark.encode(), long.setdefault(string[0], len(long)), string["tag"])

    with ZipFile(io.BytesIO(data)) as source, ZipFile(light, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        check_size(sum(member.file_size for member in source.infolist()))
        for name in dict.fromkeys(name for name in source.namelist() if name.lower().endswith((".xml", ".rels"))):
            with source.open(name) as part, copy.open(name, "w") as out:
                pieces = _pieces(part)
                for piece in _within_limit(pieces) if name.startswith("xl/worksheets/") else pieces:
                    out.write(_LONG_STRING.sub(token, piece))
    texts, tokens = _decoded(long), re.compile(rf"{mark}(\d+)\.")
    return light.getvalue(), lambda cell: tokens.sub(lambda match: texts[int(match[1])], clean(cell))


def _pieces(part: IO[bytes]) -> Iterator[bytes]:
    """Each ends where a cell or a shared string does."""
    unfinished: list[bytes] = []
    while block := part.read(_PIECE):
        if whole := _CELL_END.match(block):
            yield b"".join([*unfinished, whole[0]])
            unfinished, block = [], block[whole.end() :]
        unfinished.append(block)
    yield b"".join(unfinished)


def _within_limit(sheet: Iterable[bytes]) -> Iterator[bytes]:
    rows = columns = 0
    for piece in sheet:
        if cells := _FILLED_CELL.findall(piece):
            rows = max(rows, *map(int, {cell[1] for cell in cells}))
            columns = max(columns, *map(_column_number, {cell[0] for cell in cells}))
            check_cells(rows, columns)
        yield piece


def _column_number(letters: bytes) -> int:
    return reduce(lambda total, letter: total * 26 + letter - ord("A") + 1, letters, 0)


def _decoded(strings: Iterable[bytes]) -> list[str]:
    """Calamine reads them from a workbook of their own, so that escapes and spaces mean what they do in short ones."""
    book = io.BytesIO()
    with ZipFile(book, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _EMPTY_BOOK.items():
            archive.writestr(name, content)
        with archive.open("xl/worksheets/a.xml", "w") as sheet:
            sheet.write(b"<worksheet><sheetData>")
            for string in strings:  # The number keeps a row whose string is blank.
                sheet.write(b'<row><c t="inlineStr"><is>%b</is></c><c><v>1</v></c></row>' % string)
            sheet.write(b"</sheetData></worksheet>")
    book.seek(0)
    rows = CalamineWorkbook.from_filelike(book).get_sheet_by_index(0).to_python(skip_empty_area=False)
    return [clean(str(row[0])) for row in rows]
