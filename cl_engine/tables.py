"""Arrays as tables of rows: noting which rows change, cutting them into pieces, and putting pieces back.

A piece is a dictionary that a checkpoint can hold, so its keys are part of the stored format:

rows:    the numbers of its rows, or the first number if they follow each other
values:  those rows; or, if there is a bitmap, only their cells that are not zero
bitmap:  for rows that are mostly zero, a bit for each cell that is not, and beside it their `shape`
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Table = NDArray[Any]
Piece = dict[str, Any]

PIECE_BYTES = 1 << 20


class Touched:
    """The rows of a table that were written since it was last stored. Rows and columns that it gains start as zero."""

    def __init__(self) -> None:
        self._marks: NDArray[np.bool_] | None = None  # None stands for all rows, as nothing is stored yet.

    @property
    def everything(self) -> bool:
        return self._marks is None

    def add(self, rows: NDArray[Any]) -> None:
        if self._marks is None or not len(rows):
            return
        if (needed := int(rows.max()) + 1) > len(self._marks):
            self._marks = np.pad(self._marks, (0, needed))
        self._marks[rows] = True

    def add_all(self) -> None:
        self._marks = None

    def clear(self) -> None:
        self._marks = np.zeros(0, np.bool_)

    def rows(self, table: Table) -> NDArray[np.int32] | None:
        """None for all."""
        return None if self._marks is None else np.flatnonzero(self._marks[: len(table)]).astype(np.int32)


def row_bytes(table: Table) -> int:
    return table.itemsize * math.prod(table.shape[1:])


def cut(table: Table, rows: NDArray[np.int32] | None) -> Iterator[Piece]:
    """Those rows, or all for None, in pieces of about PIECE_BYTES at most."""
    if not table.size:
        return
    step = max(1, PIECE_BYTES // row_bytes(table))
    for start in range(0, len(table if rows is None else rows), step):
        if rows is None:
            yield {"rows": start} | _encode(table[start : start + step])
        else:
            yield {"rows": rows[start : start + step]} | _encode(table.take(rows[start : start + step], axis=0))


def _encode(values: Table) -> Piece:
    if values.dtype.kind in "fiu":
        filled = values.view(f"u{values.itemsize}") != 0  # By their bits, so that -0.0 keeps its sign.
        if 2 * np.count_nonzero(filled) < filled.size:
            return {"values": values.take(np.flatnonzero(filled)), "bitmap": np.packbits(filled), "shape": values.shape}
    return {"values": values}


def _decode(piece: Piece, dtype: DTypeLike) -> Table:
    if "bitmap" not in piece:
        return np.asarray(piece["values"], dtype)
    cells = np.zeros(math.prod(piece["shape"]), dtype)
    cells[np.flatnonzero(np.unpackbits(piece["bitmap"]).view(np.bool_))] = piece["values"]
    return cells.reshape(piece["shape"])


class Draft:
    """A table that pieces are written into. The array that it starts from is copied when it would first change."""

    def __init__(self, start: Table) -> None:
        self._table = start
        self._room: Table | None = None  # Once copied: the larger array of which the table is a corner.

    def resize(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        """A table that shrinks must have the rows that it regains written."""
        room = self._table if self._room is None else self._room
        if dtype == room.dtype and all(size <= most for size, most in zip(shape, room.shape, strict=True)):
            self._table = room[_corner(shape)]
        else:
            self._move(shape, dtype)

    def write(self, piece: Piece) -> None:
        if self._room is None:
            self._move(self._table.shape, self._table.dtype)
        rows, values = piece["rows"], _decode(piece, self._table.dtype)
        self._table[slice(rows, rows + len(values)) if isinstance(rows, int) else rows] = values

    def finished(self) -> Table:
        return np.ascontiguousarray(self._table)

    def _move(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        """Copy into an array with room to spare, so that a table that grows step by step is seldom copied.

        Spare rows cost no memory until they are written. Spare columns do, and take a last copy to remove, so there are
        none unless the table widens after it was already copied.
        """
        rows, *columns = shape
        if self._room is not None and shape[1:] != self._table.shape[1:]:
            columns = [size + size // 4 + 4 for size in columns]
        self._room = np.zeros((rows + rows // 4, *columns), dtype)
        kept = _corner(tuple(map(min, shape, self._table.shape)))
        self._room[kept] = self._table[kept]
        self._table = self._room[_corner(shape)]


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))
