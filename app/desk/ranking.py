"""The model's scores for the waiting reports, which put the inbox in order.

Each server keeps its own in memory and works them out beside its requests. Storing them would rewrite the whole inbox
for every version, under the lock that labels wait for.
"""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.tables import reports, texts
from app.desk.inbox import WAITING
from app.labels import log
from app.serving.snapshot import Serving, Snapshot
from app.versions.progress import has_backlog
from app.versions.vectors import vectors_for
from cl_engine.features.base import Floats

SLICE_SECONDS = 0.25
PAGE, ENCODED_PAGE = 250, 20
REST_FACTOR, REST_FACTOR_UNDER_BACKLOG = 1, 9


class _Ranked(NamedTuple):
    version: int
    labels: tuple[str, ...]
    probabilities: Floats
    confidence: float


class Ranking:
    def __init__(self, database: Database, serving: Serving) -> None:
        self._database, self._serving = database, serving
        self._scores: dict[int, _Ranked] = {}  # By report. Requests read a copy.
        self._due: deque[int] = deque()
        self._planned_for: object = None
        self._rested_at = 0.0

    def __len__(self) -> int:
        return len(self._scores)

    def most_uncertain(self) -> list[int]:
        return _rising({number: scores.confidence for number, scores in self._scores.copy().items()})

    def most_likely(self, label: str) -> list[int]:
        return _rising(
            {
                number: -scores.probabilities.item(scores.labels.index(label))
                for number, scores in self._scores.copy().items()
                if label in scores.labels
            }
        )

    def work(self) -> bool:
        """Score for a moment, then rest in proportion. True if there may be more.

        Until its turn, a report keeps an older version's score.
        """
        started, snapshot = time.monotonic(), self._serving.snapshot
        if not snapshot.first.labels:
            return False
        if started < self._rested_at:
            return True
        with self._database.reading() as connection:
            self._plan(connection, snapshot)
            backlog = bool(self._due) and has_backlog(connection)
        size = ENCODED_PAGE if snapshot.classifier.featurizer.embedding else PAGE
        while self._due:
            self._score(snapshot, [self._due.popleft() for _ in range(min(size, len(self._due)))])
            if time.monotonic() > started + SLICE_SECONDS:
                break
        rest = REST_FACTOR_UNDER_BACKLOG if backlog else REST_FACTOR
        self._rested_at = time.monotonic() + rest * (time.monotonic() - started)
        return bool(self._due)

    def _plan(self, connection: Connection, snapshot: Snapshot) -> None:
        """Queue the reports without a score, then those with the oldest, so that none waits for ever."""
        model = snapshot.version, snapshot.first.labels
        situation = model, log.head(connection), connection.scalar(select(func.max(reports.c.id)))
        if situation == self._planned_for:
            return
        waiting = set(connection.scalars(select(reports.c.id).where(WAITING)))
        self._scores = {number: scores for number, scores in self._scores.items() if number in waiting}
        stale = [number for number, scores in self._scores.items() if (scores.version, scores.labels) != model]
        stale.sort(key=lambda number: self._scores[number].version)
        self._due, self._planned_for = deque(sorted(waiting - self._scores.keys()) + stale), situation

    def _score(self, snapshot: Snapshot, numbers: Sequence[int]) -> None:
        planned_for, self._planned_for = self._planned_for, None  # After a failure, these must be planned again.
        query = select(*reports.c["id", "text_id"], texts.c.text).join_from(reports, texts)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(reports.c.id.in_(numbers))).all()
        featurizer = snapshot.classifier.featurizer
        known = vectors_for(self._database, featurizer, {row.text_id: row.text for row in rows})
        vectors = np.stack([known[row.text_id] for row in rows]) if known else None
        probabilities = snapshot.first.probabilities(featurizer([row.text for row in rows], vectors)).astype(np.float32)
        for row, own, confidence in zip(rows, probabilities, probabilities.max(axis=1).tolist(), strict=True):
            self._scores[row.id] = _Ranked(snapshot.version, snapshot.first.labels, own, confidence)
        self._planned_for = planned_for


def _rising(keys: dict[int, float]) -> list[int]:
    """The reports by their keys, and among equals the oldest first."""
    return sorted(sorted(keys), key=keys.__getitem__)
