"""A model in training, with what it has learned since its last checkpoint."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from app.database.batches import insert_new
from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import checkpoints, learning, now, prequential, serving, versions
from app.versions.progress import Progress
from app.versions.status import read_pointer
from cl_engine.driver import Driver, Updated
from cl_engine.training import Training


class Run:
    def __init__(self, database: Database, lease: Lease, training: Training, progress: Progress, version: int) -> None:
        """`version` is the latest one in the database. The run ends with the lease's present term."""
        self._database, self._lease, self._term = database, lease, lease.term
        self.training, self.progress = training, progress
        self.driver = Driver(training, len(progress.period_ends), progress.periods)
        self.latest = self.saved = version
        self.unsaved = False
        self._predicted: list[dict[str, int]] = []
        self.restart_clock()

    def restart_clock(self) -> None:
        self._started, self._entries = time.monotonic(), 0

    def note(self, update: Updated) -> None:
        self.progress.updates += 1
        self.unsaved = True
        self._entries += update.entries
        self._predicted += [
            {"case_id": int(example.id or 0), "class_id": int(guess.label)}
            for example, guess in update.predictions
            if guess
        ]

    @contextmanager
    def saving(self) -> Iterator[Connection]:
        """Store the model as the version `saved`, in a transaction that the caller may add to."""
        data = self.training.to_bytes(with_features=False)  # Raises if a weight is not finite.
        self._describe()
        with self._database.writing(locked=False) as connection:
            # The large write comes before the lock, so that a trainer frozen halfway through it blocks nobody.
            checkpoint_id = connection.scalar(checkpoints.insert().values(data=data).returning(checkpoints.c.id))
            self._lease.check(connection)
            current = read_pointer(connection)
            if (self._lease.term, current.latest_version) != (self._term, self.latest):
                raise LeaseLost  # And won back, after another trainer had published or dropped versions.
            self.saved = current.highest_number + 1
            connection.execute(
                versions.insert().values(
                    version=self.saved,
                    checkpoint_id=checkpoint_id,
                    created_at=now(),
                    last_event=self.progress.last_event,
                    progress=self.progress.model_dump(),
                )
            )
            connection.execute(serving.update().values(highest_number=self.saved))
            yield connection
        self.unsaved = False
        self._database.trim()

    def publish(self, connection: Connection) -> None:
        """Within `saving`: make that version the latest."""
        insert_new(connection, prequential, self._predicted)
        connection.execute(serving.update().values(latest_version=self.saved))
        connection.execute(learning.update().values(error=None))
        self.latest, self._predicted = self.saved, []

    def _describe(self) -> None:
        progress, training, classifier = self.progress, self.training, self.training.classifier
        counts = Counter((item.target, item.period) for item in training.strategy.items)
        progress.buffer = [
            (int(classifier.classes[target]), training.periods[period], count)
            for (target, period), count in sorted(counts.items())
        ]
        progress.periods, progress.preset = list(self.driver.periods), classifier.settings.preset
        progress.labels_per_second = self._entries / max(time.monotonic() - self._started, 1e-3)
