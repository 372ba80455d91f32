"""Deleting the many rows that an ended lineage or tuning leaves, a few at a time."""

from sqlalchemy import ColumnElement, Connection, Table, exists, select

from app.database.connection import Database
from app.database.lease import Duty, holder_is_alive
from app.database.tables import lineages, prequential, serving, tuning_cases, tuning_chunks, tunings, vectors, versions
from app.labels.revocation import TuningStatus
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.encoders import release_versions
from app.versions.lineages import ENDED, IS_LIVE
from app.versions.tunings import IS_HELD, IS_UNFINISHED, Tuning, change_tuning

SWEPT_AT_ONCE = 5000  # Rows. Labels wait meanwhile.

_live, _kept = lineages.alias(), tunings.alias()


def _is_needed(embedding: ColumnElement[str], *other_tunings: ColumnElement[bool]) -> ColumnElement[bool]:
    """A tuning needs its own vectors, and those of the published encoder to fall back on."""
    by_tuning = (_kept.c.embedding == embedding) | (_kept.c.published == embedding)
    by_lineage = exists().where(_live.c.embedding == embedding, _live.c.status.not_in(ENDED))
    return by_lineage | exists().where(by_tuning, ~_kept.c.is_cleared, *other_tunings)


_NEEDS_VECTORS = _is_needed(lineages.c.embedding)
_HAS_PREQUENTIAL = exists().where(prequential.c.lineage_id == lineages.c.id)
_HAS_VERSIONS = exists().where(versions.c.lineage_id == lineages.c.id)
_UNSWEPT = select(lineages.c.id, lineages.c.embedding, _NEEDS_VECTORS.label("shares_vectors")).where(
    ~IS_LIVE, _HAS_PREQUENTIAL | ~_HAS_VERSIONS | (lineages.c.embedding.is_not(None) & ~_NEEDS_VECTORS)
)

# A version keeps its encoder for a rollback, but a revoked one only for as long as the version is served.
_USES_TUNING = lineages.c.tuning_id == tunings.c.id
_KEEPS_TUNING = (tunings.c.status == TuningStatus.PROMOTED) | (versions.c.version == serving.c.pinned_version)
_IS_OVER = (
    ~tunings.c.is_cleared
    & ~IS_UNFINISHED
    & ~IS_HELD
    & ~exists().where(_USES_TUNING, IS_LIVE)
    & ~exists().where(_USES_TUNING, versions.c.lineage_id == lineages.c.id, HAS_WEIGHTS, _KEEPS_TUNING)
)


def sweep_lineages(database: Database) -> bool:
    """True if there may be more."""
    with database.reading() as connection:
        if not (ended := connection.execute(_UNSWEPT).first()):
            return False
    with database.writing() as connection:
        if _delete_some(connection, prequential, "case_id", prequential.c.lineage_id == ended.id):
            return True
        if not ended.shares_vectors and _delete_vectors(connection, ended.embedding):
            return True
        connection.execute(lineages.update().where(lineages.c.id == ended.id).values(embedding=None))
        connection.execute(lineages.delete().where(lineages.c.id == ended.id, ~_HAS_VERSIONS))
    return True


def sweep_tunings(database: Database) -> bool:
    """True if there may be more. The cases go last, since an erasure is pending while a tuning lists its case."""
    with database.reading() as connection:
        if not (Tuning.read(connection, _IS_OVER) or _tuner_has_gone(connection)):
            return False
    with database.writing() as connection:
        if _tuner_has_gone(connection):
            connection.execute(tunings.update().where(IS_HELD).values(held_since=None))
        if not (ended := Tuning.read(connection, _IS_OVER)):
            return False
        release_versions(connection, ended.id)
        unneeded = (
            connection.scalar(
                select(column).where(tunings.c.id == ended.id, ~_is_needed(column, _kept.c.id != ended.id))
            )
            for column in tunings.c["embedding", "published"]
        )
        if not (
            _delete_some(connection, tuning_chunks, "id", tuning_chunks.c.tuning_id == ended.id, most=4)
            or any(_delete_vectors(connection, embedding) for embedding in unneeded)
        ):
            connection.execute(tuning_cases.delete().filter_by(tuning_id=ended.id))
            change_tuning(connection, ended.id, is_cleared=True)
    return True


def _tuner_has_gone(connection: Connection) -> bool:
    """Whether a tuning is still marked as held by a dead tuner, as after a machine fails or a backup is restored."""
    return bool(Tuning.read(connection, IS_HELD)) and not holder_is_alive(connection, Duty.TUNER)


def _delete_vectors(connection: Connection, embedding: str | None) -> bool:
    return bool(embedding) and _delete_some(connection, vectors, "text_id", vectors.c.embedding == embedding)


def _delete_some(
    connection: Connection, table: Table, key: str, which: ColumnElement[bool], most: int | None = None
) -> bool:
    some = select(table.c[key]).where(which).limit(most or SWEPT_AT_ONCE).correlate(None)
    return connection.execute(table.delete().where(which, table.c[key].in_(some))).rowcount > 0
