"""The ids that a file's rows had if it came in before with or without its id or date column.

An erased case or report has only its id left, so making that id again is the one sure way to recognise it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from app.errors import Invalid
from app.files.columns import column_key
from app.files.faults import FileFaults
from app.files.ids import Ids
from app.files.options import ReadOptions
from app.files.rows import AnyRow, File
from app.files.stored import LookUp, StoredText


def read_every_way(
    read: Callable[[bytes, str, ReadOptions, FileFaults], File[AnyRow]], data: bytes, name: str, options: ReadOptions
) -> File[AnyRow]:
    """Read a file as `options` say, and once more with each id or date column that they ignore.

    The caller must raise the result's `faults`.
    """
    file, others = read(data, name, options, FileFaults()), []
    for choice, heeding in (
        (options.id_column, replace(options, id_column=None)),
        (options.time_column, replace(options, time_column=None)),
    ):
        if column_key(choice or "") == "none":
            with suppress(Invalid):  # A column is often ignored because it cannot be read.
                by_place = {row.place: row for row in read(data, name, heeding, FileFaults()).rows}
                others.append([by_place.get(row.place, row) for row in file.rows])
    return replace(file, other_readings=others)


def stored_earlier(file: File[AnyRow], new: Sequence[int], look_up: LookUp) -> dict[int, tuple[str, StoredText]]:
    """For the rows with these indexes, an earlier id and what it holds: the row's text, or an erased one."""
    found: dict[int, tuple[str, StoredText]] = {}
    claimed = {row.id for row in file.rows}
    for ids in _earlier_ids(file) if new else ():
        stored = look_up({ids[index] for index in new} - claimed)
        held = {index: stored[ids[index]] for index in new if ids[index] in stored}
        same = {index for index, each in held.items() if each.has_text(file.rows[index].text)}
        erased = {index for index, each in held.items() if each.text is None}
        if len(held) - len(erased) > 2 * len(same):
            continue  # These ids mostly hold other texts, so they came from another file that is numbered alike.
        found = {index: (ids[index], held[index]) for index in same | erased} | found
        claimed.update(id for id, _ in found.values())
    return found


def _earlier_ids(file: File[AnyRow]) -> Iterator[list[str]]:
    """Each list has an id for every row."""
    for rows in file.other_readings:
        yield [row.id for row in rows]
    for rows in chain([file.rows], file.other_readings):
        if any(row.own_id for row in rows):
            ids = Ids(file.prefix)
            yield [row.made_id(ids, row.occurred_at) for row in rows]
    if any(row.occurred_at for row in file.rows):
        ids = Ids(file.prefix)
        yield [row.made_id(ids, None) for row in file.rows]
