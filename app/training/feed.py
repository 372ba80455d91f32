"""The log as the engine's entries. To the engine, a case's name and a class's name are their ids."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Row, select

from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import cases, events, texts
from app.labels.classes import Classes
from app.labels.rules import calendar_periods
from app.versions.vectors import vectors_for
from cl_engine import Example
from cl_engine.driver import Dated, Entry, Flush, HeldOut, Withdrawal
from cl_engine.features.base import Featurizer, Floats

PAGE = 100

_EVENTS = (
    select(*events.c["number", "kind", "case_id", "class_id", "created_at"])
    .add_columns(*cases.c["split", "period", "occurred_at", "text_id"], texts.c.text)
    .outerjoin_from(events, cases)
    .outerjoin(texts)
)


class Feed:
    """Reads events a page at a time, so that no transaction spans training, and remembers which it handed out."""

    def __init__(self, database: Database, featurizer: Featurizer, stopping: Callable[[], bool]) -> None:
        self._database, self._featurizer, self._stopping = database, featurizer, stopping
        self.unused: deque[int] = deque()

    def entries(self, numbers: Iterable[Sequence[int]]) -> Iterator[Entry]:
        """The events with these numbers, which come in pages. Those that were erased are passed over."""
        for page in numbers:
            if self._stopping():
                return
            with self._database.reading() as connection:
                rows = {row.number: row for row in connection.execute(_EVENTS.where(events.c.number.in_(page)))}
                current = Classes(connection).current
            labelled = {row.text_id: row.text for row in rows.values() if row.class_id}
            known = vectors_for(self._database, self._featurizer, labelled)  # Held-out ones too, for the evaluator.
            for number in page:
                if row := rows.get(number):
                    self.unused.append(number)
                    yield _entry(row, current, known)

    def use(self, count: int) -> list[int]:
        """The numbers of the next `count` entries handed out, which an update has used up."""
        return [self.unused.popleft() for _ in range(count)]


def pages(*runs: Sequence[int]) -> Iterator[Sequence[int]]:
    return (page for numbers in runs for page in batches(numbers, PAGE))


def _entry(row: "Row[*tuple[Any, ...]]", current: dict[int, int], known: dict[int, Floats]) -> Entry:
    if row.kind == "flush":
        return Flush()
    if row.kind == "withdrawal":
        return Withdrawal(str(row.case_id))
    if row.split == "test":
        return HeldOut()
    label, id, vector = str(current[row.class_id]), str(row.case_id), known.get(row.text_id)
    if row.period in calendar_periods(row.occurred_at).values():
        running = tuple(calendar_periods(row.created_at).values())
        return Dated(row.text, label, running, id=id, period=row.period, vector=vector)
    return Example(row.text, label, id=id, period=row.period, vector=vector)
