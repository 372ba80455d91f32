"""Decided cases that read like a given text, by the cosine of their IDF-weighted n-grams.

Memory holds a sketch of each labelled text, never the text or its label. Sketches only nominate candidates; what is
answered is read from the database and compared in full.
"""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.tables import cases, texts
from cl_engine.features.base import Floats
from cl_engine.features.ngrams import BUCKETS, hashed_ngrams

SKETCH = 128  # A text's lowest buckets. They are hashes, so this is a sample that two texts draw alike.
CAPACITY = 200_000  # Texts, of 512 bytes each. Beyond that, the newest take the place of the oldest.
COMPARED_CHARACTERS = 2000
CANDIDATES = 60
LEAST_SIMILARITY = 0.12  # Among thousands of texts, some unrelated one reaches 0.1.
PAGE, BLOCK = 500, 256
SLICE_SECONDS = 0.25

_EMPTY = BUCKETS  # Fills a short sketch, and weighs nothing.


class SimilarTexts:
    """One job writes and requests read, without a lock: a torn row can at worst nominate a poor candidate."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sketches = np.zeros((CAPACITY, SKETCH), np.int32)  # The system lends memory only for rows in use.
        self._scales = np.zeros(CAPACITY, np.float32)
        self._text_ids = np.zeros(CAPACITY, np.int32)  # 0 in a row that is not in use.
        self._frequencies = np.zeros(BUCKETS + 1, np.float32)
        self._added = self._followed = 0
        self._saw_erasure = False

    def nearest(self, connection: Connection, text: str, count: int) -> list[tuple[int, str, float]]:
        """The id, text and similarity of other texts that have a label, the most similar first."""
        [own] = _buckets([text])
        weights = np.square(np.log((1 + self._added) / (1 + self._frequencies)) + 1)
        shared = np.zeros_like(weights)
        shared[own] = weights[own]
        labelled = select(cases.c.id).where(cases.c.text_id == texts.c.id, cases.c.class_id.is_not(None)).exists()
        query = select(*texts.c["id", "text"]).where(texts.c.id.in_(self._candidates(shared)), labelled)
        rows = [row for row in connection.execute(query.order_by(texts.c.id.desc())) if row.text != text]
        found = [
            (row.id, row.text, float(shared[other].sum() / np.sqrt(max(1, shared.sum() * weights[other].sum()))))
            for row, other in zip(rows, _buckets([row.text for row in rows]), strict=True)
        ]
        return sorted((each for each in found if each[2] >= LEAST_SIMILARITY), key=lambda each: -each[2])[:count]

    def follow(self) -> bool:
        """Catch up with the log, for a moment at a time. True if there may be more."""
        deadline = time.monotonic() + SLICE_SECONDS
        while self._read_page():
            if time.monotonic() > deadline:
                return True
        return False

    def _candidates(self, shared: Floats) -> list[int]:
        used = min(self._added, CAPACITY)
        overlaps = np.empty(used, np.float32)
        for start in range(0, used, BLOCK):
            rows = slice(start, min(start + BLOCK, used))
            overlaps[rows] = shared.take(self._sketches[rows]).sum(axis=1) * self._scales[rows]
        best = np.argpartition(-overlaps, CANDIDATES)[:CANDIDATES] if used > CANDIDATES else np.arange(used)
        return list(map(int, self._text_ids[best]))

    def _read_page(self) -> bool:
        changed = select(*cases.c["last_event", "class_id", "text_id"], texts.c.text).outerjoin_from(cases, texts)
        page = changed.where(cases.c.last_event > self._followed).order_by(cases.c.last_event).limit(PAGE)
        with self._database.reading() as connection:
            rows = connection.execute(page).all()
            if not rows:
                if self._saw_erasure:  # An erased case no longer says which text it had, so all are checked.
                    self._forget_unlabelled(connection)
                self._saw_erasure = False
                return False
            self._saw_erasure |= any(row.text_id is None for row in rows)
            if withdrawn := [row.text_id for row in rows if row.text_id and not row.class_id]:
                self._forget_unlabelled(connection, withdrawn)
        labelled = {row.text_id: row.text for row in rows if row.class_id}
        new = np.setdiff1d(np.array(list(labelled), np.int32), self._text_ids[: self._added], assume_unique=True)
        for text_id, buckets in zip(new, _buckets([labelled[text_id] for text_id in new]), strict=True):
            self._add(text_id, buckets)
        self._followed = rows[-1].last_event
        return True

    def _add(self, text_id: int, buckets: NDArray[np.int32]) -> None:
        row, sketch = self._added % CAPACITY, buckets[:SKETCH]
        self._sketches[row] = _EMPTY
        self._sketches[row, : len(sketch)] = sketch
        # Scales a sketch's overlap up to all n-grams (n / sampled), and divides by the text's norm (root of n).
        self._scales[row] = len(buckets) ** 0.5 / max(1, len(sketch))
        self._text_ids[row] = text_id
        self._added += 1
        self._frequencies[buckets] += 1

    def _forget_unlabelled(self, connection: Connection, among: Sequence[int] | None = None) -> None:
        """Clear the rows of those texts, or of all, that no longer have a label."""
        used, query = self._text_ids[: self._added], select(cases.c.text_id).where(cases.c.class_id.is_not(None))
        labelled = connection.scalars(query if among is None else query.where(cases.c.text_id.in_(among))).all()
        gone = np.flatnonzero(np.isin(used, np.setdiff1d(used if among is None else among, labelled)))
        self._sketches[gone], self._text_ids[gone] = _EMPTY, 0


def _buckets(batch: Sequence[str]) -> list[NDArray[np.int32]]:
    """Each text's distinct n-grams, in rising order."""
    if not batch:
        return []
    buckets, lengths = hashed_ngrams([text[:COMPARED_CHARACTERS] for text in batch])
    return np.split(buckets, np.cumsum(lengths)[:-1])
