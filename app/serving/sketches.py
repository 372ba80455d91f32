"""An inverted index of texts' sketches, so that a search reads only the n-grams that its own text has."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cl_engine.features.base import Floats
from cl_engine.features.ngrams import BUCKETS, Buckets

Ids = NDArray[np.int32]

SKETCH = 128  # A text's lowest buckets. They are hashes, so similar texts get similar samples, as in MinHash.
SEGMENT = 20_000  # Texts. Adding one copies the last segment, and a row's number has 16 bits.


@dataclass(frozen=True, slots=True)
class _Segment:
    """Each text has a row. `rows[bounds[bucket] : bounds[bucket + 1]]` are those whose sketch has that bucket."""

    ids: Ids = field(default_factory=lambda: np.empty(0, np.int32))  # 0 where a text was removed.
    scales: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    rows: NDArray[np.uint16] = field(default_factory=lambda: np.empty(0, np.uint16))
    bounds: NDArray[np.int32] = field(default_factory=lambda: np.zeros(BUCKETS + 1, np.int32))

    def extended(self, ids: Ids, texts: Sequence[Buckets]) -> "_Segment":
        sizes = np.array([len(buckets) for buckets in texts])
        sampled = np.minimum(sizes, SKETCH)
        # From the sample's overlap to the whole text's, and then over the text's length, as in a cosine.
        scales = (np.sqrt(sizes) / np.maximum(1, sampled)).astype(np.float32)
        buckets = np.concatenate([each[:SKETCH] for each in texts])
        order = buckets.argsort()
        rows = np.arange(len(self.ids), len(self.ids) + len(ids)).repeat(sampled)
        return _Segment(
            np.append(self.ids, ids),
            np.append(self.scales, scales),
            np.insert(self.rows, self.bounds[buckets[order]], rows[order]),
            self.bounds + np.bincount(buckets + 1, minlength=BUCKETS + 1).cumsum(dtype=np.int32),
        )

    def without(self, ids: Ids) -> "_Segment":
        if not (gone := np.isin(self.ids, ids)).any():
            return self
        places = np.flatnonzero(gone[self.rows])
        bounds = self.bounds - places.searchsorted(self.bounds).astype(np.int32)
        return _Segment(self.ids * ~gone, self.scales * ~gone, np.delete(self.rows, places), bounds)

    def overlaps(self, buckets: Buckets, weights: Floats) -> Floats:
        """For each row, the scaled sum of the weights of the buckets that its sketch has."""
        starts, ends = self.bounds[buckets], self.bounds[buckets + 1]
        if not (found := ends > starts).any():
            return np.zeros_like(self.scales)
        spans = zip(starts[found].tolist(), ends[found].tolist(), strict=True)
        rows = np.concatenate([self.rows[start:end] for start, end in spans])
        sums = np.bincount(rows, weights.astype(np.float64).repeat(ends - starts), len(self.ids))
        return sums.astype(np.float32) * self.scales


class Sketches:
    """Holds the newest texts, in about 320 bytes each.

    One thread may write while others search: a change replaces whole segments, and never alters one.
    """

    def __init__(self, capacity: int) -> None:
        """The oldest segment is dropped once the others hold `capacity` texts."""
        self._capacity = capacity
        self._segments = [_Segment()]

    def ids(self) -> Ids:
        ids: Ids = np.concatenate([segment.ids for segment in self._segments])
        return ids.compress(ids != 0)

    def add(self, ids: Ids, texts: Sequence[Buckets]) -> None:
        segments = self._segments.copy()
        while len(ids):
            if len(segments[-1].ids) == SEGMENT:
                segments.append(_Segment())
            room = SEGMENT - len(segments[-1].ids)
            segments[-1] = segments[-1].extended(ids[:room], texts[:room])
            ids, texts = ids[room:], texts[room:]
        while sum(len(segment.ids) for segment in segments[1:]) >= self._capacity:
            del segments[0]
        self._segments = segments

    def remove(self, ids: Ids) -> None:
        self._segments = [segment.without(ids) for segment in self._segments]

    def best(self, buckets: Buckets, weights: Floats, count: int, least: float = 0) -> list[int]:
        """The ids of the texts whose sketches share the most weight with these buckets, in no order.

        A text's share, over the root of its number of n-grams, must reach `least`.
        """
        segments = self._segments
        ids = np.concatenate([segment.ids for segment in segments])
        overlaps = np.concatenate([segment.overlaps(buckets, weights) for segment in segments])
        reached = np.flatnonzero((overlaps >= least) & (ids != 0))
        if len(reached) > count:
            reached = reached[np.argpartition(-overlaps[reached], count)[:count]]
        return list(map(int, ids[reached]))
