"""Where a version stands in the log."""

from typing import Self

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, or_, select

from app.database.tables import events, serving, versions

BACKLOG = 100


class Progress(BaseModel):
    """Stored with each version, so that going back to a version goes back to all of this at once."""

    last_event: int = 0
    waiting: list[int] = []  # Events up to `last_event` that a rebuild left over. They come first, in this order.
    updates: int = 0
    periods: list[str] = []  # In the order in which they end.
    period_ends: list[int] = []  # The version that ended each of the first periods.
    buffer: list[tuple[int, str, int]] = []  # How many examples of each class id and period it holds.
    preset: str | None = None
    labels_per_second: float | None = None

    @classmethod
    def latest(cls, connection: Connection) -> Self:
        query = select(versions.c.progress).join(serving, serving.c.latest_version == versions.c.version)
        return cls.model_validate(connection.scalar(query) or {})

    def is_waiting(self) -> ColumnElement[bool]:
        # Written into the statement, since a rebuild during a pause can leave more than SQLite takes as parameters.
        return events.c.number.in_(bindparam(None, self.waiting, expanding=True, literal_execute=True))

    def is_pending(self) -> ColumnElement[bool]:
        """Selects the events that have not taken effect."""
        return (
            or_(events.c.number > self.last_event, self.is_waiting())
            if self.waiting
            else events.c.number > self.last_event
        )

    def is_in_force(self) -> ColumnElement[bool]:
        """Selects each case's label as this version knows it."""
        current = or_(events.c.replaced_by.is_(None), events.c.replaced_by > self.last_event)
        return and_(events.c.class_id.is_not(None), ~self.is_pending(), current)


def pending_labels(connection: Connection) -> int:
    waiting = select(func.count(events.c.class_id)).where(Progress.latest(connection).is_pending())
    return connection.execute(waiting).scalar_one()


def has_backlog(connection: Connection) -> bool:
    """Whether so many labels wait that other background work should leave the trainer the time."""
    return pending_labels(connection) > BACKLOG
