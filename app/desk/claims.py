"""Which officer has which report.

Claims change only in writing transactions, which all replicas take one at a time, so no report goes to two seats.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, now, reports, texts
from app.desk.inbox import WAITING
from app.text import digest

Claimed = Row[Any]
"""A row of `reports`, with its text and the latest `event` of its case, or 0."""


@dataclass(frozen=True, slots=True)
class Seat:
    """One officer in one browser tab. The tab tells officers apart where they share a key, or have none."""

    caller: Caller
    tab: str
    claim_seconds: float

    @property
    def name(self) -> str:
        return digest(f"{self.tab} {self.caller.name}")


def claim(connection: Connection, seat: Seat, preferred: Sequence[int], skipped: Collection[int]) -> Claimed | None:
    """Give up the seat's report and take a free one: the first of `preferred`, or else the oldest."""
    release(connection, seat.name)
    number = _first_free(connection, preferred, skipped)
    return None if number is None else take(connection, seat, number)


def available(connection: Connection, seat: Seat, number: int) -> Claimed | None:
    """The report, if it waits and no other seat has it. A claim that has run out counts until another seat takes it.

    A request that arrives late can take a seat's claim from the report on its screen. It then gets that one back.
    """
    own_or_free = reports.c.claimed_by.is_(None) | (reports.c.claimed_by == seat.name)
    event = func.coalesce(cases.c.last_event, 0).label("event")
    query = (
        select(reports, texts.c.text, event).join_from(reports, texts).outerjoin(cases, cases.c.id == reports.c.case_id)
    )
    return connection.execute(query.where(reports.c.id == number, WAITING, own_or_free)).first()


def take(connection: Connection, seat: Seat, number: int) -> Claimed | None:
    """Make a report the seat's only one, from now on. The caller has made sure that it may have it."""
    release(connection, seat.name)
    until = now() + timedelta(seconds=seat.claim_seconds)
    connection.execute(reports.update().where(reports.c.id == number).values(claimed_by=seat.name, claimed_until=until))
    return available(connection, seat, number)


def is_due_for_renewal(seat: Seat, report: Claimed) -> bool:
    """Only once a tenth of its time has passed, so that most heartbeats write nothing."""
    return report.claimed_by is None or report.claimed_until < now() + timedelta(seconds=seat.claim_seconds * 0.9)


def has_claim(connection: Connection, seat_name: str) -> bool:
    return bool(connection.scalar(select(exists().where(WAITING, reports.c.claimed_by == seat_name))))


def release(connection: Connection, seat_name: str) -> None:
    held = reports.update().where(WAITING, reports.c.claimed_by == seat_name)
    connection.execute(held.values(claimed_by=None, claimed_until=None))


def _first_free(connection: Connection, preferred: Sequence[int], skipped: Collection[int]) -> int | None:
    unclaimed = reports.c.claimed_by.is_(None) | (reports.c.claimed_until < now())
    free = select(reports.c.id).where(WAITING, unclaimed, reports.c.id.not_in(skipped))
    for batch in batches(preferred):
        if found := set(connection.scalars(free.where(reports.c.id.in_(batch)))):
            return next(number for number in batch if number in found)
    oldest: int | None = connection.scalar(free.order_by(reports.c.id).limit(1))
    return oldest
