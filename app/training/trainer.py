"""The one writer of versions. It advances the active lineage on one thread, and the others in turn on a second."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import lineages, tunings
from app.errors import NotFound, ServiceError
from app.labels import log
from app.settings import TrainerRules
from app.training.failures import failure_messages
from app.training.plans import plan_for
from app.training.run import Run, Superseded
from app.training.succession import due_changes, give_up_order, give_up_tuning, revoke_for_other_settings
from app.versions.learning import read_learning
from app.versions.lineages import IS_LIVE, Lineage, Status, change_lineage, live_lineages, write_plan
from app.versions.loading import Loader
from app.versions.sweeping import sweep_lineages, sweep_tunings
from app.versions.tunings import Tuning
from app.wording.audiences import COMMAND
from app.wording.message import Message
from app.wording.stored import to_text
from cl_engine import EngineError
from cl_engine.assembly import published_encoder

logger = logging.getLogger(__name__)

LONGEST_RETRY_SECONDS = 30


@dataclass
class _InMemory:
    """What the trainer holds of one lineage. It passes to the other thread when the lineage becomes the active one."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    run: Run | None = None
    failures: int = 0
    retry_at: float = 0.0


class Trainer:
    def __init__(self, database: Database, lease: Lease, loader: Loader, rules: TrainerRules) -> None:
        self._database, self._lease, self._loader, self._rules = database, lease, loader, rules
        self._stop = threading.Event()
        self._in_memory: dict[int, _InMemory] = {}  # By lineage.

    def stop(self) -> None:
        """Have both threads save what they have learned and return."""
        self._stop.set()

    def learn(self) -> None:
        """Do all there is to do for the active lineage."""
        while not self._stopping() and self._advance_one(active=True):
            pass

    def build(self) -> bool:
        """Do all there is to do for the other lineages. True if ended ones may have rows left to delete."""
        with suppress(LeaseLost):
            # Erasures wait for a tuning's remains to go, so that must not wait for a break between rebuilds.
            while not self._stopping() and (
                self._settle_succession() or sweep_tunings(self._database) or self._advance_one(active=False)
            ):
                pass
        return not self._stopping() and sweep_lineages(self._database)

    def _stopping(self) -> bool:
        if not self._lease.held:
            self._in_memory.clear()
        return self._stop.is_set() or not self._lease.held

    def _settle_succession(self) -> bool:
        with self._database.reading() as connection:
            if not any(due_changes(connection)):
                return False
        with self._database.writing() as connection:
            self._lease.check(connection)
            while change := next(due_changes(connection), None):
                change()
        return True

    def _advance_one(self, *, active: bool) -> bool:
        """False if none of those lineages had anything to do."""
        held = list(self._in_memory)
        with self._database.reading() as connection:
            live, log_head, paused = live_lineages(connection), log.head(connection), read_learning(connection).paused
        for ended in set(held) - {lineage.id for lineage in live.values()}:
            self._in_memory.pop(ended, None)
        chosen = [lineage for status, lineage in live.items() if (status == Status.ACTIVE) == active]
        chosen.sort(key=lambda lineage: lineage.status == Status.CANDIDATE)  # It must not hold up an erasure.
        return any(self._take_turn(lineage, lineage.end(log_head, paused)) for lineage in chosen)

    def _take_turn(self, lineage: Lineage, end: int) -> bool:
        own = self._in_memory.setdefault(lineage.id, _InMemory())
        was_taken = own.lock.locked()
        with own.lock:
            if was_taken:
                return True  # The other thread has advanced it meanwhile, so it must be read again.
            return time.monotonic() >= own.retry_at and self._attempt(own, lineage, end)

    def _attempt(self, own: _InMemory, lineage: Lineage, end: int) -> bool:
        """After a failure the model in memory is dropped, and a later call starts from the head version."""
        try:
            worked = self._advance(own, lineage, end)
            own.failures = 0
            return worked
        except LeaseLost:
            logger.warning("Lost the lease before publishing. The new trainer learns the same labels.")
        except Superseded:
            logger.debug("Lineage %d has changed while it learned.", lineage.id)
        except NotFound:
            logger.debug("The head of lineage %d has no weights, and waits for a replacement.", lineage.id)
        except Exception as error:
            own.retry_at = time.monotonic() + min(2**own.failures / 2, LONGEST_RETRY_SECONDS)
            own.failures = min(own.failures + 1, 10)
            self._report(lineage, error)
        own.run = None
        return False

    def _advance(self, own: _InMemory, lineage: Lineage, end: int) -> bool:
        if lineage.plan_length is None:
            self._plan(lineage)
        elif lineage.has_caught_up and end <= (lineage.held_from or 0):  # Learning is paused, or the log is empty.
            return False
        elif own.run is None or not own.run.continues(lineage):
            own.run = None  # The old model goes first, so that memory never holds both.
            own.run = Run(self._database, self._lease, self._loader, self._rules, lineage)
        elif own.run.drained_at != end:
            own.run.advance(lineage, self._stopping)
        else:
            if lineage.error:
                self._record_error(lineage, None)
            return False
        return True

    def _plan(self, lineage: Lineage) -> None:
        if lineage.tuning_id and self._revoke_if_outdated(lineage):
            return
        with self._database.reading() as connection:
            planned = plan_for(connection, lineage)
        logger.info("Relearning %d labels (%s).", len(planned.plan.nonzero()[0]), lineage.status)
        with self._database.writing() as connection:
            self._lease.check(connection)
            if Lineage.read(connection, lineages.c.id == lineage.id) == lineage:
                write_plan(connection, lineage, *planned)

    def _revoke_if_outdated(self, lineage: Lineage) -> bool:
        """Revoke the lineage's tuning if the published encoder's files have changed since it began."""
        published = published_encoder(self._loader.settings_for(lineage)).version
        with self._database.writing() as connection:
            self._lease.check(connection)
            if tuning := Tuning.read(
                connection, (tunings.c.id == lineage.tuning_id) & (tunings.c.published != published)
            ):
                revoke_for_other_settings(connection, tuning.id)
        return bool(tuning)

    def _report(self, lineage: Lineage, error: Exception) -> None:
        unexpected = Message("trainer_failed", "{kind}. The trainer's log has the details.", kind=type(error).__name__)
        messages, is_ours = failure_messages(error, otherwise=unexpected), isinstance(error, ServiceError | EngineError)
        try:
            given_up = self._record_error(lineage, to_text(messages), cause=error)
        except (ServiceError, LeaseLost):
            given_up = False
        outcome = "The rebuild failed, and the old model stays" if given_up else "Training failed and will be retried"
        logger.error("%s: %s", outcome, COMMAND.lines(messages), exc_info=not is_ours)

    def _record_error(self, lineage: Lineage, error: str | None, cause: Exception | None = None) -> bool:
        """True if the lineage was given up."""
        with self._database.writing() as connection:
            self._lease.check(connection)
            if not (current := Lineage.read(connection, (lineages.c.id == lineage.id) & IS_LIVE)):
                return False
            change_lineage(connection, current, error=error)
            if not error or isinstance(cause, ServiceError):
                return False
            # Where either may be at fault, the operator's order goes first, since it is far quicker to repeat.
            order_failed = isinstance(cause, EngineError) and give_up_order(connection, current, error)
            return order_failed or give_up_tuning(connection, current, error)
