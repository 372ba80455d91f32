"""Carrying out one tuning, from wherever it was left: fine-tuning, embedding the cases, and the trial."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch
from sqlalchemy import Connection, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.lease import Duty, LeaseLost, check_holder
from app.database.tables import now, tuning_chunks, tunings
from app.errors import NotFound, Unavailable
from app.labels.rebuilds import newest_rebuild
from app.labels.revocation import TuningStatus, end_tunings
from app.training.failures import failure_messages
from app.tuning import cases
from app.tuning.requests import present_labels
from app.tuning.schemas import Figures
from app.versions.encoders import saved_state
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from app.versions.tunings import IS_UNDER_WAY, Tuning, UsableEncoders, change_tuning
from app.versions.vectors import vectors_for
from app.wording.message import Message
from app.wording.stored import to_text
from cl_engine import EngineError, Example, checkpoint
from cl_engine.assembly import published_encoder
from cl_engine.classifier import Classifier
from cl_engine.errors import CheckpointError
from cl_engine.tuning import trial
from cl_engine.tuning.fine_tuning import FineTuning

logger = logging.getLogger(__name__)

SAVE_FACTOR = 50  # It works this many times as long as saving took before it saves again,
SAVE_SECONDS = 1.0  # and at least so long.
REPORT_SECONDS = 2.0
EMBEDDED_AT_ONCE = 200

# Where each stage ends, as a share of a whole tuning on a CPU.
TRAINED, EMBEDDED, TRIED = 0.84, 0.96, 0.99


class Ended(Exception):
    """The tuning was revoked or cancelled meanwhile."""


class Tuner:
    def __init__(self, database: Database, loader: Loader, holder: str, tuning_id: int) -> None:
        """`holder` names the lease under which it may write."""
        self._database, self._loader, self._holder, self._id = database, loader, holder, tuning_id
        with database.reading() as connection:
            self._settings = loader.settings_for(active_lineage(connection))
        self._first_report: tuple[float, float] | None = None  # The time, and the progress then.
        self._reported_at = self._furthest = 0.0

    def run(self) -> None:
        """A failure ends the tuning. An interruption, or `Unavailable`, leaves it for the next process."""
        with suppress(Ended, LeaseLost, NotFound):
            try:
                self._check_files()
                if self._read().status == TuningStatus.REQUESTED:
                    self._begin()
                if self._read().embedding is None:
                    self._fine_tune()
                self._delete_chunks(but=self._read().saved_step)
                self._run_trial()
            except (Ended, LeaseLost, NotFound, Unavailable):
                raise
            except Exception as error:
                logger.error("Tuning %d failed. %s", self._id, error, exc_info=not isinstance(error, EngineError))
                reason = to_text(failure_messages(error, otherwise=_unexpected(error)))
                with self._writing() as connection:
                    end_tunings(connection, tunings.c.id == self._id, TuningStatus.FAILED, reason)

    def _check_files(self) -> None:
        """Loading the latest version fails if this machine has other files under the encoder's name."""
        with self._database.reading() as connection:
            head = active_lineage(connection).head_version
        if head:
            self._loader.load(head)

    def _begin(self) -> None:
        tuning = self._read()
        chosen = cases.choose(tuning, cases.buffered(self._database, self._loader, lasting=True))
        published = published_encoder(self._settings).version
        with self._writing() as connection:
            begun = {"cases": cases.record_seen(connection, tuning, chosen), **present_labels(connection)}
            change_tuning(
                connection, self._id, status=TuningStatus.RUNNING, started_at=now(), published=published, **begun
            )

    def _fine_tune(self) -> None:
        tuning, published = self._read(), published_encoder(self._settings)
        with self._database.reading() as connection:
            examples = cases.as_examples(connection, cases.seen(connection, tuning))
            if len(examples) != tuning.cases:
                raise Ended
            fine_tuning = FineTuning(self._settings, published, examples)
            with suppress(CheckpointError):  # There is none yet, or it is damaged.
                fine_tuning.resume(saved_state(connection, tuning))
        with self._writing() as connection:
            start = {"step": fine_tuning.done, "saved_step": fine_tuning.done, "steps": fine_tuning.steps}
            change_tuning(connection, self._id, device=self._settings.device, **start)
        self._delete_chunks(but=fine_tuning.done)
        logger.info("Tuning %d runs from step %d of %d.", self._id, fine_tuning.done, fine_tuning.steps)
        save_at = time.monotonic() + SAVE_SECONDS
        while fine_tuning.done < fine_tuning.steps:
            self._report(TRAINED * fine_tuning.done / fine_tuning.steps, step=fine_tuning.done)
            fine_tuning.step()
            if (started := time.monotonic()) > save_at and fine_tuning.done < fine_tuning.steps:
                self._save(fine_tuning.state(), fine_tuning.done)
                save_at = time.monotonic() + max(SAVE_SECONDS, SAVE_FACTOR * (time.monotonic() - started))
        encoder = fine_tuning.result()
        self._save(encoder.state(), fine_tuning.steps, published=published.version, embedding=encoder.version)

    def _save(self, state: checkpoint.State, step: int, **columns: object) -> None:
        """A transaction for each chunk, since labels wait for each. A final one points `saved_step` at the chunks."""
        for data in checkpoint.Series(state).chunks():
            with self._writing() as connection:
                connection.execute(tuning_chunks.insert().values(tuning_id=self._id, step=step, data=data))
        with self._writing() as connection:
            held = {"held_since": newest_rebuild(connection), "crashes": 0}
            change_tuning(connection, self._id, step=step, saved_step=step, **held, **columns)
        self._delete_chunks(but=step)
        self._database.trim()

    def _delete_chunks(self, *, but: int) -> None:
        others = select(tuning_chunks.c.id).where(tuning_chunks.c.tuning_id == self._id, tuning_chunks.c.step != but)
        with self._database.reading() as connection:
            ids = connection.scalars(others).all()
        for id in ids:
            with self._writing() as connection:
                connection.execute(tuning_chunks.delete().filter_by(id=id))

    def _run_trial(self) -> None:
        contender = Classifier(self._settings, self._loader.tuned_encoder(self._id, self._settings))
        found = cases.buffered(self._database, self._loader)
        trial.check_enough([case.text for case in found])
        with self._database.reading() as connection:
            examples = cases.as_examples(connection, found)
            rival_id = UsableEncoders(connection).for_settings(self._settings, active_lineage(connection).tuning_id)
        rival = Classifier(self._settings, self._loader.tuned_encoder(rival_id, self._settings))
        own = self._score(contender, self._embedded(contender, found, examples))
        theirs = self._score(rival, self._embedded(rival, found, examples))
        figures = Figures(kept_out=own.cases, error=own.error, f1=own.f1, rival_error=theirs.error, rival_f1=theirs.f1)
        if has_won := own.beats(theirs):
            self._embed_the_rest(contender)
        with self._writing() as connection:
            outcome = {"status": TuningStatus.WAITING if has_won else TuningStatus.LOST, "finished_at": now()}
            change_tuning(connection, self._id, rival_id=rival_id, figures=figures.model_dump(), progress=1, **outcome)
        logger.info("Tuning %d has %s its trial.", self._id, "won" if has_won else "lost")

    def _embedded(self, classifier: Classifier, found: list[cases.Case], examples: list[Example]) -> list[Example]:
        done: list[Example] = []
        for some in zip(batches(found, EMBEDDED_AT_ONCE), batches(examples, EMBEDDED_AT_ONCE), strict=True):
            self._report(TRAINED + (EMBEDDED - TRAINED) * len(done) / len(found))
            done += cases.with_vectors(self._database, classifier.featurizer, *some)
        return done

    def _score(self, classifier: Classifier, examples: list[Example]) -> trial.Score:
        return trial.score(classifier, examples, lambda _: self._report(EMBEDDED))

    def _embed_the_rest(self, classifier: Classifier) -> None:
        """Cache all cases' embeddings. The trainer would compute them at full priority, perhaps without a GPU."""
        after = 0
        while True:
            self._report(TRIED)
            with self._database.reading() as connection:
                if not (found := cases.labelled_after(connection, after, EMBEDDED_AT_ONCE)):
                    return
            vectors_for(self._database, classifier.featurizer, {case.text_id: case.text for case in found})
            after = found[-1].id

    def _report(self, progress: float, **columns: object) -> None:
        """The time that remains is reckoned from this process's own pace."""
        since, start = self._first_report = self._first_report or (time.monotonic(), progress)
        if time.monotonic() < self._reported_at + REPORT_SECONDS:
            return
        progress = self._furthest = max(progress, self._furthest)
        remaining = (time.monotonic() - since) * (1 - progress) / (progress - start) if progress > start else None
        with suppress(Unavailable), self._writing() as connection:
            change_tuning(connection, self._id, progress=progress, seconds_remaining=remaining, **columns)
        self._reported_at = time.monotonic()

    def _read(self) -> Tuning:
        with self._database.reading() as connection:
            return self._under_way(connection)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._database.writing() as connection:
            check_holder(connection, Duty.TUNER, self._holder)
            self._under_way(connection)
            yield connection

    def _under_way(self, connection: Connection) -> Tuning:
        if tuning := Tuning.read(connection, (tunings.c.id == self._id) & IS_UNDER_WAY):
            return tuning
        raise Ended


def _unexpected(error: Exception) -> Message:
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return Message("tuner_out_of_memory", "The tuner ran out of memory.")
    return Message("tuner_failed", "{kind}. The tuner's log has the details.", kind=type(error).__name__)
