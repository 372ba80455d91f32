"""Starting and ending the tuner's process, under a lease of its own so that only one machine tunes."""

import logging
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess

from sqlalchemy import Connection, exists, select

from app.database.connection import Database
from app.database.lease import Duty, Lease, LeaseLost
from app.database.tables import tunings, versions
from app.labels.rebuilds import newest_rebuild
from app.labels.revocation import TuningStatus, end_tunings
from app.training.succession import coming_settings
from app.tuning.process import NO_DATABASE, start_tuner
from app.tuning.requests import is_due, request_tuning
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from app.versions.progress import has_backlog
from app.versions.tunings import IS_HELD, IS_UNDER_WAY, Tuning, change_tuning
from app.wording.message import Message
from app.wording.stored import to_text

logger = logging.getLogger(__name__)

MOST_CRASHES = 3  # Without a saved step in between.

_ANY_IS_HELD = select(exists().where(IS_HELD))


class Supervisor:
    def __init__(
        self, database: Database, loader: Loader, lease_seconds: float, *, standing: bool, seize: bool
    ) -> None:
        """A `standing` one keeps the lease between tunings, so that the servers leave all of them to it."""
        self._database, self._loader, self._standing = database, loader, standing
        self._lease, self._renew_after = Lease(database, lease_seconds, Duty.TUNER, seize=seize), lease_seconds / 4
        self._renew_at = 0.0
        self._process: BaseProcess | None = None
        self._tuning_id = self._term = 0  # Of that process.

    def work(self) -> bool:
        """True for as long as it wants the lease."""
        with self._database.reading() as connection:
            under_way = Tuning.read(connection, IS_UNDER_WAY)
            is_held = connection.scalar(_ANY_IS_HELD)
            has_work = is_held or (bool(under_way or is_due(connection)) and can_run(connection, under_way))
        if not (has_work or self._process or self._standing):
            self.close()
            return False
        if time.monotonic() >= self._renew_at:
            self._lease.renew()
            self._renew_at = time.monotonic() + self._renew_after
        with suppress(LeaseLost):
            if self._process:
                is_wanted = under_way and (under_way.id, self._lease.term) == (self._tuning_id, self._term)
                if not (is_wanted and self._lease.held and self._process.is_alive()):
                    self._end_process(self._process)
            elif has_work and self._lease.held:
                self._start_process()
        return True

    def close(self) -> None:
        """An unfinished tuning goes on from its last saved step, here or elsewhere."""
        with suppress(LeaseLost):
            if self._process:
                self._end_process(self._process)
        if self._lease.held:
            self._renew_at = 0.0
            self._lease.release()

    def _start_process(self) -> None:
        with self._database.writing() as connection:
            self._lease.check(connection)
            connection.execute(tunings.update().where(IS_HELD).values(held_since=None))  # Left by an earlier tuner.
            active = active_lineage(connection)
            if is_due(connection) and can_run(connection, None):
                request_tuning(connection, active.settings)
            if not ((tuning := Tuning.read(connection, IS_UNDER_WAY)) and can_run(connection, tuning)):
                return
            change_tuning(connection, tuning.id, held_since=newest_rebuild(connection))
        local, self._tuning_id, self._term = self._loader.local_for(active), tuning.id, self._lease.term
        self._process = start_tuner(self._database.engine.url, local, self._lease.holder, tuning.id)
        logger.info("Tuning %d runs in process %s.", tuning.id, self._process.pid)

    def _end_process(self, process: BaseProcess) -> None:
        has_crashed, self._process = bool(process.exitcode), None
        process.kill()
        process.join()
        with self._database.writing() as connection:
            self._lease.check(connection)
            crashes = tunings.c.crashes + int(has_crashed)
            change_tuning(connection, self._tuning_id, held_since=None, seconds_remaining=None, crashes=crashes)
            hopeless = IS_UNDER_WAY & (tunings.c.crashes >= MOST_CRASHES)
            end_tunings(connection, hopeless, TuningStatus.FAILED, to_text([_why_hopeless(process)]))
        if has_crashed:
            logger.warning("The process of tuning %d ended with the code %s.", self._tuning_id, process.exitcode)


def _why_hopeless(process: BaseProcess) -> Message:
    if process.exitcode == NO_DATABASE:
        return Message(
            "tuner_without_database",
            "It failed to use the database {count} times without getting further. The disk may be full.",
            count=MOST_CRASHES,
        )
    return Message(
        "tuner_killed",
        "Its process was killed {count} times without getting further, most likely for lack of memory.",
        count=MOST_CRASHES,
    )


def can_run(connection: Connection, tuning: Tuning | None) -> bool:
    """A new tuning waits until the settings are in force, and the buffer has the labels."""
    active = active_lineage(connection)
    is_lost = connection.scalar(select(~HAS_WEIGHTS).where(versions.c.version == active.head_version))
    if is_lost or (tuning and not tuning.suits(active.settings)):
        return False
    if tuning and tuning.status == TuningStatus.RUNNING:
        return True
    return not coming_settings(connection) and (read_learning(connection).paused or not has_backlog(connection))
