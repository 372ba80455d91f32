"""The typed values of JSON and Parquet, as the text of a cell."""

import json
import math
from contextlib import suppress
from datetime import date
from typing import Any

from app.files.table import Nested, Typed
from app.text import clean


def as_cell(value: Any) -> str:
    """A list of one is that one, as doccano and Label Studio wrap every label in a list."""
    if isinstance(value, bytes):  # Older programs write Parquet's strings without saying that they are text.
        with suppress(UnicodeDecodeError):
            value = value.decode()
    match value:
        case str():
            return clean(value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case date():
            return value.isoformat()
        case [] | [str() | int()]:
            return _keeping(value, Typed(as_cell(value[0]) if value else ""))
        case list() | dict() | bytes():
            return _keeping(value, Nested(clean(json.dumps(value, ensure_ascii=False, default=str))))
    return str(value)


def _keeping(value: Any, cell: Typed) -> Typed:
    cell.value = value
    return cell
