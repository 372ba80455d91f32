"""Reading versions back into memory."""

import logging
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.tables import links, tunings, versions
from app.errors import NotFound
from app.labels.revocation import TuningStatus, end_tunings
from app.versions.checkpoints import Chain, DamagedChunk, Link, assemble, release_weights
from app.versions.encoders import release_versions, saved_state, seen_by
from app.versions.lineages import Lineage, active_lineage, lineage_of
from app.versions.published import unknown_version
from app.versions.settings import Local
from app.versions.tunings import Tuning
from app.wording.message import Message
from app.wording.stored import to_text
from cl_engine import Settings
from cl_engine.assembly import published_encoder
from cl_engine.checkpoint import State
from cl_engine.classifier import Classifier
from cl_engine.errors import CheckpointError

if TYPE_CHECKING:
    from cl_engine.features.encoder import Encoder

logger = logging.getLogger(__name__)


class Loaded:
    """A version in memory, for as long as somebody holds this object."""

    classifier: Classifier

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.state: State | None = None


class _Start(NamedTuple):
    links: int
    state: State | None


class Loader:
    """One for a process, so that serving and evaluation share a version, and the next one costs only its changes."""

    def __init__(self, database: Database, local: Local) -> None:
        self._database, self._local = database, local
        with database.reading() as connection:
            self._first = active_lineage(connection)
        self._lock = threading.Lock()
        self._loaded: WeakValueDictionary[int, Loaded] = WeakValueDictionary()
        self._encoder_lock = threading.Lock()
        self._encoders: WeakValueDictionary[int, Encoder] = WeakValueDictionary()  # By tuning.

    def local_for(self, lineage: Lineage) -> Local:
        """This process's own paths and device, but for those that a lineage begun after its start has changed."""
        own, first = lineage.stored_settings, self._first.stored_settings
        return {
            name: value
            for name, value in self._local.items()
            if lineage.id < self._first.id or own[name] == first[name]
        }

    def settings_for(self, lineage: Lineage) -> Settings:
        return lineage.settings.changed(self.local_for(lineage))

    def tuned_encoder(self, tuning_id: int | None, settings: Settings) -> "Encoder | None":
        """It stays in memory only while a model uses it. Raises NotFound if its weights are gone or damaged."""
        if tuning_id is None:
            return None
        from cl_engine.tuning.encoder import TunedEncoder

        with self._encoder_lock:
            if not (encoder := self._encoders.get(tuning_id)):
                try:
                    with self._database.reading() as connection:
                        [tuning] = Tuning.newest(connection, 1, tunings.c.id == tuning_id)
                        state, seen = saved_state(connection, tuning), seen_by(connection, tuning)
                except CheckpointError as damage:
                    raise self._discard_encoder(tuning_id) from damage
                encoder = self._encoders[tuning_id] = TunedEncoder.from_state(state, published_encoder(settings), seen)
        return encoder

    def load(self, version: int) -> Loaded:
        """A shared copy, to predict with. Raises NotFound if the version has no weights."""
        with self._lock:
            others = {number: each.state for number, each in self._loaded.items() if each.state}
            loaded = self._loaded.setdefault(version, Loaded())
        with loaded.lock:
            if loaded.state is None:
                state, lineage = self._read(version, others)
                encoder = self.tuned_encoder(lineage.tuning_id, self.settings_for(lineage))
                loaded.classifier, loaded.state = Classifier.from_state(state, self.local_for(lineage), encoder), state
        return loaded

    def read_state(self, version: int) -> State:
        """A copy of its own, to learn on. Raises NotFound if the version has no weights."""
        return self._read(version, {})[0]

    def _read(self, version: int, others: dict[int, State]) -> tuple[State, Lineage]:
        try:
            with self._database.reading() as connection:
                chain, lineage = Chain.of(connection, version).links, lineage_of(connection, version)
                if not (chain and lineage):
                    raise unknown_version(version)
                start = _nearest(connection, chain, others)
                return assemble(connection, chain[start.links :], start.state), lineage
        except DamagedChunk as damage:
            raise self._discard(version, damage) from damage

    def _discard(self, version: int, damage: DamagedChunk) -> NotFound:
        """Whoever finds damage takes it out, or the trainer would go on building versions that nobody can read."""
        logger.warning("Version %d is lost, with all that build on the same chunk. %s", version, damage)
        with self._database.writing() as connection:
            built_on_it = connection.scalars(select(links.c.version).where(links.c.chunk_id == damage.chunk_id)).all()
            if version in built_on_it:
                release_weights(connection, versions.c.version.in_(built_on_it))
        return unknown_version(version)

    def _discard_encoder(self, tuning_id: int) -> NotFound:
        """Revoke it and release the versions that need it, so that the trainer relearns with the published encoder."""
        message = Message("encoder_lost", "The weights of the tuned encoder are damaged or gone.")
        with self._database.writing() as connection:
            is_damaged = (tunings.c.id == tuning_id) & ~tunings.c.is_cleared
            if end_tunings(connection, is_damaged, TuningStatus.REVOKED, to_text([message])):
                logger.warning("The encoder of tuning %d is damaged, and lost with its versions.", tuning_id)
            release_versions(connection, tuning_id)
        return NotFound.of(message)


def _nearest(connection: Connection, chain: Sequence[Link], others: dict[int, State]) -> _Start:
    """Of the versions in memory, the one whose chain is the longest prefix of this one."""
    chains = ((Chain.of(connection, version).links, state) for version, state in others.items())
    starts = (_Start(len(own), state) for own, state in chains if own and own == chain[: len(own)])
    return max(starts, key=lambda start: start.links, default=_Start(0, None))
