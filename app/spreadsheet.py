"""Writing CSV whose cells no spreadsheet runs as formulas, in a way that import can undo exactly."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO

# Apostrophes already in front count too, or "'=1" and a guarded "=1" would be written alike.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NEGATIVE = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")


class _Numeral(str):
    """Text that spells a number."""


_UNGUARDED = type(None), int, float, _Numeral


def maybe_numeral(cell: str) -> str:
    """Exempts a cell that spells a negative number from the guard: it is no formula, and must stay a number."""
    return _Numeral(cell) if _NEGATIVE.fullmatch(cell) else cell


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    out = io.BytesIO()
    write_csv(out, header, rows)
    return out.getvalue()


def write_csv(out: BinaryIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """CSV in UTF-8, with the byte-order mark that Excel needs. Numbers stay numbers, and None is an empty cell."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(out), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guard, header))
    for row in rows:
        writer.writerow(cell if isinstance(cell, _UNGUARDED) else guard(str(cell)) for cell in row)


def guard(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
