"""The typed values of JSON and Parquet as the text of a cell, and back."""

import json
import math
from contextlib import suppress
from datetime import date
from typing import Any

from app.files.table import Nested, Spelled, Typed
from app.text import clean

NULL: str = Spelled.of(None, "")


class Number(str):
    """A JSON number, as it was written."""

    __slots__ = ()


def as_cell(value: Any) -> str:
    """A list of one is that one, as doccano and Label Studio wrap every label in a list."""
    if isinstance(value, bytes):  # Older programs write Parquet's strings without saying that they are text.
        with suppress(UnicodeDecodeError):
            value = value.decode()
    match value:
        case Number():
            return value
        case str():
            return clean(value)
        case None:
            return NULL
        case bool():
            return Spelled.of(value, str(value).lower())
        case float() if math.isnan(value):
            return NULL
        case int() | float():
            return Spelled.of(value, str(value))
        case date():
            return Spelled.of(value, value.isoformat())
        case [] | [str() | int()]:
            return Typed.of(value, as_cell(value[0]) if value else "")
        case list() | dict() | bytes():
            return Nested.of(value, clean(json.dumps(value, ensure_ascii=False, default=str)))
    return str(value)


def as_value(cell: str) -> Any:
    """What a cell was in its file. One that no format could hold as that stays text."""
    try:
        return _plain(cell.value if isinstance(cell, Spelled) else cell) if type(cell) is not str else cell
    except (ValueError, RecursionError):
        return str(cell)


def _plain(value: Any) -> Any:
    match value:
        case Number():
            return _plain(json.loads(value))
        case str():
            return clean(value)
        case float() if not math.isfinite(value):
            raise ValueError(value)
        case list():
            return [_plain(each) for each in value]
        case dict():
            return {clean(name): _plain(each) for name, each in value.items()}
        case bytes():
            return repr(value)
    return value
