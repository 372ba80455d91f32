"""Keeping a CSV cell from being run as a formula, in a way that import can undo exactly."""

import re

# Apostrophes already in front count too, or "'=1" and a guarded "=1" would be written alike.
_RISKY = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
