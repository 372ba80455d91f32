"""The model's scores for what waits in a pile, which put it in order.

Each server keeps its own in memory and works them out beside its requests. Storing them would rewrite the whole inbox
for every version, under the lock that labels wait for.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.tables import texts
from app.desk.piles import Pile
from app.labels import log
from app.serving.served import ServedQuestion
from app.serving.snapshot import Serving, Snapshot
from app.versions.progress import has_backlog
from app.versions.vectors import vectors_for
from cl_engine.features.base import Floats

SLICE_SECONDS = 0.25
PAGE, ENCODED_PAGE = 250, 20  # Rows that are scored at once, without and with an encoder.
REST_FACTOR, REST_FACTOR_UNDER_BACKLOG = 1, 9  # It rests this many times as long as it worked.


class _Ranked(NamedTuple):
    version: int
    labels: tuple[str, ...]
    probabilities: Floats
    confidence: float
    any_class: float | None  # For the kind `many`: the probability of the likeliest class.


class Ranking:
    """Orders a pile by the scores for the question that it asks. For the inbox, that is the first question."""

    def __init__(
        self, database: Database, serving: Serving, pile: Pile, waiting: Callable[[Connection], set[int]]
    ) -> None:
        """`waiting` gives the numbers of the rows to score."""
        self._database, self._serving, self._pile, self._waiting = database, serving, pile, waiting
        self._scores: dict[int, _Ranked] = {}  # By number. Requests read a copy.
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

    def most_likely_any(self) -> list[int]:
        """Those first whose answer is least likely to be "none". Empty for the kind `one`, which always has a class."""
        return _rising({number: -each.any_class for number, each in self._scores.copy().items() if each.any_class})

    def work(self) -> bool:
        """Score for a moment, then rest in proportion. True if there may be more.

        Until its turn, a row keeps an older version's score.
        """
        started, snapshot = time.monotonic(), self._serving.snapshot
        asked = self._pile.asked(snapshot.form)
        if not asked or not (served := snapshot.questions[asked[0].key]).labels:
            return False
        if started < self._rested_at:
            return True
        with self._database.reading() as connection:
            self._plan(connection, snapshot, served)
            backlog = bool(self._due) and has_backlog(connection)
        size = ENCODED_PAGE if snapshot.classifier.featurizer.embedding else PAGE
        while self._due:
            self._score(snapshot, served, [self._due.popleft() for _ in range(min(size, len(self._due)))])
            if time.monotonic() > started + SLICE_SECONDS:
                break
        rest = REST_FACTOR_UNDER_BACKLOG if backlog else REST_FACTOR
        self._rested_at = time.monotonic() + rest * (time.monotonic() - started)
        return bool(self._due)

    def _plan(self, connection: Connection, snapshot: Snapshot, served: ServedQuestion) -> None:
        """Queue the rows without a score, then those with the oldest, so that none waits for ever."""
        model = snapshot.version, served.labels
        situation = model, log.head(connection), connection.scalar(select(func.max(self._pile.table.c.id)))
        if situation == self._planned_for:
            return
        waiting = self._waiting(connection)
        self._scores = {number: scores for number, scores in self._scores.items() if number in waiting}
        stale = [number for number, scores in self._scores.items() if (scores.version, scores.labels) != model]
        stale.sort(key=lambda number: self._scores[number].version)
        self._due, self._planned_for = deque(sorted(waiting - self._scores.keys()) + stale), situation

    def _score(self, snapshot: Snapshot, served: ServedQuestion, numbers: Sequence[int]) -> None:
        planned_for, self._planned_for = self._planned_for, None  # After a failure, these must be planned again.
        table = self._pile.table
        query = select(*table.c["id", "text_id"], texts.c.text).join_from(table, texts)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(table.c.id.in_(numbers))).all()
        featurizer = snapshot.classifier.featurizer
        known = vectors_for(self._database, featurizer, {row.text_id: row.text for row in rows})
        vectors = np.stack([known[row.text_id] for row in rows]) if known else None
        probabilities = served.probabilities(featurizer([row.text for row in rows], vectors)).astype(np.float32)
        is_many, highest = served.kind.name == "many", probabilities.max(axis=1)
        # A `many` answer is as sure as the least sure of its decisions for or against a class.
        confidences = np.maximum(probabilities, 1 - probabilities).min(axis=1) if is_many else highest
        for row, own, confidence, top in zip(rows, probabilities, confidences.tolist(), highest.tolist(), strict=True):
            self._scores[row.id] = _Ranked(snapshot.version, served.labels, own, confidence, top if is_many else None)
        self._planned_for = planned_for


def _rising(keys: dict[int, float]) -> list[int]:
    """The numbers by their keys, and among equals the oldest first."""
    return sorted(sorted(keys), key=keys.__getitem__)
