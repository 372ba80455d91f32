"""A file's bytes as lines of text."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

import chardet

from app.errors import SCREENFUL, Invalid
from app.files.table import Table, check_size
from app.text import clean
from app.wording.message import Message, Option, Place, Plural

# What spreadsheets and editors save. Among all that it knows, chardet takes short Western files for rare encodings:
# French for Windows-1257, and English with curly quotes for cp949.
_LIKELY = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (*range(1250, 1257), 850, 866, 874, 932)),
    *(f"iso8859-{part}" for part in (1, 2, 5, 15)),
    *("mac-roman", "koi8-r", "koi8-u", "gb18030", "big5hkscs", "euc_jis_2004", "euc_kr"),
)
# chardet weighs only the first 16 kB, so it is shown just the ends of each long stretch of ASCII.
_ASCII_STRETCH = re.compile(rb"(?<![\t-~])([\t-~]{512})[\t-~]+(?=[\t-~]{512})")
_UNDECODABLE = "\udcff"  # Stands for bytes that mean nothing in the encoding. No decoded text has a lone surrogate.
_START = 2**16
_PIECE = 2**23

Opener = Callable[[], IO[bytes]]
"""Opens a file afresh with each call."""


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _UNDECODABLE, error.end


codecs.register_error(__name__, _mark_undecodable)


def _detected(data: bytes) -> str | None:
    telling = _ASCII_STRETCH.sub(rb"\1", data)
    return chardet.detect(telling, max_bytes=len(telling) + 1, include_encodings=_LIKELY)["encoding"]


def _telling_piece(opener: Opener) -> bytes:
    """The first piece that is not all ASCII, or else the first. Each ends with a line, so that no character is cut."""
    with opener() as file:
        pieces = iter(lambda: file.read(_PIECE) + file.readline(_PIECE), b"")
        first = next(pieces, b"")
        return next((piece for piece in chain([first], pieces) if not piece.isascii()), first)


class TextFile:
    def __init__(self, source: bytes | Opener, encoding: str | None) -> None:
        self.is_streamed = callable(source)
        self._opener = source if callable(source) else partial(io.BytesIO, source)
        name = encoding or _detected(_telling_piece(source) if callable(source) else source)
        try:
            self.encoding = codecs.lookup(name or "utf-8").name.replace("cp125", "windows-125").removesuffix("-sig")
            with self._open() as file:
                self.start = file.read(_START).removeprefix("\ufeff")
        except (LookupError, ValueError):
            raise Invalid(
                "unknown_encoding",
                "{option}: the file cannot be read as {encoding!r}. Name an encoding such as utf-8 or windows-1252.",
                option=Option("encoding"),
                encoding=name,
            ) from None
        self.first_line = next((line for _, line in self.filled_lines()), "")

    def lines(self) -> Iterator[str]:
        """With their ends, which are CR, LF or both."""
        lines = self._raw_lines()
        for line in chain([next(lines, "").removeprefix("\ufeff")], lines):
            yield clean(line) if "\0" in line or _UNDECODABLE in line else line

    def whole(self) -> str:
        """This takes memory, so the limit on a file's size holds for a streamed one too."""
        with self._opener() as file:
            check_size(file.seek(0, io.SEEK_END))
        return "".join(self.lines())

    def filled_lines(self) -> Iterator[tuple[Place, str]]:
        return ((Place("line", at), line.rstrip("\r\n")) for at, line in enumerate(self.lines(), 1) if line.strip())

    def account_for(self, table: Table) -> None:
        """Tell the table of its encoding, with a line to judge it by, and of the lines that do not fit it."""
        table.encoding, count, undecodable = self.encoding, 0, list[Place]()
        example: tuple[Place, str] | None = None
        for at, line in enumerate(self._raw_lines(), 1):
            if _UNDECODABLE in line:
                count += 1
                undecodable += [Place("line", at)] * (count <= 2 * SCREENFUL)
            elif example is None and not line.isascii():
                first = next(index for index, character in enumerate(line) if not character.isascii())
                example = Place("line", at), clean(line[max(0, first - 30) :].strip())
        if undecodable:
            table.doubts.append(self._undecodable(count, undecodable))
        elif self.encoding.startswith(("utf-16", "utf-32")):
            table.notes.insert(0, Message("encoding", "The file is read as {encoding}.", encoding=self.encoding))
        elif example and self.encoding != "utf-8":
            note = Message(
                "encoding_example",
                "The file is read as {encoding}, so that {place} says {text!r}. "
                "If that is wrong, choose another with {option}.",
                encoding=self.encoding,
                place=example[0],
                text=example[1],
                option=Option("encoding"),
            )
            table.notes.insert(0, note)

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._opener(), self.encoding, __name__, newline="")

    def _raw_lines(self) -> Iterator[str]:
        with self._open() as file:
            yield from file

    def _undecodable(self, count: int, places: list[Place]) -> Message:
        return Plural(
            "undecodable",
            "The line is not valid {encoding}. Mend it, or choose another encoding with {option}.",
            "{count} lines are not valid {encoding}: {places}. Mend them, or choose another encoding with {option}.",
            count=count,
            places=places,
            encoding=self.encoding,
            option=Option("encoding"),
        ).at(places[0])
