"""The last step of an erasure: once no version knows the case, the files are rewritten without it."""

import logging
import time

from sqlalchemy import select

from app.access import audit
from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import erasures
from app.errors import Unavailable
from app.labels.rebuilds import erasures_pending
from app.wording.message import translatable

logger = logging.getLogger(__name__)

REST_FACTOR = 5  # Labels wait during a scrub, so a run of erasures or failures may take only a share of the time.
RETRY_SECONDS = 30
COMPLETED = translatable("completed erasures")


class Scrubber:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rested_at = 0.0

    def work(self) -> None:
        """Scrub for the erasures that are ready, and only then count them as done. A failure stops no learning."""
        started, ready = time.monotonic(), erasures.c.case_id.is_(None)
        if started < self._rested_at:
            return
        with self._database.reading() as connection:
            ids = connection.scalars(select(erasures.c.id).where(ready)).all()
        if not ids:
            return
        try:
            scrubbed = self._database.scrub()
        except Unavailable as error:
            logger.error("Erasures stay pending, since the database could not be rewritten. %s", error)
            self._rested_at = time.monotonic() + RETRY_SECONDS
            return
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        if scrubbed:
            with self._database.writing() as connection:
                deleting = (erasures.delete().where(erasures.c.id.in_(batch)) for batch in batches(ids))
                if done := sum(connection.execute(each).rowcount for each in deleting):
                    counts = f"{done} complete, {erasures_pending(connection)} pending"
                    audit.record(connection, audit.ERASURE, COMPLETED, counts)
