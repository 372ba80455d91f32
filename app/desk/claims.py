"""Which officer has which report.

Claims need no lock on the log. Each change is one statement that locks the report and checks that it is still free, so
no report goes to two seats. It passes over a report that another transaction has locked, and tries again later if it
must have that one. So it never waits while it holds a lock, and cannot deadlock with a decision or an erasure.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, now, reports, texts
from app.database.waiting import tries
from app.desk.inbox import WAITING
from app.text import digest

CANDIDATES = 50  # Free reports that are tried in one round, since other seats may be taking the first ones.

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
    for _ in tries():
        free = reports.c.claimed_by.is_(None) | (reports.c.claimed_until < now())
        number = None
        for number in islice(_in_order(connection, free & reports.c.id.not_in(skipped), preferred), CANDIDATES):
            if _try_to_change(connection, free & (reports.c.id == number), _claim_of(seat)):
                release(connection, seat.name, but=number)  # Another request of the seat may have taken one meanwhile.
                if report := available(connection, seat, number):
                    return report
        if number is None:
            break
    return None


def available(connection: Connection, seat: Seat, number: int, *, lock: bool = False) -> Claimed | None:
    """The report, if it waits and no other seat has it. With `lock`, none can take it until the transaction ends."""
    event = func.coalesce(cases.c.last_event, 0).label("event")
    query = select(reports, texts.c.text, event).join_from(reports, texts).where(WAITING, _own_or_free(seat, number))
    query = query.outerjoin(cases, cases.c.id == reports.c.case_id)
    return connection.execute(query.with_for_update(of=reports) if lock else query).first()


def keep(connection: Connection, seat: Seat, number: int) -> None:
    """Make the report the seat's only one for a further `claim_seconds`, if it is available."""
    if _change(connection, _own_or_free(seat, number), _claim_of(seat)):
        release(connection, seat.name, but=number)


def is_due_for_renewal(seat: Seat, report: Claimed) -> bool:
    """Only once a tenth of its time has passed, so that most heartbeats write nothing."""
    return report.claimed_by is None or report.claimed_until < now() + timedelta(seconds=seat.claim_seconds * 0.9)


def record_shown(connection: Connection, seat: Seat, number: int, suggested: str | None, blind: bool | None) -> bool:
    """False if the report is no longer available."""
    return _change(connection, _own_or_free(seat, number), {"suggested": suggested, "blind": blind})


def has_claim(connection: Connection, seat_name: str) -> bool:
    return _any_waits(connection, reports.c.claimed_by == seat_name)


def release(connection: Connection, seat_name: str, *, but: int = 0) -> None:
    held = (reports.c.claimed_by == seat_name) & (reports.c.id != but)
    _change(connection, held, {"claimed_by": None, "claimed_until": None})


def _own_or_free(seat: Seat, number: int) -> ColumnElement[bool]:
    """A claim that has run out counts until another seat takes it.

    An unclaimed report counts too, since a delayed request of the seat may have released the one on its screen.
    """
    return (reports.c.id == number) & (reports.c.claimed_by.is_(None) | (reports.c.claimed_by == seat.name))


def _claim_of(seat: Seat) -> dict[str, object]:
    return {"claimed_by": seat.name, "claimed_until": now() + timedelta(seconds=seat.claim_seconds)}


def _in_order(connection: Connection, which: ColumnElement[bool], preferred: Sequence[int]) -> Iterator[int]:
    query = select(reports.c.id).where(WAITING, which)
    for batch in batches(preferred):
        found = set(connection.scalars(query.where(reports.c.id.in_(batch))))
        yield from (number for number in batch if number in found)
    yield from connection.scalars(query.order_by(reports.c.id).limit(CANDIDATES)).all()


def _change(connection: Connection, which: ColumnElement[bool], values: dict[str, object]) -> bool:
    """Change a waiting report as soon as no other transaction has it locked. False if there is no such report."""
    for _ in tries():
        if _try_to_change(connection, which, values):
            return True
        if not _any_waits(connection, which):
            break
    return False


def _try_to_change(connection: Connection, which: ColumnElement[bool], values: dict[str, object]) -> bool:
    unlocked = select(reports.c.id).where(WAITING, which).with_for_update(skip_locked=True).correlate(None)
    return bool(connection.execute(reports.update().where(reports.c.id.in_(unlocked)).values(values)).rowcount)


def _any_waits(connection: Connection, which: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(WAITING, which))))
