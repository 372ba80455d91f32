"""The end of an erasure: once the model is relearned, the old versions go and the files are rewritten."""

import logging
import time

from sqlalchemy import select

from app.access import audit
from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import erasures
from app.errors import Unavailable
from app.labels.rebuilds import erasures_pending
from app.versions.erased import can_forget, forget_erased
from app.wording.message import translatable

logger = logging.getLogger(__name__)

REST_FACTOR = 5  # Labels wait during a scrub, so a run of erasures or failures may take only a share of the time.
RETRY_SECONDS = 30
COMPLETED = translatable("completed erasures")

_PENDING = select(erasures.c.id, erasures.c.case_id.is_(None).label("is_ready"))


class Scrubber:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rested_at = 0.0

    def work(self) -> bool:
        """Scrub for the erasures that are ready, and only then count them as done. True while some are ready."""
        started = time.monotonic()
        with self._database.reading() as connection:
            pending = connection.execute(_PENDING).all()
            relearned = bool(pending) and can_forget(connection)
        if relearned:
            with self._database.writing() as connection:
                forget_erased(connection)
            return True
        if not (ids := [id for id, is_ready in pending if is_ready]) or started < self._rested_at:
            return bool(ids)
        try:
            scrubbed = self._database.scrub()
        except Unavailable as error:
            logger.error("Erasures stay pending, since the database could not be rewritten. %s", error)
            self._rested_at = time.monotonic() + RETRY_SECONDS
            return True
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        if scrubbed:
            with self._database.writing() as connection:
                deleting = (erasures.delete().where(erasures.c.id.in_(batch)) for batch in batches(ids))
                if done := sum(connection.execute(each).rowcount for each in deleting):
                    counts = f"{done} complete, {erasures_pending(connection)} pending"
                    audit.record(connection, audit.ERASURE, COMPLETED, counts)
        return not scrubbed
