"""Deleting the versions that are no longer needed, after a new one or at the end of their lineage."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, bindparam, select, union_all

from app.database.tables import (
    answers,
    comparisons,
    evaluations,
    lineages,
    period_ends,
    serving,
    sources,
    versions,
)
from app.versions.checkpoints import HAS_WEIGHTS, release_weights
from app.versions.lineages import IS_LIVE, Lineage, Status, change_lineage
from app.versions.published import PUBLISHED

_HEADS = select(lineages.c.head_version).where(IS_LIVE)
_IN_USE = union_all(
    _HEADS,
    select(serving.c.pinned_version),
    select(evaluations.c.baseline_version),
    select(sources.c.baseline_version),
    select(sources.c.next_baseline_version),
    select(period_ends.c.version).where(period_ends.c.keeps_weights),
)
_COMPARED = union_all(
    select(evaluations.c.version), select(comparisons.c.version), select(comparisons.c.active_version)
)
_NO_END = versions.c.version.not_in(select(period_ends.c.version))
_RECENT = PUBLISHED.where(_NO_END).limit(bindparam("recent"))
_WITH_WEIGHTS = select(versions.c.version).where(HAS_WEIGHTS)


def prune(connection: Connection, recent: int) -> None:
    """Keep the weights of the versions in use and of so many recent ones, and the rows whose answers are still read."""
    kept = {*connection.scalars(_RECENT, {"recent": recent}), *connection.scalars(_IN_USE)}
    if released := set(connection.scalars(_WITH_WEIGHTS)) - kept:
        release_weights(connection, versions.c.version.in_(released))
    kept.update(connection.scalars(_COMPARED))
    connection.execute(versions.delete().where(_other_than(kept), _NO_END))


def retire(connection: Connection, lineage: Lineage) -> None:
    """Its versions stay for rollbacks. Of its figures, the last evaluation stays until there is a newer one."""
    change_lineage(connection, lineage, status=Status.RETIRED, error=None)
    connection.execute(period_ends.delete().where(period_ends.c.lineage_id == lineage.id))
    evaluated = [
        each for row in connection.execute(select(*evaluations.c["version", "baseline_version"])) for each in row
    ]
    unread = select(versions.c.version).where(versions.c.lineage_id == lineage.id, _other_than(evaluated))
    connection.execute(answers.delete().where(answers.c.version.in_(unread)))


def drop(connection: Connection, lineage: Lineage) -> None:
    """End a lineage that was never served."""
    change_lineage(connection, lineage, status=Status.DROPPED, head_version=0)
    connection.execute(comparisons.delete().where(comparisons.c.lineage_id == lineage.id))
    delete_versions(connection, versions.c.lineage_id == lineage.id)


def delete_versions(connection: Connection, which: ColumnElement[bool]) -> None:
    """With their weights, answers and period ends."""
    release_weights(connection, which)
    connection.execute(versions.delete().where(which))


def _other_than(numbers: Iterable[int | None]) -> ColumnElement[bool]:
    return versions.c.version.not_in([number for number in numbers if number])
