"""JSON and JSON Lines: each object is a row, and each key a column."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from app.errors import Invalid
from app.files.columns import column_key, role_of
from app.files.readers import label_studio
from app.files.readers.text import TextFile
from app.files.readers.values import NULL, Number, as_cell
from app.files.table import Record, Table, check_cells, filled
from app.text import clean
from app.wording.message import Message, Place

# Gives each place with the value that stands there, or with a message that says why none does.
Items = Callable[[], Iterable[tuple[Place, Any]]]

_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_ONE_A_LINE = ".jsonl", ".ndjson"
# Numbers stay as they are written, so that a long id loses no digits. NaN is how pandas spells an empty cell.
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False)


def is_json(text: TextFile, suffix: str) -> bool:
    return suffix in (".json", *_ONE_A_LINE) or bool(_START.match(text.start))


def read_objects(text: TextFile, suffix: str) -> Table:
    items = _items(text, suffix)
    if all(isinstance(item, dict) and label_studio.is_task(item) for _, item in items()):
        annotations, questions = label_studio.flatten(list(items()))
        return label_studio.with_roles(_table(lambda: annotations), questions) if annotations else _table(items)
    return _table(items, limited=not text.is_streamed)


def _items(text: TextFile, suffix: str) -> Items:
    def lines() -> Iterator[tuple[Place, Any]]:
        return ((place, _decoded(line)) for place, line in text.filled_lines())

    first = [item for _, item in islice(lines(), 2)]
    if len(first) == 2 and not isinstance(first[0], Message):
        return lines
    document = _decoded(text.whole())
    if isinstance(document, Message):
        one_a_line = suffix in _ONE_A_LINE and not text.first_line.lstrip().startswith("[")
        if one_a_line or document.values.get("cause") == "Extra data":
            return lines
        raise Invalid.of(document)
    if _is_by_column(document):
        rows = next(iter(document.values()))
        document = [{name: column[row] for name, column in document.items()} for row in rows]
    if isinstance(document, dict) and not label_studio.is_task(document) and "text" not in map(role_of, document):
        # A wrapper such as {"items": [...]}.
        lists = [value for value in document.values() if isinstance(value, list) and value and type(value[0]) is dict]
        document = lists[0] if len(lists) == 1 else document
    if isinstance(document, list):
        return lambda: ((Place("item", index), item) for index, item in enumerate(document, 1))
    return lambda: [(Place("line", 1), document)]


def _is_by_column(document: Any) -> bool:
    """As pandas writes a table unless told otherwise: each column is an object from row numbers to cells."""
    columns = list(document.values()) if isinstance(document, dict) else []
    alike = all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns)
    return bool(columns) and alike and all(map(str.isdecimal, columns[0]))


def _decoded(source: str) -> Any:
    try:
        return _DECODER.decode(source)
    except RecursionError:
        return Message("json_too_deep", "The JSON is nested too deeply to be a table.")
    except json.JSONDecodeError as error:
        fault = Message(
            "bad_json_in_file",
            "This is not valid JSON at character {character}.",
            hint="{cause}.",
            character=error.colno,
            cause=error.msg.removesuffix(" at"),
        )
        return fault.at(Place("line", error.lineno)) if "\n" in source else fault


def _table(items: Items, *, limited: bool = True) -> Table:
    header: list[str] = []
    columns: dict[tuple[str, int], int] = {}

    @lru_cache(maxsize=1024)
    def layout(names: tuple[str, ...]) -> list[int]:
        """Keys spelled alike share a column, unless they stand in one object."""
        seen: dict[str, int] = {}
        positions = []
        for name in names:
            seen[column_key(name)] = repeat = seen.get(column_key(name), 0) + 1
            positions.append(columns.setdefault((column_key(name), repeat), len(columns)))
            if len(columns) > len(header):
                header.append(clean(name))
        return positions

    def records() -> Iterator[Record]:
        for place, item in items():
            if isinstance(item, dict):
                cells = [NULL] * len(header)
                for position, value in zip(layout(tuple(item)), item.values(), strict=True):
                    cells[position] = as_cell(value)
                if filled(cells):
                    yield Record(place, cells)
            elif isinstance(item, Message):
                yield Record(place, [], item)
            else:
                yield Record(
                    place, [], Message("not_a_json_object", "This is not a JSON object, with names and values.")
                )

    for count, (_, item) in enumerate(items(), 1):
        if isinstance(item, dict):
            layout(tuple(item))
            check_cells(count if limited else 1, len(header))
    return Table(header, records, len(header))
