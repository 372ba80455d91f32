"""Which officer has which report.

Claims change only in writing transactions, which all replicas take one at a time, so no report goes to two seats.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import now, reports, texts
from app.desk.inbox import WAITING
from app.labels.reports import close_labelled_reports
from app.text import digest

Claimed = Row[Any]
"""A row of `reports`, with its text."""


@dataclass(frozen=True, slots=True)
class Seat:
    """One officer in one browser tab. The tab tells officers apart where they share a key, or have none."""

    caller: Caller
    tab: str
    claim_seconds: float

    @property
    def name(self) -> str:
        return digest(f"{self.tab} {self.caller.name}")

    def holds(self) -> ColumnElement[bool]:
        """Selects its report. A claim that has run out still counts, until another seat takes the report."""
        return WAITING & (reports.c.claimed_by == self.name)


def claim(connection: Connection, seat: Seat, preferred: Sequence[int], skipped: Collection[int]) -> Claimed | None:
    """Give up the seat's report and take a free one: the first of `preferred`, or else the oldest."""
    release(connection, seat)
    close_labelled_reports(connection)
    number = _first_free(connection, preferred, skipped)
    if number is None:
        return None
    extend(connection, seat, number)
    return held(connection, seat, number)


def held(connection: Connection, seat: Seat, number: int) -> Claimed | None:
    query = select(reports, texts.c.text).join_from(reports, texts).where(reports.c.id == number, seat.holds())
    return connection.execute(query).first()


def extend(connection: Connection, seat: Seat, number: int) -> None:
    """The caller has made sure, in this transaction, that the report is free or the seat's own."""
    until = now() + timedelta(seconds=seat.claim_seconds)
    connection.execute(reports.update().where(reports.c.id == number).values(claimed_by=seat.name, claimed_until=until))


def release(connection: Connection, seat: Seat) -> None:
    connection.execute(reports.update().where(seat.holds()).values(claimed_by=None, claimed_until=None))


def _first_free(connection: Connection, preferred: Sequence[int], skipped: Collection[int]) -> int | None:
    unclaimed = reports.c.claimed_by.is_(None) | (reports.c.claimed_until < now())
    free = select(reports.c.id).where(WAITING, unclaimed, reports.c.id.not_in(skipped))
    for batch in batches(preferred):
        if found := set(connection.scalars(free.where(reports.c.id.in_(batch)))):
            return next(number for number in batch if number in found)
    oldest: int | None = connection.scalar(free.order_by(reports.c.id).limit(1))
    return oldest
