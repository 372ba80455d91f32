"""How often each n-gram has occurred, in all and by class. That gives its IDF weight and its naive Bayes evidence."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cl_engine.checkpoint import State
from cl_engine.compiled import array, compiled
from cl_engine.features.base import Features, Floats, Ints
from cl_engine.features.ngrams import BUCKETS, Buckets
from cl_engine.models.arrays import fade, padded
from cl_engine.tables import Touched

Rows = NDArray[np.int32]

SMOOTHING = 10  # Imagined occurrences of every n-gram, shared among the classes by their amount of text.
PAIR_SMOOTHING = 50  # The same within a pair. One side is often tiny, and a single occurrence there says little.


class NgramCounts:
    """Only a bucket that has occurred owns a row, so memory and checkpoints follow the data, not the hash space.

    Row 0 stands for every other bucket and stays zero.
    """

    def __init__(self) -> None:
        self.used = 1  # Rows. The tables have some to spare.
        self._row_of = np.zeros(BUCKETS, np.int32)
        self._texts = 0
        self._frequencies = np.zeros(1, np.float32)  # (rows,)
        # (rows, classes). The counts take half the memory as uint16, until they fade or outgrow it and become float32.
        self._by_class: NDArray[Any] = np.zeros((1, 0), np.uint16)
        self._totals = np.zeros(0, np.float32)  # (classes,)
        self._touched_buckets, self._touched_rows = Touched(), Touched()

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows, the spare ones included, and classes."""
        return self._by_class.shape

    def observe(self, features: Features, columns: Ints, counted: NDArray[np.bool_], classes: int, kept: float) -> None:
        """Count each text in those of its `columns` that are `counted`. Both are (texts, any number).

        `kept` is the share of their weight that earlier labels keep.
        """
        unseen = np.unique(features.tokens[self.rows(features) == 0])
        self._row_of[unseen] = np.arange(self.used, self.used + len(unseen))
        self.used += len(unseen)
        room = self.shape[0] if self.used <= self.shape[0] else min(self.used * 3 // 2, BUCKETS + 1)
        self._frequencies, self._by_class = padded(self._frequencies, room), padded(self._by_class, room, classes)
        self._totals = padded(self._totals, classes) * kept
        rows = self.rows(features)
        cells = rows[:, None].astype(np.int64) * classes + columns.repeat(features.lengths, axis=0)
        cells = cells[counted.repeat(features.lengths, axis=0)]
        # A text has each n-gram once, so no count rises by more than there are texts.
        if kept < 1 or int(self._by_class.take(cells).max(initial=0)) + len(features) > np.iinfo(np.uint16).max:
            self._by_class = self._by_class.astype(np.float32, copy=False)
        if kept < 1:
            fade(self._by_class, kept)
            self._touched_rows.add_all()
        self._touched_buckets.add(unseen)
        self._touched_rows.add(rows)
        self._texts += len(features)
        np.add.at(self._frequencies, rows, np.float32(1))
        np.add.at(self._by_class.reshape(-1), cells, self._by_class.dtype.type(1))
        np.add.at(self._totals, columns[counted], features.lengths.repeat(counted.sum(axis=1)))

    def rows(self, features: Features) -> Rows:
        return _looked_up(self._row_of, features.tokens)

    def has_rows_below(self, limit: int) -> bool:
        row_of, limit = self._row_of, min(limit, self.shape[0])
        is_whole = row_of.shape == (BUCKETS,) and row_of.dtype == np.int32
        return bool(is_whole and row_of.min() >= 0 and row_of.max() < limit)

    def frequencies(self) -> Floats:
        """(buckets,)"""
        return self._frequencies.take(self._row_of)

    def idf(self, rows: Rows) -> Floats:
        idf: Floats = np.log((1 + self._texts) / (1 + self._frequencies.take(rows))) + 1
        return idf

    def evidence(self, rows: Rows) -> Floats:
        """(rows, classes): each n-gram's log-likelihood in each class, up to a constant for the row."""
        totals = self._totals + 1
        evidence: Floats = np.log(1 + self._by_class.take(rows, axis=0) * (totals.sum() / (SMOOTHING * totals)))
        return evidence

    def evidence_in_pairs(self, rows: Rows) -> Floats:
        """(rows, pairs): for classes that come in pairs, each n-gram's log-likelihood ratio of the second's."""
        totals = (self._totals + 1).reshape(-1, 2)
        scales = (totals.sum(axis=1, keepdims=True) / (PAIR_SMOOTHING * totals)).ravel()
        each = np.log(1 + self._by_class.take(rows, axis=0) * scales)
        evidence: Floats = each[:, 1::2] - each[:, ::2]
        return evidence

    def state(self) -> State:
        return {
            "row_of": self._row_of,
            "texts": self._texts,
            "frequencies": self._frequencies[: self.used],
            "by_class": self._by_class[: self.used],
            "totals": self._totals,
        }

    def touched(self) -> State:
        return {"row_of": self._touched_buckets, "frequencies": self._touched_rows, "by_class": self._touched_rows}

    def restore(self, state: State) -> None:
        self._row_of, self._texts, self._frequencies = state["row_of"], state["texts"], state["frequencies"]
        self._by_class, self._totals = state["by_class"], state["totals"]
        self.used = len(self._frequencies)
        self._touched_buckets.add_all()
        self._touched_rows.add_all()


@compiled(array(np.int32), array(np.int32))
def _looked_up(row_of: Rows, buckets: Buckets) -> Rows:
    """Like `take` with `mode="clip"`, since a replayed text's buckets come from a file."""
    rows = np.empty_like(buckets)
    for place, bucket in enumerate(buckets.view(np.uint32)):
        rows[place] = row_of[min(bucket, len(row_of) - 1)]
    return rows
