"""Tunings as the database holds them, and which of their encoders a lineage may use."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self

from sqlalchemy import ColumnElement, Connection, Select, select

from app.database.tables import tunings
from app.labels.revocation import STANDING, UNDER_WAY, UNFINISHED, TuningStatus
from app.versions.learning import read_learning
from app.versions.lineages import Status, live_lineages
from app.versions.published import read_pointer
from cl_engine import Settings
from cl_engine.settings import INT8_FEATURES

Obstacle = Literal["candidate", "pause", "rollback"]

IS_UNDER_WAY = tunings.c.status.in_(UNDER_WAY)
IS_UNFINISHED = tunings.c.status.in_(UNFINISHED)  # At most one is.
IS_HELD = tunings.c.held_since.is_not(None)  # By a tuner's process.
IS_STANDING = tunings.c.status.in_(STANDING) & ~tunings.c.is_cleared


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """A row of `tunings`, where the columns are explained."""

    id: int
    status: TuningStatus
    reason: str | None
    requested_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    promoted_at: datetime | None
    encoder: str
    labels: int
    last_event: int
    share: float
    rival_id: int | None
    cases: int | None
    device: str | None
    step: int
    steps: int | None
    saved_step: int
    progress: float
    seconds_remaining: float | None
    crashes: int
    held_since: int | None
    published: str | None
    embedding: str | None
    figures: dict[str, Any] | None
    is_cleared: bool

    @classmethod
    def newest(cls, connection: Connection, count: int | None, *which: ColumnElement[bool]) -> list[Self]:
        rows = connection.execute(_newest(count, *which))
        return [cls(**row._mapping) for row in rows]

    @classmethod
    def read(cls, connection: Connection, *which: ColumnElement[bool]) -> Self | None:
        """The newest tuning that meets the conditions."""
        return next(iter(cls.newest(connection, 1, *which)), None)

    def suits(self, settings: Settings) -> bool:
        has_other_bits = self.published and self.published.startswith(INT8_FEATURES) != settings.int8
        return settings.tuning.enabled and settings.encoder == self.encoder and not has_other_bits


@lru_cache
def _newest(count: int | None, *which: ColumnElement[bool]) -> Select[Any]:
    """Built only once for conditions that are constants."""
    return select(tunings).where(*which).order_by(tunings.c.id.desc()).limit(count)


def change_tuning(connection: Connection, tuning_id: int, **columns: object) -> None:
    connection.execute(tunings.update().where(tunings.c.id == tuning_id).values(**columns))


def obstacle_to_promotion(connection: Connection) -> Obstacle | None:
    """While an operator compares models or holds them still, the service does not swap them."""
    if Status.CANDIDATE in live_lineages(connection):
        return "candidate"
    if read_learning(connection).paused:
        return "pause"
    return "rollback" if read_pointer(connection).pinned_version else None


class UsableEncoders:
    """The tunings that were promoted and not revoked, and the one that is `arriving` if nothing is in its way."""

    def __init__(self, connection: Connection) -> None:
        standing = Tuning.newest(connection, None, IS_STANDING)
        self.unfinished = next((each for each in standing if each.status in UNFINISHED), None)
        has_won = self.unfinished and self.unfinished.status == TuningStatus.WAITING
        self.arriving = self.unfinished if has_won and not obstacle_to_promotion(connection) else None
        self._by_id = {each.id: each for each in standing if each.status not in UNFINISHED or each is self.arriving}

    def __contains__(self, tuning_id: int | None) -> bool:
        """None stands for the published encoder."""
        return tuning_id is None or tuning_id in self._by_id

    def for_settings(self, settings: Settings, *preferred: int | None) -> int | None:
        """The first of the preferred tunings that a lineage with these settings can use."""
        return next((id for id in preferred if id and id in self and self._by_id[id].suits(settings)), None)
