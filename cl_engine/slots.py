"""The buffer's items as the tables that a checkpoint stores, with a row for each slot."""

from collections.abc import Sequence
from operator import is_not

import numpy as np

from cl_engine.checkpoint import State
from cl_engine.examples import Item, Targets, targets_of
from cl_engine.kinds import Kind
from cl_engine.models.arrays import padded
from cl_engine.tables import Table, Touched


class BufferSlots:
    """Finds the changed slots by comparing with the items that it saw last, so that no buffer need report them."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._items: list[Item] = []
        self._ids: Table = np.empty(0, object)
        self._targets: Table = kind.blank(0)[:0]
        self._periods: Table = np.empty(0, np.int32)
        self._touched = Touched()

    def follow(self, items: Sequence[Item]) -> None:
        if items == self._items:  # Far quicker than the search below, and a version asks several times.
            return
        replaced = np.flatnonzero(np.frombuffer(bytes(map(is_not, items, self._items)), np.bool_))
        slots = np.concatenate([replaced, np.arange(len(self._items), len(items))])
        changed = [items[slot] for slot in slots.tolist()]
        room = len(self._ids) if len(items) <= len(self._ids) else 2 * len(items)
        self._ids, self._periods = padded(self._ids, room), padded(self._periods, room)
        self._targets = padded(self._targets, room, *self._targets.shape[1:])
        del self._items[len(items) :]
        self._items += items[len(self._items) :]
        for slot in replaced.tolist():
            self._items[slot] = items[slot]
        self._ids[slots] = np.array([item.id for item in changed], object)
        if changed:
            self.widen(targets := targets_of(changed))
            self._targets[slots] = padded(targets, len(changed), *self._targets.shape[1:])
        self._periods[slots] = [item.period for item in changed]
        self._touched.add(slots)

    def widen(self, targets: Targets) -> None:
        """Add columns for new classes. Only the targets of a `many` question have columns."""
        widths = map(max, self._targets.shape[1:], targets.shape[1:])
        self._targets = padded(self._targets, len(self._targets), *widths)

    def counts(self) -> list[tuple[int, int, int]]:
        """Each pair of a class and a period that has items, in rising order, and how many."""
        if not self._items:
            return []
        slots, classes = self._kind.chosen(self._targets[: len(self._items)])
        pairs, counts = np.unique(classes.astype(np.int64) << 32 | self._periods[slots], return_counts=True)
        return list(zip((pairs >> 32).tolist(), (pairs & 0xFFFFFFFF).tolist(), counts.tolist(), strict=True))

    def state(self) -> State:
        used = len(self._items)
        return {"ids": self._ids[:used], "targets": self._targets[:used], "periods": self._periods[:used]}

    def touched(self) -> State:
        return dict.fromkeys(("ids", "targets", "periods"), self._touched)
