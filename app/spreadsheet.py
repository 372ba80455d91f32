"""Writing CSV whose cells no spreadsheet runs as formulas, in a way that import can undo exactly."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Apostrophes already in front count too, or "'=1" and a guarded "=1" would be written alike.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """CSV in UTF-8, with the byte-order mark that Excel needs. Numbers stay numbers, and None is an empty cell."""
    out = io.StringIO(newline="")
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(guard, header))
    for row in rows:
        writer.writerow(cell if cell is None or isinstance(cell, int | float) else guard(str(cell)) for cell in row)
    return out.getvalue().encode("utf-8-sig")


def guard(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
