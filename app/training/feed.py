"""A lineage's events as the engine's entries."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from app.database.connection import Database
from app.database.tables import cases, events, texts
from app.labels import log
from app.labels.classes import Classes
from app.labels.rebuilds import withdrawal_is_due
from app.labels.rules import calendar_periods
from app.versions.learning import read_learning
from app.versions.lineages import FLUSH, Lineage, Plan, Status
from app.versions.naming import name_for
from app.versions.vectors import vectors_for
from cl_engine import Example
from cl_engine.driver import Dated, Entry, Flush, HeldOut, Withdrawal
from cl_engine.features.base import Featurizer, Floats

PAGE = 100

_EVENTS = (
    select(*events.c["number", "kind", "case_id", "class_id", "created_at", "withdrawn"])
    .add_columns(*cases.c["split", "period", "occurred_at", "text_id"], texts.c.text)
    .outerjoin_from(events, cases)
    .outerjoin(texts)
)


class Fed(NamedTuple):
    place: int
    event: int
    case_id: int | None


class Feed:
    """Reads events a page at a time, so that no transaction spans training, and remembers which it handed out."""

    def __init__(self, database: Database, lineage: Lineage, plan: Plan, featurizer: Featurizer) -> None:
        self._database, self._lineage, self._plan, self._featurizer = database, lineage, plan, featurizer
        self._unused: deque[Fed] = deque()
        self.skips_from: int | None = None  # The place from which it has passed over withdrawn labels.
        self.reached: int | None = None  # The lineage's end, once it has handed out all before that.

    def entries(self, place: int, stopping: Callable[[], bool]) -> Iterator[Entry]:
        """From that place on, for as long as there are any. Events that were erased are passed over."""
        while not stopping():
            with self._database.reading() as connection:
                end = self._lineage.end(log.head(connection), read_learning(connection).paused)
                if place >= end:
                    self.reached = end
                    return
                numbers = [self._event_at(each) for each in range(place, min(end, place + PAGE))]
                rows, current = self._read(connection, place, numbers), Classes(connection).current
            labelled = {row.text_id: row.text for row in rows.values() if row.class_id}
            known = vectors_for(self._database, self._featurizer, labelled)  # Held-out ones too, for the evaluator.
            for number in numbers:
                if (row := rows.get(number)) or number == FLUSH:
                    self._unused.append(Fed(place, number, row.case_id if row else None))
                    yield _entry(row, current, known) if row else Flush()
                place += 1

    def use(self, count: int) -> list[Fed]:
        """The next `count` entries handed out, which an update has used up."""
        return [self._unused.popleft() for _ in range(count)]

    def _event_at(self, place: int) -> int:
        return int(self._plan[place]) if place < len(self._plan) else self._lineage.last_event_at(place + 1)

    def _read(self, connection: Connection, place: int, numbers: list[int]) -> "dict[int, Row[*tuple[Any, ...]]]":
        rows = connection.execute(_EVENTS.where(events.c.number.in_(numbers))).all()
        # Until the rebuild for a withdrawal ends, the older lineages learn on, but not the labels that it took back.
        if self._lineage.status != Status.ROLLBACK and withdrawal_is_due(connection, after=self._lineage.rebuild):
            self.skips_from = place if self.skips_from is None else self.skips_from
            rows = [row for row in rows if not (row.class_id and row.withdrawn)]
        return {row.number: row for row in rows}


def _entry(row: "Row[*tuple[Any, ...]]", current: dict[int, int], known: dict[int, Floats]) -> Entry:
    if row.kind == "flush":
        return Flush()
    if row.kind == "withdrawal":
        return Withdrawal(name_for(row.case_id))
    if row.split == "test":
        return HeldOut()
    label, id, vector = name_for(current[row.class_id]), name_for(row.case_id), known.get(row.text_id)
    if row.period in calendar_periods(row.occurred_at).values():
        running = tuple(calendar_periods(row.created_at).values())
        return Dated(row.text, label, running, id=id, period=row.period, vector=vector)
    return Example(row.text, label, id=id, period=row.period, vector=vector)
