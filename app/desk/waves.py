"""Finding the waiting reports whose text is the same as a given one, or nearly so.

Each server keeps a sketch of each waiting text in memory. Sketches only nominate candidates, which are then read from
the database and compared in full.
"""

import math
import re
import threading
import time
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection, Row, bindparam, func, select

from app.database.batches import rows_in
from app.database.connection import Database
from app.database.tables import cases, reports, texts
from app.desk.claims import is_free
from app.labels import log
from app.labels.reports import WAITING
from app.labels.schemas import Split
from app.serving.similar import PAGE, SimilarTexts, buckets_of
from app.serving.sketches import Sketches
from cl_engine.features.ngrams import Buckets

MOST_COPIES = 1000  # In one decision. Further ones make a wave of their own.
MOST_CHARACTERS = 500_000  # Of the texts and contexts that are shown for one wave.
LEAST_LIKENESS = 0.7  # The cosine of two texts' n-grams. A word more or less in a tweet leaves about 0.9.
MOST_DIFFERENT = 40  # N-grams, or some five words, that one has and the other lacks. A shared header makes no copy.
LEAST_ESTIMATE = 0.55  # The cosine that a sketch must estimate for its text to be compared in full.
CAPACITY = 200_000  # Texts. Beyond that, the oldest are found only as exact copies.
FORGET_SECONDS = 60

# Audits must be decided blind and appeals one by one, so neither joins a wave.
CAN_JOIN = WAITING & reports.c.weight.is_(None)

_ADDRESS = re.compile(r"https?://\S+|@\w+")  # What a campaign varies from copy to copy.
_NEWEST = select(func.max(reports.c.id))
_NEW = (
    select(*reports.c["id", "text_id"])
    .where(WAITING, reports.c.id > bindparam("after"))
    .order_by(reports.c.id)
    .limit(bindparam("page"))
)
_TEXTS = select(*texts.c["id", "text"])


class Variant(BaseModel):
    """The reports of a wave that have one text and one context."""

    text: str
    context: str | None
    is_same: bool  # As the text of the report on the screen.
    numbers: list[int]


class Waves:
    def __init__(self, database: Database, similar: SimilarTexts) -> None:
        self._database, self._similar = database, similar
        self._sketches, self._lock = Sketches(CAPACITY), threading.Lock()
        self._last_report, self._last_event = 0, 0  # The last of each that was read.
        self._forget_at = 0.0

    def variants(self, connection: Connection, report: Row[Any]) -> list[Variant]:
        """The report's wave among the unclaimed reports: the same text first, then the others from the least alike."""
        self._catch_up(connection)  # The copies may have come in a moment ago.
        [own] = _ngrams([report.text])
        least = LEAST_ESTIMATE * math.sqrt(max(1, len(own)))
        nominated = self._sketches.best(own, np.ones(len(own), np.float32), 2 * MOST_COPIES, least)
        candidates = dict(rows_in(connection, _TEXTS, texts.c.id, nominated))
        likeness = dict(
            zip(candidates, (_likeness(own, other) for other in _ngrams(list(candidates.values()))), strict=True)
        )
        near = {report.text_id: report.text} | {id: text for id, text in candidates.items() if likeness[id]}
        others = select(*reports.c["id", "text_id", "context"]).where(CAN_JOIN, is_free(reports))
        others = others.where(reports.c.id != report.id).limit(MOST_COPIES)
        found: dict[tuple[int, str | None], Variant] = {}
        characters = 0
        for number, text_id, context in islice(rows_in(connection, others, reports.c.text_id, near), MOST_COPIES):
            if (text_id, context) not in found:
                if (characters := characters + len(near[text_id]) + len(context or "")) > MOST_CHARACTERS:
                    break
                is_same = text_id == report.text_id
                found[text_id, context] = Variant(text=near[text_id], context=context, is_same=is_same, numbers=[])
            found[text_id, context].numbers.append(number)
        return [found[key] for key in sorted(found, key=lambda key: 0 if found[key].is_same else likeness[key[0]])]

    def split_for(self, connection: Connection, number: int) -> Split | None:
        """The split of a decided case with nearly this report's text, so that no held-out text is learned."""
        text = connection.scalar(select(texts.c.text).join_from(reports, texts).where(reports.c.id == number))
        for text_id, other, _ in self._similar.nearest(connection, text, 5) if text else ():
            if _likeness(*_ngrams([str(text), other])):
                split: Split | None = connection.scalar(select(cases.c.split).where(cases.c.text_id == text_id))
                return split
        return None

    def follow(self) -> bool:
        """Take in the next new reports, and now and then forget those that wait no more. True if there may be more."""
        with self._database.reading() as connection:
            if time.monotonic() > self._forget_at:
                self._forget(connection)
            return self._catch_up(connection)

    def _catch_up(self, connection: Connection) -> bool:
        """Sketch a page of new reports, and those that have returned to the inbox. True if there may be more."""
        with self._lock:
            head, newest = log.head(connection), connection.scalar(_NEWEST) or 0
            rows = connection.execute(_NEW, {"after": self._last_report, "page": PAGE}).all()
            text_ids = {row.text_id for row in rows}
            if self._last_report:
                withdrawn = (cases.c.status == "withdrawn") & (cases.c.last_event > self._last_event)
                text_ids.update(connection.scalars(select(cases.c.text_id).where(withdrawn)))
            unknown = np.setdiff1d(np.fromiter(text_ids, np.int32), self._sketches.ids()).tolist() if text_ids else []
            added = dict(rows_in(connection, _TEXTS, texts.c.id, unknown))
            self._sketches.add(np.fromiter(added, np.int32), _ngrams(list(added.values())))
            self._last_report = max(self._last_report, rows[-1].id if len(rows) == PAGE else newest)
            self._last_event = max(self._last_event, head)
            return len(rows) == PAGE

    def _forget(self, connection: Connection) -> None:
        with self._lock:
            # A request may have read further than this transaction sees.
            newest = connection.scalar(_NEWEST) or 0
            if newest >= self._last_report and log.head(connection) >= self._last_event:
                waiting = np.fromiter(connection.scalars(select(reports.c.text_id).where(WAITING)), np.int32)
                self._sketches.remove(np.setdiff1d(self._sketches.ids(), waiting))
                self._forget_at = time.monotonic() + FORGET_SECONDS


def _ngrams(batch: Sequence[str]) -> list[Buckets]:
    return buckets_of([_ADDRESS.sub(" ", text).strip() or text for text in batch])


def _likeness(first: Buckets, second: Buckets) -> float:
    """The cosine, or 0 if the two are no near copies."""
    shared = len(np.intersect1d(first, second, assume_unique=True))
    cosine = shared / math.sqrt(max(1, len(first) * len(second)))
    return cosine if cosine >= LEAST_LIKENESS and max(len(first), len(second)) - shared <= MOST_DIFFERENT else 0
