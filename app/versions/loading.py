"""Reading versions back into memory."""

import logging
import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import Connection, select

from app.database.connection import Database
from app.database.tables import links, versions
from app.errors import NotFound
from app.versions.checkpoints import Chain, DamagedChunk, Link, assemble, release_weights
from app.versions.lineages import Lineage, active_lineage, lineage_of
from app.versions.published import unknown_version
from app.versions.settings import Local
from cl_engine.checkpoint import State
from cl_engine.classifier import Classifier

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

    def local_for(self, lineage: Lineage) -> Local:
        """This process was told where the files of its first lineage lie. A later one may have been given others."""
        own, first = lineage.stored_settings, self._first.stored_settings
        return {
            name: value
            for name, value in self._local.items()
            if lineage.id < self._first.id or own[name] == first[name]
        }

    def load(self, version: int) -> Loaded:
        """To predict with. Raises NotFound if the version has no weights."""
        with self._lock:
            others = {number: each.state for number, each in self._loaded.items() if each.state}
            loaded = self._loaded.setdefault(version, Loaded())
        with loaded.lock:
            if loaded.state is None:
                state, lineage = self._read(version, others)
                loaded.classifier, loaded.state = Classifier.from_state(state, self.local_for(lineage)), state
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


def _nearest(connection: Connection, chain: Sequence[Link], others: dict[int, State]) -> _Start:
    """Of the versions in memory, the one that has most of the chain behind it."""
    chains = ((Chain.of(connection, version).links, state) for version, state in others.items())
    starts = (_Start(len(own), state) for own, state in chains if own and own == chain[: len(own)])
    return max(starts, key=lambda start: start.links, default=_Start(0, None))
