"""Finding the waiting reports whose text is the same as a given one, or nearly so.

Each server keeps a sketch of each waiting text in memory. Sketches only nominate candidates, which are then read from
the database and compared in full.
"""

import math
import re
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel
from sqlalchemy import Connection, Row, func, select

from app.database.batches import rows_in
from app.database.connection import Database
from app.database.tables import cases, reports, texts
from app.desk.claims import is_free
from app.labels import log
from app.labels.reports import WAITING
from app.labels.schemas import Split
from app.serving.similar import PAGE, SimilarTexts, buckets_of
from app.serving.sketches import Buckets, Sketches

MOST_COPIES = 1000  # In one decision. Further ones make a wave of their own.
MOST_CHARACTERS = 500_000  # Of the texts and contexts that are shown for one wave.
LEAST_LIKENESS = 0.7  # The cosine of two texts' n-grams. A word more or less in a tweet leaves about 0.9.
LEAST_ESTIMATE = 0.55  # Of that cosine, from a sketch.
CAPACITY = 200_000  # Texts. Beyond that, the oldest are found only as exact copies.
FORGET_SECONDS = 60

# Audits must be decided blind and appeals one by one, so neither joins a wave.
CAN_JOIN = WAITING & reports.c.weight.is_(None)

_ADDRESS = re.compile(r"https?://\S+|@\w+")  # What a campaign varies from copy to copy.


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
        self._last_report, self._last_event = 0, 0  # As far as they were read.
        self._forget_at = 0.0

    def variants(self, connection: Connection, report: Row[Any]) -> list[Variant]:
        """Of the other reports that no seat has. After the same text come the least alike, which need reading."""
        self._catch_up(connection)  # The copies may have come in a moment ago.
        [own] = _ngrams([report.text])
        nominated = self._sketches.above(own, LEAST_ESTIMATE * math.sqrt(len(own)))
        others = select(*reports.c["id", "text_id", "context", "decided", "weight"], texts.c.text).join(texts)
        # `CAN_JOIN` is checked here, since in SQL it would make SQLite walk the inbox instead of the texts' index.
        others = others.where(is_free(reports), reports.c.id != report.id).order_by(reports.c.id)
        found: dict[tuple[str, str | None], Variant] = {}
        likeness, copies, characters = {report.text: math.inf}, 0, 0
        for row in rows_in(connection, others, reports.c.text_id, dict.fromkeys([report.text_id, *nominated])):
            if row.decided or row.weight is not None:
                continue
            if row.text not in likeness:
                likeness[row.text] = _likeness(own, *_ngrams([row.text]))
            if likeness[row.text] < LEAST_LIKENESS:
                continue
            if (key := (row.text, row.context)) not in found:
                found[key] = Variant(text=row.text, context=row.context, is_same=row.text == report.text, numbers=[])
                characters += len(row.text) + len(row.context or "")
            found[key].numbers.append(row.id)
            if (copies := copies + 1) == MOST_COPIES or characters > MOST_CHARACTERS:
                break
        return sorted(found.values(), key=lambda variant: (not variant.is_same, likeness[variant.text]))

    def split_for(self, connection: Connection, number: int) -> Split | None:
        """That of a decided case of which this report is nearly a copy, so that no held-out text is learned."""
        text = connection.scalar(select(texts.c.text).join_from(reports, texts).where(reports.c.id == number))
        for text_id, other, _ in self._similar.nearest(connection, text, 5) if text else ():
            if _likeness(*_ngrams([str(text), other])) >= LEAST_LIKENESS:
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
        """With a page of new reports, and with those that have returned to the inbox."""
        with self._lock:
            head, newest = log.head(connection), connection.scalar(select(func.max(reports.c.id))) or 0
            new = select(*reports.c["id", "text_id"]).where(WAITING, reports.c.id > self._last_report)
            rows = connection.execute(new.order_by(reports.c.id).limit(PAGE)).all()
            text_ids = {row.text_id for row in rows}
            if self._last_report:
                withdrawn = (cases.c.status == "withdrawn") & (cases.c.last_event > self._last_event)
                text_ids.update(connection.scalars(select(cases.c.text_id).where(withdrawn)))
            unknown = np.setdiff1d(np.fromiter(text_ids, np.int32), self._sketches.ids()).tolist() if text_ids else []
            added = dict(rows_in(connection, select(*texts.c["id", "text"]), texts.c.id, unknown))
            self._sketches.add(np.fromiter(added, np.int32), _ngrams(list(added.values())))
            self._last_report = max(self._last_report, rows[-1].id if len(rows) == PAGE else newest)
            self._last_event = max(self._last_event, head)
            return len(rows) == PAGE

    def _forget(self, connection: Connection) -> None:
        with self._lock:
            # A request may have read further than this transaction sees.
            newest = connection.scalar(select(func.max(reports.c.id))) or 0
            if newest >= self._last_report and log.head(connection) >= self._last_event:
                waiting = np.fromiter(connection.scalars(select(reports.c.text_id).where(WAITING)), np.int32)
                self._sketches.remove(np.setdiff1d(self._sketches.ids(), waiting))
                self._forget_at = time.monotonic() + FORGET_SECONDS


def _ngrams(batch: Sequence[str]) -> list[Buckets]:
    return buckets_of([_ADDRESS.sub(" ", text).strip() or text for text in batch])


def _likeness(first: Buckets, second: Buckets) -> float:
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared / math.sqrt(max(1, len(first) * len(second)))
