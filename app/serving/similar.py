"""Decided cases that read like a given text, by the cosine of their IDF-weighted n-grams.

Memory holds a sketch of each labelled text, never the text or its label. Sketches only nominate candidates; what is
answered is read from the database and compared in full.
"""

import time
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, bindparam, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import cases, texts
from app.labels.choices import HAS_LABEL
from app.serving.sketches import Sketches
from cl_engine.features.base import Floats
from cl_engine.features.ngrams import BUCKETS, Buckets, hashed_ngrams

CAPACITY = 200_000  # Texts. Beyond that, the newest take the place of the oldest.
COMPARED_CHARACTERS = 2000
CANDIDATES = 60
LEAST_SIMILARITY = 0.12  # Among thousands of texts, some unrelated one reaches 0.1.
PAGE = 2000
SLICE_SECONDS = 0.25

_LABELLED = select(cases.c.id).where(cases.c.text_id == texts.c.id, HAS_LABEL).exists()
_CHANGED = (
    select(*cases.c["last_event", "text_id"], HAS_LABEL.label("has_label"), texts.c.text)
    .outerjoin_from(cases, texts)
    .where(cases.c.last_event > bindparam("after"))
    .order_by(cases.c.last_event)
    .limit(bindparam("page"))
)


class SimilarTexts:
    """One job writes and requests read, without a lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sketches = Sketches(CAPACITY)
        self._frequencies = np.zeros(BUCKETS, np.float32)
        self._added = 0
        self._followed: int | None = None  # The last event that was read.
        self._saw_erasure = False

    def nearest(self, connection: Connection, text: str, count: int) -> list[tuple[int, str, float]]:
        """The id, text and similarity of other texts that have a label, the most similar first."""
        [own] = buckets_of([text])
        weights, shared = self._weights(own), np.zeros(BUCKETS, np.float32)
        shared[own] = weights
        candidates = texts.c.id.in_(self._sketches.best(own, weights, CANDIDATES))
        query = select(*texts.c["id", "text"]).where(candidates, _LABELLED).order_by(texts.c.id.desc())
        rows = [row for row in connection.execute(query) if row.text != text]
        found = [
            (row.id, row.text, float(shared[other].sum() / np.sqrt(max(1, weights.sum() * self._weights(other).sum()))))
            for row, other in zip(rows, buckets_of([row.text for row in rows]), strict=True)
        ]
        return sorted((each for each in found if each[2] >= LEAST_SIMILARITY), key=lambda each: -each[2])[:count]

    def follow(self) -> bool:
        """Catch up with the log, for a moment at a time. True if there may be more."""
        deadline = time.monotonic() + SLICE_SECONDS
        while self._read_page():
            if time.monotonic() > deadline:
                return True
        return False

    def _weights(self, buckets: Buckets) -> Floats:
        weights: Floats = np.square(np.log((1 + self._added) / (1 + self._frequencies[buckets])) + 1)
        return weights

    def _read_page(self) -> bool:
        with self._database.reading() as connection:
            if self._followed is None:
                self._followed = _before_the_newest(connection)
            rows = connection.execute(_CHANGED, {"after": self._followed, "page": PAGE}).all()
            if not rows:
                if self._saw_erasure:  # An erased case no longer says which text it had, so all are checked.
                    self._forget_unlabelled(connection, self._sketches.ids().tolist())
                self._saw_erasure = False
                return False
            self._saw_erasure |= any(row.text_id is None for row in rows)
            self._forget_unlabelled(connection, [row.text_id for row in rows if row.text_id and not row.has_label])
        labelled = {row.text_id: row.text for row in rows if row.has_label}
        new = np.setdiff1d(np.array(list(labelled), np.int32), self._sketches.ids(), assume_unique=True)
        buckets = buckets_of([labelled[text_id] for text_id in new])
        self._sketches.add(new, buckets)
        self._added += len(new)
        for each in buckets:
            self._frequencies[each] += 1
        self._followed = rows[-1].last_event
        return True

    def _forget_unlabelled(self, connection: Connection, text_ids: Sequence[int]) -> None:
        gone = set(text_ids)
        for batch in batches(text_ids):
            gone.difference_update(connection.scalars(select(texts.c.id).where(texts.c.id.in_(batch), _LABELLED)))
        if gone:
            self._sketches.remove(np.array(list(gone), np.int32))


def _before_the_newest(connection: Connection) -> int:
    """The event after which the log holds as many labelled texts as are kept, or 0 if it has fewer."""
    seen: set[int] = set()
    newest = select(*cases.c["last_event", "text_id"], HAS_LABEL.label("has_label")).order_by(cases.c.last_event.desc())
    with connection.execute(newest.execution_options(yield_per=PAGE)) as rows:
        for row in rows:
            if len(seen) == CAPACITY:
                return int(row.last_event)
            if row.has_label:
                seen.add(row.text_id)
    return 0


def buckets_of(batch: Sequence[str]) -> list[Buckets]:
    if not batch:
        return []
    buckets, lengths = hashed_ngrams([text[:COMPARED_CHARACTERS] for text in batch])
    return np.split(buckets, np.cumsum(lengths)[:-1])
