"""A lineage is one model's life: its settings, the events that it learns, and the versions that it has saved.

It first relearns the events of its plan, in the plan's order, and then follows the log from its horizon on. A *place*
counts along that sequence, so one number says what a version has learned.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, LargeBinary, bindparam, func, select

from app.database.tables import lineages, plans, versions
from app.errors import NotFound
from app.labels.rebuilds import newest_rebuild
from app.versions.checkpoints import Chain
from app.versions.learning import read_learning
from app.wording.message import Option
from cl_engine import Settings

FLUSH = 0  # In a plan, instead of an event's number: the labels before it make an update, however few.

Plan = NDArray[np.int32]


class Status(StrEnum):
    ACTIVE = "active"  # The one whose latest version is served. There is always exactly one.
    BUILDING = "building"  # Replaces the active one once it has caught up.
    CANDIDATE = "candidate"  # Follows the log without being served, until it is promoted or dropped.
    ROLLBACK = "rollback"  # Relearns the rolled-back version, which was damaged or knows an erased case.
    RETIRED = "retired"  # Learns no more. Its versions can be served for as long as they are kept.
    DROPPED = "dropped"  # Was never served, and has no versions left.


ENDED = Status.RETIRED, Status.DROPPED
IS_LIVE = lineages.c.status.not_in(ENDED)
IS_ACTIVE = lineages.c.status == Status.ACTIVE

_LINEAGES = select(lineages, func.coalesce(versions.c.place, 0).label("place")).outerjoin_from(
    lineages, versions, versions.c.version == lineages.c.head_version
)
_LIVE = _LINEAGES.where(IS_LIVE).order_by(lineages.c.id)
_own = versions.alias()
_OF_VERSION = _LINEAGES.join(_own, _own.c.lineage_id == lineages.c.id).where(_own.c.version == bindparam("version"))


@dataclass(frozen=True, kw_only=True)
class Lineage:
    """A row of `lineages`, where the columns are explained, with the `place` of its head version."""

    id: int
    status: Status
    stored_settings: dict[str, object]
    embedding: str | None
    rebuild: int
    dated_through: int
    replaces_version: int | None
    horizon: int
    plan_length: int | None
    held_from: int | None
    skips_from: int | None
    head_version: int
    caught_up_version: int | None
    error: str | None
    tuning_id: int | None
    place: int

    @classmethod
    def read(cls, connection: Connection, which: ColumnElement[bool]) -> Self | None:
        row = connection.execute(_LINEAGES.where(which)).first()
        return cls(**row._mapping) if row else None

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.stored_settings)

    @property
    def is_live(self) -> bool:
        return self.status not in ENDED

    @property
    def has_caught_up(self) -> bool:
        return self.caught_up_version is not None

    @property
    def planned_in_pause(self) -> bool:
        return self.held_from is not None

    def end(self, log_head: int, paused: bool) -> int:
        """The place up to which it may learn now."""
        if self.status == Status.ROLLBACK:
            return self.plan_length or 0
        return (self.held_from or 0) if paused else (self.plan_length or 0) + log_head - self.horizon

    def last_event_at(self, place: int) -> int:
        """The newest event that it has reached at that place. The rest of its plan may hold older ones."""
        return self.horizon + max(0, place - (self.plan_length or 0))

    def share_done(self, log_head: int, paused: bool) -> float:
        """How far it has come in catching up, from 0 to 1."""
        if self.has_caught_up or self.plan_length is None:
            return float(self.has_caught_up)
        return min(1.0, self.place / max(1, self.end(log_head, paused)))

    def must_start_over(self, newest_rebuild: int, paused: bool) -> bool:
        """Whether a lineage that is not served has been outdated by a later request, or by a pause or its end.

        A rebuild without an error ignores later requests, or a steady trickle of erasures would let none finish.
        """
        gives_way = self.status == Status.CANDIDATE or self.error is not None
        return (gives_way and self.rebuild < newest_rebuild) or not self.plan_suits(paused)

    def plan_suits(self, paused: bool) -> bool:
        """A plan made during a pause is good for that pause only, and any other cannot be finished during one."""
        if self.status == Status.ROLLBACK or self.plan_length is None:
            return True
        return paused if self.planned_in_pause else not paused or self.has_caught_up


def live_lineages(connection: Connection) -> dict[Status, Lineage]:
    """The oldest first. No two have the same status."""
    return {Status(row.status): Lineage(**row._mapping) for row in connection.execute(_LIVE)}


def active_lineage(connection: Connection) -> Lineage:
    return live_lineages(connection)[Status.ACTIVE]


def the_candidate(connection: Connection) -> Lineage:
    if candidate := live_lineages(connection).get(Status.CANDIDATE):
        return candidate
    raise NotFound(
        "no_candidate",
        "There is no candidate.",
        hint="A rebuild with {option} starts one.",
        option=Option("candidate", True),
    )


def is_ready(connection: Connection, candidate: Lineage) -> bool:
    """Whether it has caught up, and nothing has happened since that makes it start over."""
    outdated = candidate.must_start_over(newest_rebuild(connection), read_learning(connection).paused)
    return candidate.has_caught_up and not outdated and bool(Chain.of(connection, candidate.head_version).links)


def lineage_of(connection: Connection, version: int) -> Lineage | None:
    row = connection.execute(_OF_VERSION, {"version": version}).first()
    return Lineage(**row._mapping) if row else None


def begin_lineage(connection: Connection, status: Status, settings: Settings, **columns: object) -> None:
    stored = portable(settings).model_dump()
    connection.execute(lineages.insert().values(status=status, stored_settings=stored, **columns))


def portable(settings: Settings) -> Settings:
    """Without the device, which each process chooses for itself."""
    return settings.changed({"device": "cpu"})


def change_lineage(connection: Connection, lineage: Lineage, **columns: object) -> None:
    connection.execute(lineages.update().where(lineages.c.id == lineage.id).values(**columns))


def write_plan(connection: Connection, lineage: Lineage, plan: Plan, horizon: int, held_from: int | None) -> None:
    connection.execute(plans.insert().values(lineage_id=lineage.id, events=plan.astype("<i4").tobytes()))
    change_lineage(connection, lineage, plan_length=len(plan), horizon=horizon, held_from=held_from)


def read_plan(connection: Connection, lineage: Lineage, start: int = 0) -> Plan:
    """Its events from that place on."""
    if start >= (lineage.plan_length or 0):
        return np.empty(0, np.int32)
    rest = select(func.substr(plans.c.events, 4 * start + 1, type_=LargeBinary)).where(plans.c.lineage_id == lineage.id)
    return np.frombuffer(connection.scalar(rest) or b"", "<i4")
