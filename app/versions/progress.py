"""Where a version stands in the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, or_, select

from app.database.tables import events, versions
from app.labels.choices import IS_LABEL
from app.versions.lineages import FLUSH, Lineage, Status, active_lineage, lineage_of, live_lineages, read_plan

BACKLOG = 100


@dataclass(frozen=True)
class Progress:
    last_event: int = 0
    waiting: Sequence[int] = ()  # Events up to `last_event` that a rebuild left over. They come first, in this order.

    @classmethod
    def latest(cls, connection: Connection) -> Self:
        active = live_lineages(connection).get(Status.ACTIVE)
        return cls._at(connection, active, active.place) if active else cls()

    @classmethod
    def of(cls, connection: Connection, version: int) -> Self:
        place = connection.scalar(select(versions.c.place).where(versions.c.version == version)) or 0
        lineage = lineage_of(connection, version)
        return cls._at(connection, lineage, place) if lineage else cls()

    @classmethod
    def _at(cls, connection: Connection, lineage: Lineage, place: int) -> Self:
        rest = read_plan(connection, lineage, place)
        return cls(lineage.last_event_at(place), rest[rest != FLUSH].tolist())

    def is_waiting(self) -> ColumnElement[bool]:
        # Written into the statement, since a rebuild during a pause can leave more than SQLite takes as parameters.
        return events.c.number.in_(bindparam(None, self.waiting, expanding=True, literal_execute=True))

    def is_pending(self) -> ColumnElement[bool]:
        """Selects the events that have not taken effect."""
        later = events.c.number > self.last_event
        return or_(later, self.is_waiting()) if self.waiting else later

    def is_in_force(self) -> ColumnElement[bool]:
        """Selects each case's label as this version knows it."""
        return and_(in_force_at(self.last_event), ~self.is_waiting())


def in_force_at(event: int) -> ColumnElement[bool]:
    """Selects the label that each case had just after that event."""
    current = or_(events.c.replaced_by.is_(None), events.c.replaced_by > event)
    return and_(IS_LABEL, events.c.number <= event, current)


def pending_labels(connection: Connection) -> int:
    waiting = select(func.count()).where(IS_LABEL, Progress.latest(connection).is_pending())
    return connection.execute(waiting).scalar_one()


def has_backlog(connection: Connection) -> bool:
    """Whether so many labels wait that other background work should leave the trainer the time."""
    pending = pending_labels(connection)
    return pending > BACKLOG and pending >= active_lineage(connection).settings.update_every
