"""The stored formats. Each file is a safetensors file of arrays, a JSON document and a checksum. Nothing is pickled.

Format 1 is a whole state in one file, and so is format 3, for a learner with other questions than one `label` (see
`layout`), and formats 4 and 5, for some that a service saved or that tune (see `saved`). Format 2 is a chunk: one of a
series of files that together hold a whole state, or what has changed since an earlier one. A chunk's document has:

part, last:  its number in the series, from 0, and whether the series ends with it
pieces:      rows of the series' tables (see `tables`), each with the number of its `table`

and in the first chunk of a series:

outline:     the state, with null in place of each table
tables:      the `path` of each in the outline, its `shape` and `dtype`, and whether the earlier state's rows are `kept`
follows:     values that the earlier state must have, or null if the series is whole
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from cl_engine.errors import CheckpointError, DivergedError, EngineError
from cl_engine.tables import Draft, Piece, Table, Touched, cut, row_bytes

SINGLE_FILE, CHUNK, WITH_HEADS, AS_SERVED, WITH_TUNING = 1, 2, 3, 4, 5
FORMAT = WITH_TUNING  # The latest that this release reads.
CHUNK_BYTES = 8_000_000

State = dict[str, Any]
"""Nested dictionaries whose leaves are NumPy arrays or JSON values. An array of objects comes back as a list."""

_Path = tuple[str | int, ...]
_ARRAY = "$array"


def pack(state: State) -> bytes:
    arrays: dict[str, NDArray[Any]] = {}

    def set_aside(array: NDArray[Any]) -> object:
        if array.dtype == object:
            return array.tolist()
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise DivergedError("diverged", "The model's weights are no longer finite. Lower its learning rate.")
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")
        return {_ARRAY: name}

    document = json.dumps({"format": SINGLE_FILE, **state}, default=set_aside)
    arrays["json"] = np.frombuffer(document.encode(), np.uint8)
    return safetensors.numpy.save({**arrays, "crc32": np.array([_checksum(arrays)], np.uint32)})


def unpack(data: bytes) -> State:
    try:
        arrays = safetensors.numpy.load(data)
        if arrays.pop("crc32").tolist() != [_checksum(arrays)]:
            raise CheckpointError("bad_checksum", "The checkpoint is damaged: its checksum does not match.")
    except (SafetensorError, KeyError) as error:
        raise CheckpointError(
            "unreadable_checkpoint", "The checkpoint is damaged, or is not one of ours ({cause}).", cause=str(error)
        ) from error
    state: State = json.loads(
        arrays["json"].tobytes(), object_hook=lambda value: arrays[value[_ARRAY]] if _ARRAY in value else value
    )
    if state["format"] > FORMAT:
        raise EngineError(
            "later_checkpoint",
            "The checkpoint has format {format}, from a later release. Upgrade Replaydesk.",
            format=state["format"],
        )
    return state


class _Stored(NamedTuple):
    path: _Path
    table: Table
    rows: NDArray[np.int32] | None  # None for all.


class Series:
    """A state to be stored in chunks. It must not change while they are being made."""

    def __init__(self, state: State, touched: State | None = None, follows: State | None = None) -> None:
        """For changes alone, `touched` has a `Touched` at the path of each table of which only some rows are needed.

        One at the path of a dictionary stands for all the tables in it.
        """
        self._tables: list[_Stored] = []
        outline = self._outline(state, touched, ())
        tables = [
            {"path": path, "shape": table.shape, "dtype": table.dtype.name, "kept": rows is not None}
            for path, table, rows in self._tables
        ]
        self._head = {"outline": outline, "tables": tables, "follows": follows}

    def size(self) -> int:
        """About how many bytes the chunks take. They take fewer where rows are mostly zero."""
        return len(json.dumps(self._head, default=np.ndarray.tolist)) + sum(
            table.nbytes if rows is None else rows.nbytes + len(rows) * row_bytes(table)
            for _, table, rows in self._tables
        )

    def chunks(self) -> Iterator[bytes]:
        chunk: State = {"format": CHUNK, "part": 0, "pieces": [], **self._head}
        filled = 0
        for piece in self._pieces():
            size = sum(value.nbytes for value in piece.values() if isinstance(value, np.ndarray))
            if filled and filled + size > CHUNK_BYTES:
                yield pack(chunk | {"last": False})
                chunk, filled = {"format": CHUNK, "part": chunk["part"] + 1, "pieces": []}, 0
            chunk["pieces"].append(piece)
            filled += size
        yield pack(chunk | {"last": True})

    def _pieces(self) -> Iterator[Piece]:
        for number, (_, table, rows) in enumerate(self._tables):
            for piece in cut(table, rows):
                yield piece | {"table": number}

    def _outline(self, value: object, touched: Any, path: _Path) -> object:
        if isinstance(value, dict):
            below = touched if isinstance(touched, dict) else dict.fromkeys(value, touched)
            return {key: self._outline(each, below.get(key), (*path, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self._outline(each, None, (*path, place)) for place, each in enumerate(value)]
        if isinstance(value, np.ndarray) and value.ndim:
            self._tables.append(_Stored(path, value, touched.rows(value) if touched else None))
            return None
        return value


def mark_stored(touched: State) -> None:
    for value in touched.values():
        if isinstance(value, Touched):
            value.clear()
        else:
            mark_stored(value)


def assemble(chunks: Iterable[bytes], start: State | None = None) -> State:
    """The state after these chunks, among which a single file counts as a whole series.

    `start` is the state that the first changes follow. It stays as it is, and shares unchanged arrays with the result.
    """
    state, part = start, 0
    drafts: dict[_Path, Draft] = {}
    for data in chunks:
        chunk = unpack(data)
        if chunk.get("part", 0) != part:
            raise incomplete()
        if chunk["format"] != CHUNK:
            state, drafts = chunk, {}
            continue
        if part == 0:
            state, drafts = chunk["outline"], _next_drafts(chunk, state or {}, drafts)
        numbered = list(drafts.values())
        for piece in chunk["pieces"]:
            numbered[piece["table"]].write(piece)
        part = 0 if chunk["last"] else part + 1
    if state is None or part:
        raise incomplete()
    for path, draft in drafts.items():
        table = draft.finished()
        _at(state, path[:-1])[path[-1]] = table.tolist() if table.dtype == object else table
    return state


def _next_drafts(head: State, earlier: State, drafts: dict[_Path, Draft]) -> dict[_Path, Draft]:
    """The tables of the series that `head` opens, before its pieces. The earlier state's are in `drafts`, if any."""
    if any(earlier.get(key) != value for key, value in (head["follows"] or {}).items()):
        raise incomplete()
    following = {}
    for table in head["tables"]:
        path, shape, dtype = tuple(table["path"]), tuple(table["shape"]), np.dtype(table["dtype"])
        if not table["kept"]:
            draft = Draft(np.zeros([0] * len(shape), dtype))
        elif path in drafts:
            draft = drafts[path]
        else:
            kept = _at(earlier, path)
            draft = Draft(np.array(kept, object) if isinstance(kept, list) else kept)
        draft.resize(shape, dtype)
        following[path] = draft
    return following


def _at(state: State, path: _Path) -> Any:
    return reduce(getitem, path, state)  # type: ignore[arg-type]


def incomplete() -> CheckpointError:
    return CheckpointError("incomplete_checkpoint", "The checkpoint is damaged: a part is missing or out of order.")


def _checksum(arrays: dict[str, NDArray[Any]]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
