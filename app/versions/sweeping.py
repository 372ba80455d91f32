"""Deleting the many rows that an ended lineage leaves, a few at a time."""

from sqlalchemy import ColumnElement, Connection, Table, exists, select

from app.database.connection import Database
from app.database.tables import (
    lineages,
    prequential,
    vectors,
    versions,
)
from app.versions.lineages import ENDED, IS_LIVE

SWEPT_AT_ONCE = 5000  # Rows. Labels wait meanwhile.

_live = lineages.alias()
_NEEDS_VECTORS = exists().where(_live.c.embedding == lineages.c.embedding, _live.c.status.not_in(ENDED))
_HAS_PREQUENTIAL = exists().where(prequential.c.lineage_id == lineages.c.id)
_HAS_VERSIONS = exists().where(versions.c.lineage_id == lineages.c.id)
_UNSWEPT = select(lineages.c.id, lineages.c.embedding, _NEEDS_VECTORS.label("shares_vectors")).where(
    ~IS_LIVE, _HAS_PREQUENTIAL | ~_HAS_VERSIONS | (lineages.c.embedding.is_not(None) & ~_NEEDS_VECTORS)
)


def sweep(database: Database) -> bool:
    """True if there may be more."""
    with database.reading() as connection:
        if not (ended := connection.execute(_UNSWEPT).first()):
            return False
    with database.writing() as connection:
        if _delete_some(connection, prequential, "case_id", prequential.c.lineage_id == ended.id):
            return True
        if not ended.shares_vectors and _delete_some(
            connection, vectors, "text_id", vectors.c.embedding == ended.embedding
        ):
            return True
        connection.execute(lineages.update().where(lineages.c.id == ended.id).values(embedding=None))
        connection.execute(lineages.delete().where(lineages.c.id == ended.id, ~_HAS_VERSIONS))
    return True


def _delete_some(connection: Connection, table: Table, key: str, which: ColumnElement[bool]) -> bool:
    some = select(table.c[key]).where(which).limit(SWEPT_AT_ONCE).correlate(None)
    return connection.execute(table.delete().where(which, table.c[key].in_(some))).rowcount > 0
