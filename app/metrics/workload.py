"""The document of GET /workload: how many reports come and go, and how long they wait."""

import statistics
from datetime import UTC, date, datetime, time, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from app.database.tables import automatic_decisions, now, reports
from app.labels.reports import WAITING
from app.labels.weights import APPEAL

MOST_DAYS = 366
MOST_TIMED = 20_000  # Decisions, the newest.


def _on_the_day(moment: ColumnElement[datetime]) -> ColumnElement[bool]:
    """A range of its index, which is quicker than grouping by a function of the time, and alike in both databases."""
    return (moment >= bindparam("start")) & (moment < bindparam("end"))


_ARRIVED = select(func.count()).where(_on_the_day(reports.c.arrived_at))
_DECIDED = select(func.count(), func.count(reports.c.case_id)).where(_on_the_day(reports.c.decided_at))

# An automatic report reaches the inbox only with its appeal.
_WAITS = select(func.coalesce(automatic_decisions.c.appealed_at, reports.c.arrived_at).label("since")).outerjoin_from(
    reports, automatic_decisions
)


class Day(BaseModel):
    day: date = Field(description="In UTC.")
    arrived: int
    decided_by_person: int
    decided_automatically: int


class Workload(BaseModel):
    days: list[Day] = Field(description="The oldest first. The last is today.")
    backlog: int = Field(description="The reports that wait now.")
    urgent: int = Field(description="Of those.")
    oldest_seconds: float | None = Field(description="How long the oldest of them has waited.")
    median_seconds: float | None = Field(description="From arrival to a person's decision, within these days.")
    median_of: int = Field(description=f"The number of decisions in that median: the newest, up to {MOST_TIMED:,}.")


def read_workload(connection: Connection, days: int) -> Workload:
    moment = now()
    starts = [datetime.combine(moment.date(), time(), UTC) - timedelta(days=back) for back in reversed(range(days))]
    oldest, waits = _waiting_since(connection), _waits(connection, starts[0])
    return Workload(
        days=[_day(connection, start) for start in starts],
        backlog=connection.execute(select(func.count()).where(WAITING)).scalar_one(),
        urgent=connection.execute(select(func.count()).where(WAITING, reports.c.urgent)).scalar_one(),
        oldest_seconds=_seconds(oldest, moment) if oldest else None,
        median_seconds=statistics.median(waits) if waits else None,
        median_of=len(waits),
    )


def _day(connection: Connection, start: datetime) -> Day:
    span = {"start": start, "end": start + timedelta(days=1)}
    arrived = connection.execute(_ARRIVED, span).scalar_one()
    decided, by_person = connection.execute(_DECIDED, span).one()
    return Day(
        day=start.date(), arrived=arrived, decided_by_person=by_person, decided_automatically=decided - by_person
    )


def _waiting_since(connection: Connection) -> datetime | None:
    """Reports are numbered as they arrive, so of all but the appeals, the first has waited longest."""
    first = _WAITS.where(WAITING, automatic_decisions.c.appealed_at.is_(None)).order_by(reports.c.id)
    appeal = _WAITS.where(~reports.c.decided, reports.c.weight == APPEAL).order_by("since")
    return min(filter(None, (connection.scalar(each.limit(1)) for each in (first, appeal))), default=None)


def _waits(connection: Connection, start: datetime) -> list[float]:
    by_person = _WAITS.add_columns(reports.c.decided_at).where(
        reports.c.decided_at >= start, reports.c.case_id.is_not(None)
    )
    rows = connection.execute(by_person.order_by(reports.c.decided_at.desc()).limit(MOST_TIMED))
    return [_seconds(since, decided_at) for since, decided_at in rows]


def _seconds(start: datetime, end: datetime) -> float:
    return max(0.0, (end - start).total_seconds())  # The clocks of two servers may differ.
