"""A lineage in memory: the loop that advances it, and the saving of what it has learned."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, func, select

from app.database.batches import insert_new
from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import lineages, now, period_ends, prequential, versions
from app.labels import log
from app.labels.choices import ids_as_text
from app.settings import TrainerRules
from app.training.feed import Fed, Feed
from app.training.period_ends import release_old_ends
from app.training.sources import LatestVersion, watch_sources
from app.training.succession import finish_catching_up
from app.versions.answers import Answers
from app.versions.checkpoints import Chain
from app.versions.learning import read_learning
from app.versions.lineages import Lineage, Status, change_lineage, read_plan
from app.versions.loading import Loader
from app.versions.naming import id_of, question_of
from app.versions.pruning import prune
from app.versions.tunings import UsableEncoders
from app.versions.vectors import case_examples
from cl_engine import Example
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, Updated
from cl_engine.features.base import Featurizer
from cl_engine.training import Training

SAVE_SECONDS = 2.0  # Under a backlog, one version stands for all the updates of so long,
SAVE_FACTOR = 5  # or of so many times what saving took, which is long with many classes or a slow disk.
LONGEST_CHAIN = 200  # Chunks. Many small changes are slow to read back, even if they weigh little.


class Superseded(Exception):
    """The lineage was ended, paused or set back while it learned, so what it has in memory cannot be saved."""


class Run:
    def __init__(self, database: Database, lease: Lease, loader: Loader, rules: TrainerRules, lineage: Lineage) -> None:
        """Picks the lineage up at its head version. The run ends with the lease's present term."""
        self._database, self._lease, self._term, self._loader = database, lease, lease.term, loader
        self._rules, self._lineage_id = rules, lineage.id
        self._place, self._skips_from = lineage.place, lineage.skips_from
        with database.reading() as connection:
            head = connection.execute(select(versions).where(versions.c.version == lineage.head_version)).first()
            self._ended = connection.scalar(select(func.count()).where(period_ends.c.lineage_id == lineage.id)) or 0
            self._plan, self._chain = read_plan(connection, lineage), Chain.of(connection, lineage.head_version)
        self._training = self._load(lineage)
        self._driver = Driver(self._training, self._ended, head.periods if head else ())
        self._updates: int = head.updates if head else 0
        self._last_event: int = head.last_event if head else 0
        self._answers = Answers(database, loader)
        self._unsaved, self._base_ends_a_period = False, False
        self._predicted: list[dict[str, Any]] = []
        self._ends: list[dict[str, Any]] = []  # Periods that ended with the head version. The next one records them.
        self._save_after = SAVE_SECONDS
        self._started, self._entries = time.monotonic(), 0
        self.drained_at: int | None = None  # The lineage's end when too little for an update was left before it.
        self._release_old_ends()  # The last trainer may have been stopped before it had, or have kept more.

    def continues(self, lineage: Lineage) -> bool:
        return self._place == lineage.place

    def advance(self, lineage: Lineage, stopping: Callable[[], bool]) -> None:
        """Learn until too little is left, or for some seconds, and save the result as a version."""
        self._started, self._entries = time.monotonic(), 0
        feed = Feed(self._database, lineage, self._plan, self._training.classifier.featurizer)
        for step in self._driver.run(feed.entries(self._place, stopping)):
            if isinstance(step, Updated):
                self._record_update(step, feed.use(step.entries))
                self._skips_from = feed.skips_from if self._skips_from is None else self._skips_from
                if time.monotonic() > self._started + self._save_after:
                    break
            elif lineage.status != Status.ROLLBACK:
                self._end_period(step.period)
        self.drained_at = feed.reached
        catches_up = feed.reached is not None and not lineage.has_caught_up
        if self._unsaved or catches_up:
            self._save(catches_up=catches_up)
        if feed.reached is not None:
            self._answers = Answers(self._database, self._loader)  # Frees the features, which only a backlog needs.

    def _load(self, lineage: Lineage) -> Training:
        local, settings = self._loader.local_for(lineage), self._loader.settings_for(lineage)
        encoder = self._loader.tuned_encoder(lineage.tuning_id, settings)
        if not lineage.head_version:
            return Training(Classifier(settings, encoder))

        def lookup(featurizer: Featurizer, names: Sequence[str]) -> list[Example]:
            return case_examples(self._database, featurizer, [id_of(name) for name in names])

        return Training.from_state(self._loader.read_state(lineage.head_version), local, lookup, encoder)

    def _record_update(self, update: Updated, used: Sequence[Fed]) -> None:
        self._place, self._last_event = used[-1].place + 1, max(self._last_event, *(each.event for each in used))
        self._updates, self._entries, self._unsaved = self._updates + 1, self._entries + len(used), True
        places = {each.case_id: each.place for each in used}
        self._predicted += [
            {
                "lineage_id": self._lineage_id,
                "case_id": id_of(example.id),
                "question_id": question_of(head),
                "class_ids": ids_as_text(map(id_of, guess.labels)),
                "confidence": guess.confidence,
                "place": places[id_of(example.id)],
            }
            for example, guesses in update.predictions
            for head, guess in guesses.items()
        ]

    def _end_period(self, period: str) -> None:
        if self._unsaved:
            self._save()
        # A period's end is kept long, so it is stored anew as one base if that is much smaller than its chain.
        # That saves nothing while an earlier period's end keeps the chain's base anyway.
        if not self._base_ends_a_period and self._chain.changes_size > self._chain.base_size / 4:
            with self._saving(whole=True) as (connection, lineage):
                self._chain.attach(connection, lineage.head_version)
        self._base_ends_a_period = True
        self._ends.append({"lineage_id": self._lineage_id, "place": self._ended, "period": period})
        self._ended += 1

    def _save(self, *, catches_up: bool = False) -> None:
        started, chain = time.monotonic(), self._chain
        outweighed = chain.changes_size + self._training.changes_size() >= chain.base_size
        row = self._version_row()
        with self._saving(whole=outweighed or len(chain.links) >= LONGEST_CHAIN) as (connection, lineage):
            before = LatestVersion.read(connection)
            version = connection.execute(versions.insert().values(row).returning(versions.c.version)).scalar_one()
            self._chain.attach(connection, version)
            insert_new(connection, period_ends, [end | {"version": lineage.head_version} for end in self._ends])
            insert_new(connection, prequential, self._predicted)
            embedding = self._training.classifier.featurizer.embedding
            change_lineage(
                connection, lineage, head_version=version, embedding=embedding, skips_from=self._skips_from, error=None
            )
            if catches_up:
                may_use_encoder = lineage.tuning_id in UsableEncoders(connection)
                if not (may_use_encoder and lineage.plan_suits(read_learning(connection).paused)):
                    raise Superseded
                finish_catching_up(connection, lineage, version)
            watch_sources(connection, before, officers=self._rules.watch_officers)
            prune(connection, self._rules.keep_versions)
        self._unsaved, self._predicted, ended, self._ends = False, [], self._ends, []
        self._save_after = max(SAVE_SECONDS, SAVE_FACTOR * (time.monotonic() - started))
        if ended:
            self._release_old_ends()

    def _release_old_ends(self) -> None:
        release_old_ends(self._database, self._lease, self._answers, self._lineage_id, self._rules)

    @contextmanager
    def _saving(self, *, whole: bool) -> Iterator[tuple[Connection, Lineage]]:
        """Store the weights, in a transaction that commits only if the lease and the lineage are unchanged."""
        before = self._chain
        with self._database.writing(locked=False) as connection:
            # The large write comes before the lock, so that a trainer frozen halfway through it blocks nobody.
            if whole:
                self._chain, self._base_ends_a_period = Chain().extended(connection, self._training.whole()), False
            else:
                self._chain = before.extended(connection, self._training.changes())
            self._lease.check(connection)
            if self._lease.term != self._term:
                raise LeaseLost  # It was lost and won back, and another trainer may have saved versions in between.
            lineage = Lineage.read(connection, lineages.c.id == self._lineage_id)
            if not (
                lineage
                and lineage.is_live
                and Chain.of(connection, lineage.head_version) == before
                and (
                    not self._unsaved
                    or self._place <= lineage.end(log.head(connection), read_learning(connection).paused)
                )
            ):
                raise Superseded
            yield connection, lineage
        self._database.trim()

    def _version_row(self) -> dict[str, Any]:
        return {
            "lineage_id": self._lineage_id,
            "created_at": now(),
            "place": self._place,
            "last_event": self._last_event,
            "updates": self._updates,
            "labels_per_second": self._entries / max(time.monotonic() - self._started, 1e-3),
            "periods": list(self._driver.periods),
            "buffer": [(id_of(label), period, count) for label, period, count in self._training.buffer_counts()],
            "buffer_sizes": [
                (question_of(key), len(head.strategy.items)) for key, head in self._training.heads.items()
            ],
        }
