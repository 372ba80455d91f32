"""Which officer has which report, or which earlier case.

Claims need no lock on the log. Each change is one statement that locks the row and checks that it is still free, so
none goes to two seats. It passes over a row that another transaction has locked, and tries again later if it must have
that one. So it never waits while it holds a lock, and cannot deadlock with a decision or an erasure.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, exists, select

from app.access.roles import Caller
from app.database.batches import batches, rows_in
from app.database.tables import cases, now, reports
from app.database.waiting import tries
from app.desk.piles import INBOX, Pile
from app.labels.reports import WAITING
from app.text import digest

CANDIDATES = 50  # Free rows that are tried in one round, since other seats may be taking the first ones.

Claimed = Row[Any]
"""One of a pile's `rows`. For a report that has no case yet, `event` is 0."""


@dataclass(frozen=True, slots=True)
class Seat:
    """One officer in one browser tab. The tab tells officers apart where they share a key, or have none."""

    caller: Caller
    tab: str
    claim_seconds: float
    pile: Pile = INBOX

    @property
    def name(self) -> str:
        return digest(f"{self.tab} {self.caller.name}")


def claim(connection: Connection, seat: Seat, preferred: Sequence[int], skipped: Collection[int]) -> Claimed | None:
    """Give up what the seat has, and take the first free one of `preferred`, or else the inbox's oldest."""
    release(connection, seat.name)
    pile, row = seat.pile, seat.pile.table.c
    for _ in tries():
        free = pile.waiting & is_free(pile.table)
        number = None
        for number in islice(_in_order(connection, pile, free & row.id.not_in(skipped), preferred), CANDIDATES):
            if _try_to_change(connection, pile.table, free & (row.id == number), _claim_of(seat)):
                _release_others(connection, seat, number)  # Another request of the seat may have taken one meanwhile.
                if claimed := available(connection, seat, number):
                    return claimed
        if number is None:
            break
    return None


def available(connection: Connection, seat: Seat, number: int, *, lock: bool = False) -> Claimed | None:
    """The row, if it waits and no other seat has it. With `lock`, none can take it until the transaction ends."""
    query = seat.pile.rows.where(_own_or_free(seat, number))
    return connection.execute(query.with_for_update(of=seat.pile.table) if lock else query).first()


def lock_free_reports(connection: Connection, which: ColumnElement[bool], numbers: Collection[int]) -> list[Claimed]:
    """Those of them that no seat has, the oldest first. None can take them until the transaction ends."""
    free = INBOX.rows.where(which, is_free(reports)).order_by(reports.c.id).with_for_update(of=reports)
    return list(rows_in(connection, free, reports.c.id, sorted(set(numbers))))


def is_free(table: Table) -> ColumnElement[bool]:
    return table.c.claimed_by.is_(None) | (table.c.claimed_until < now())


def keep(connection: Connection, seat: Seat, number: int) -> None:
    """Make the row the seat's only one for a further `claim_seconds`, if it is available."""
    if _change(connection, seat.pile.table, _own_or_free(seat, number), _claim_of(seat)):
        _release_others(connection, seat, number)


def is_due_for_renewal(seat: Seat, claimed: Claimed) -> bool:
    """Only once a tenth of its time has passed, so that most heartbeats write nothing."""
    return claimed.claimed_by is None or claimed.claimed_until < now() + timedelta(seconds=seat.claim_seconds * 0.9)


def record_shown(connection: Connection, seat: Seat, number: int, record: dict[str, object]) -> bool:
    """False if the row is no longer available."""
    return _change(connection, seat.pile.table, _own_or_free(seat, number), record)


def has_claim(connection: Connection, seat_name: str) -> bool:
    return any(_exists(connection, held) for held in _held_by(seat_name).values())


def release(connection: Connection, seat_name: str) -> None:
    _release(connection, _held_by(seat_name))


def _release_others(connection: Connection, seat: Seat, number: int) -> None:
    held = _held_by(seat.name)
    held[seat.pile.table] &= seat.pile.table.c.id != number
    _release(connection, held)


def _release(connection: Connection, held: Mapping[Table, ColumnElement[bool]]) -> None:
    for table, which in held.items():
        if _exists(connection, which):
            _change(connection, table, which, {"claimed_by": None, "claimed_until": None})


def _held_by(seat_name: str) -> dict[Table, ColumnElement[bool]]:
    """A decided report keeps its seat's name, which only says who may undo the decision."""
    return {reports: WAITING & (reports.c.claimed_by == seat_name), cases: cases.c.claimed_by == seat_name}


def _own_or_free(seat: Seat, number: int) -> ColumnElement[bool]:
    """A claim that has run out counts until another seat takes it.

    An unclaimed row counts too, since a delayed request of the seat may have released the one on its screen.
    """
    row = seat.pile.table.c
    return seat.pile.waiting & (row.id == number) & (row.claimed_by.is_(None) | (row.claimed_by == seat.name))


def _claim_of(seat: Seat) -> dict[str, object]:
    return {"claimed_by": seat.name, "claimed_until": now() + timedelta(seconds=seat.claim_seconds)}


def _in_order(
    connection: Connection, pile: Pile, which: ColumnElement[bool], preferred: Sequence[int]
) -> Iterator[int]:
    id = pile.table.c.id
    query = select(id).where(which)
    for batch in batches(preferred):
        found = set(connection.scalars(query.where(id.in_(batch))))
        yield from (number for number in batch if number in found)
    if pile is INBOX:  # No index holds the other piles, so this would search all cases.
        yield from connection.scalars(query.order_by(id).limit(CANDIDATES)).all()


def _change(connection: Connection, table: Table, which: ColumnElement[bool], values: dict[str, object]) -> bool:
    """Change a row as soon as no other transaction has it locked. False if there is no such row."""
    for _ in tries():
        if _try_to_change(connection, table, which, values):
            return True
        if not _exists(connection, which):
            break
    return False


def _try_to_change(connection: Connection, table: Table, which: ColumnElement[bool], values: dict[str, object]) -> bool:
    unlocked = select(table.c.id).where(which).with_for_update(skip_locked=True).correlate(None)
    return bool(connection.execute(table.update().where(table.c.id.in_(unlocked)).values(values)).rowcount)


def _exists(connection: Connection, which: ColumnElement[bool]) -> bool:
    return bool(connection.scalar(select(exists().where(which))))
