"""A version's weights, as a chain of chunks: a base, then what changed with each version since.

Versions share their chunks, and a chunk goes with the last version that needs it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from app.database.batches import read_blob
from app.database.tables import chunks, links, versions
from cl_engine import checkpoint
from cl_engine.errors import CheckpointError

HAS_WEIGHTS = exists().where(links.c.version == versions.c.version)
_DELETE_UNLINKED = chunks.delete().where(~exists().where(links.c.chunk_id == chunks.c.id))
_CHAIN = (
    select(links.c.chunk_id, links.c.is_base, func.length(chunks.c.data))
    .join_from(links, chunks)
    .where(links.c.version == bindparam("version"))
    .order_by(links.c.place)
)


class DamagedChunk(Exception):
    def __init__(self, chunk_id: int, cause: CheckpointError) -> None:
        super().__init__(str(cause))
        self.chunk_id = chunk_id


@dataclass(frozen=True, slots=True)
class Link:
    chunk_id: int
    is_base: bool
    size: int  # In bytes.


@dataclass(frozen=True)
class Chain:
    links: tuple[Link, ...] = ()

    @classmethod
    def of(cls, connection: Connection, version: int) -> Self:
        """Empty if the version has no weights."""
        return cls(tuple(Link(*row) for row in connection.execute(_CHAIN, {"version": version})))

    @property
    def base_size(self) -> int:
        return sum(link.size for link in self.links if link.is_base)

    @property
    def changes_size(self) -> int:
        return sum(link.size for link in self.links if not link.is_base)

    def extended(self, connection: Connection, new: Iterable[bytes]) -> Self:
        """Store more chunks. The first that a chain gets are its base."""
        insert = chunks.insert().returning(chunks.c.id)
        added = (
            Link(connection.execute(insert, {"data": data}).scalar_one(), not self.links, len(data)) for data in new
        )
        return type(self)((*self.links, *added))

    def attach(self, connection: Connection, version: int) -> None:
        """Make this the version's chain, instead of any that it has."""
        replaced = connection.execute(links.delete().where(links.c.version == version)).rowcount
        connection.execute(
            links.insert(),
            [
                {"version": version, "place": place, "chunk_id": link.chunk_id, "is_base": link.is_base}
                for place, link in enumerate(self.links)
            ],
        )
        if replaced:
            connection.execute(_DELETE_UNLINKED)


def assemble(connection: Connection, chain: Sequence[Link], start: checkpoint.State | None = None) -> checkpoint.State:
    """The state that these chunks make, from nothing or from the state that those before them made."""
    reached = 0

    def read() -> Iterator[bytes]:
        nonlocal reached
        for link in chain:
            reached = link.chunk_id
            yield read_blob(connection, chunks.c.data, chunks.c.id == link.chunk_id, link.size)

    try:
        return checkpoint.assemble(read(), start)
    except CheckpointError as error:
        raise DamagedChunk(reached, error) from error


def release_weights(connection: Connection, which: ColumnElement[bool]) -> None:
    """Delete the weights of these versions. Their rows and their answers stay."""
    connection.execute(links.delete().where(links.c.version.in_(select(versions.c.version).where(which))))
    connection.execute(_DELETE_UNLINKED)
