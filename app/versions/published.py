"""The versions that can be served, and the choice among them."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import lineages, period_ends, rebuilds, serving, versions
from app.errors import NotFound
from app.labels.rebuilds import Reason, withdrawal_is_due
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.lineages import IS_ACTIVE, Status, lineage_of
from app.wording.message import translatable

PUBLISHED = (
    select(versions.c.version)
    .join_from(versions, lineages)
    .where(lineages.c.status.in_([Status.ACTIVE, Status.RETIRED]), HAS_WEIGHTS)
    .order_by(versions.c.version.desc())
)
_LATEST = select(lineages.c.head_version).where(IS_ACTIVE).scalar_subquery()
_POINTER = select(func.coalesce(_LATEST, 0), serving.c.pinned_version, serving.c.resuming)


class Pointer(NamedTuple):
    latest_version: int
    pinned_version: int | None
    resuming: bool

    @property
    def served(self) -> int:
        return self.pinned_version or self.latest_version


class Version(BaseModel):
    version: int
    created_at: datetime
    preset: str | None
    updates: int
    last_event: int
    ends_periods: list[str] = Field(description="The periods at whose end it stands.")
    serving: bool
    latest: bool = Field(description="Served unless a rollback stands. A relearned rollback has a higher number.")


def read_pointer(connection: Connection) -> Pointer:
    return Pointer(*connection.execute(_POINTER).one())


def list_versions(connection: Connection) -> list[Version]:
    """Newest first."""
    pointer, ends = read_pointer(connection), defaultdict(list)
    for end in connection.execute(select(period_ends).order_by(period_ends.c.place)):
        ends[end.version].append(end.period)
    preset = lineages.c.stored_settings["preset"].as_string().label("preset")
    rows = connection.execute(PUBLISHED.add_columns(*versions.c["created_at", "updates", "last_event"], preset))
    return [
        Version(
            **row._mapping,
            ends_periods=ends[row.version],
            serving=row.version == pointer.served,
            latest=row.version == pointer.latest_version,
        )
        for row in rows
    ]


def servable(connection: Connection, wanted: int) -> list[int]:
    """That version if it is kept, then those to serve should it be damaged. They know no label that it does not."""
    own, lineage = versions.alias(), lineage_of(connection, wanted)
    if lineage is None:
        return []
    last_event = select(own.c.last_event).where(own.c.version == wanted).scalar_subquery()
    withdrawn_since = exists().where(rebuilds.c.id > lineages.c.rebuild, rebuilds.c.reason == Reason.WITHDRAWAL)
    earlier = PUBLISHED.where(versions.c.version <= wanted, versions.c.last_event <= last_event)
    return list(connection.scalars(earlier.where((lineages.c.id == lineage.id) | ~withdrawn_since)))


def roll_back(connection: Connection, caller: Caller, version: int) -> None:
    if connection.scalar(PUBLISHED.where(versions.c.version == version)) is None:
        raise unknown_version(version)
    pointer = read_pointer(connection)
    if pointer.pinned_version != version or pointer.resuming:
        connection.execute(serving.update().values(pinned_version=version, resuming=False))
        audit.record(connection, caller.name, translatable("rolled back"), version)


def resume_serving(connection: Connection, caller: Caller) -> None:
    """While the latest version still knows labels that were withdrawn, the rollback lasts until their rebuild ends."""
    pointer = read_pointer(connection)
    if pointer.pinned_version and not pointer.resuming:
        connection.execute(serving.update().values(resuming=True))
        audit.record(connection, caller.name, translatable("ended the rollback"))
        resume_if_clean(connection)


def resume_if_clean(connection: Connection) -> None:
    if not withdrawal_is_due(connection):
        connection.execute(serving.update().where(serving.c.resuming).values(pinned_version=None, resuming=False))


def move_pin(connection: Connection, version: int) -> None:
    connection.execute(serving.update().values(pinned_version=version))


def unknown_version(version: int) -> NotFound:
    return NotFound(
        "unknown_version",
        "Version {version} is not among those that are kept.",
        hint="GET /models lists them.",
        version=str(version),
    )
