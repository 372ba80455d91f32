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

from app.files.table import Budget, check_cells
from app.text import clean

# A shared or an inline string, whose content is one text or many formatted runs. Possessive quantifiers
# would suit, but Python before 3.11.5 matches them wrongly.
_STRING = re.compile(
    rb"<(?P<tag>(?:\w+:)?(?:si|is))(?: [^<>]*)?(?<!/)>(?P<content>[^<]*(?:<(?!/?(?P=tag)\b)[^<]*)*)</(?P=tag)>"
)
_LONG = 400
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


def lightened(data: bytes, budget: Budget) -> tuple[bytes, Callable[[str], str]]:
    """The copy, and a function that gives a string from it its own text back."""
    mark, light = secrets.token_hex(6), io.BytesIO()
    long: dict[bytes, int] = {}

    def token(string: re.Match[bytes]) -> bytes:
        if len(string["content"]) < _LONG:
            return string[0]
        number = long.setdefault(string["content"], len(long))
        return b"<%b><t>%b%d.</t></%b>" % (string["tag"], mark.encode(), number, string["tag"])

    with ZipFile(io.BytesIO(data)) as source, ZipFile(light, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        budget.spend(size=sum(member.file_size for member in source.infolist()))
        for name in dict.fromkeys(name for name in source.namelist() if name.lower().endswith((".xml", ".rels"))):
            with source.open(name) as part, copy.open(name, "w") as out:
                pieces = _pieces(part)
                for piece in _within_limit(pieces, budget) if name.startswith("xl/worksheets/") else pieces:
                    out.write(_STRING.sub(token, piece))
    texts = {f"{mark}{number}.": text for number, text in enumerate(_decoded(long))}
    return light.getvalue(), lambda cell: texts[cell] if cell in texts else clean(cell)


def _pieces(part: IO[bytes]) -> Iterator[bytes]:
    """Each ends where a cell or a shared string does."""
    unfinished: list[bytes] = []
    while block := part.read(_PIECE):
        if whole := _CELL_END.match(block):
            yield b"".join([*unfinished, whole[0]])
            unfinished, block = [], block[whole.end() :]
        unfinished.append(block)
    yield b"".join(unfinished)


def _within_limit(sheet: Iterable[bytes], budget: Budget) -> Iterator[bytes]:
    rows = columns = 0
    for piece in sheet:
        if cells := _FILLED_CELL.findall(piece):
            rows = max(rows, *map(int, {cell[1] for cell in cells}))
            columns = max(columns, *map(_column_number, {cell[0] for cell in cells}))
            check_cells(rows, columns)
        yield piece
    budget.spend(cells=rows * columns)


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
            for string in strings:  # Calamine would drop a blank last row, so each also gets a number.
                sheet.write(b'<row><c t="inlineStr"><is>%b</is></c><c><v>1</v></c></row>' % string)
            sheet.write(b"</sheetData></worksheet>")
    book.seek(0)
    rows = CalamineWorkbook.from_filelike(book).get_sheet_by_index(0).to_python(skip_empty_area=False)
    return [clean(str(row[0])) for row in rows]
