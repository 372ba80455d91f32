"""JSON and JSON Lines: each object is a row, and each key a column."""

import json
import re
from functools import cache
from typing import Any

from app.errors import Invalid
from app.files import label_studio
from app.files.columns import key, role_of
from app.files.table import Nested, Record, Table, check_cells, filled, refuse
from app.text import clean

Item = tuple[str, Any]  # A place and the value that stands there.

# Numbers stay as they are written, so that a long id loses no digits. NaN is how pandas spells an empty cell.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def read_objects(text: str, one_a_line: bool) -> Table:
    try:
        items = _items(text, one_a_line)
        refuse([f'{place}: expected an object such as {{"text": …}}.' for place, it in items if type(it) is not dict])
        if items and all(label_studio.is_task(item) for _, item in items):
            annotations, questions = label_studio.flatten(items)
            return label_studio.with_roles(_table(annotations), questions)
        return _table(items)
    except RecursionError:
        raise Invalid("The JSON is nested too deeply to be a table.") from None


def _items(text: str, one_a_line: bool) -> list[Item]:
    try:
        document = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or (one_a_line and not text.lstrip().startswith("[")):
            return _lines(text)
        raise Invalid(_fault(error.lineno, error)) from None
    if isinstance(document, dict) and not label_studio.is_task(document) and "text" not in map(role_of, document):
        # A wrapper such as {"items": [...]}.
        lists = [value for value in document.values() if isinstance(value, list) and value and type(value[0]) is dict]
        document = lists[0] if len(lists) == 1 else document
    if isinstance(document, list):
        return [(f"item {index}", item) for index, item in enumerate(document, 1)]
    return [("line 1", document)]


def _lines(text: str) -> list[Item]:
    items, problems = [], []
    # Not str.splitlines, which also splits at characters that a JSON string may hold raw.
    for index, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                items.append((f"line {index}", _DECODER.decode(line)))
        except json.JSONDecodeError as error:
            problems.append(_fault(index, error))
    refuse(problems)
    return items


def _fault(line: int, error: json.JSONDecodeError) -> str:
    return f"line {line}: not valid JSON at character {error.colno} ({error.msg.removesuffix(' at')})."


def _table(items: list[Item]) -> Table:
    header: list[str] = []
    columns: dict[tuple[str, int], int] = {}

    @cache
    def layout(names: tuple[str, ...]) -> list[int]:
        """Keys spelled alike share a column, unless they stand in one object."""
        seen: dict[str, int] = {}
        positions = []
        for name in names:
            seen[key(name)] = repeat = seen.get(key(name), 0) + 1
            positions.append(columns.setdefault((key(name), repeat), len(columns)))
            if len(columns) > len(header):
                header.append(clean(name))
        check_cells(len(items), len(header))
        return positions

    records = []
    for place, item in items:
        positions = layout(tuple(item))
        cells = [""] * len(header)
        for position, value in zip(positions, item.values(), strict=True):
            cells[position] = _text(value)
        if filled(cells):
            records.append(Record(place, cells))
    return Table(header, records)


def _text(value: Any) -> str:
    match value:
        case str():
            return clean(value)
        case None | []:
            return ""
        case bool():
            return str(value).lower()
        case [str() as only]:
            return clean(only)
    return Nested(clean(json.dumps(value, ensure_ascii=False)))
