"""What the evaluator knows of every case. It follows the log, so an evaluation reads only the events that are new."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, Select, case, func, select

from app.database.tables import cases, events, prequential
from app.labels.classes import Classes
from app.versions.answers import NO_ANSWER
from app.versions.progress import Progress
from cl_engine.features.base import Ints

_PAGE = 2000

_LABEL = [
    ("id", np.int32),
    ("event", np.int32),  # The number of its latest event.
    ("truth", np.int32),  # The class in force, or 0.
    ("held_out", bool),
    ("first_answer", np.int32),  # What the model said just before it learned the case.
    ("learned_at", np.int32),  # The lineage's place when it did.
]
_FIRST_DECISION = [
    ("advised", bool),  # It had a suggestion, shown or not.
    ("blind", bool),
    ("agreed", bool),
]
CASE = np.dtype([*_LABEL, *_FIRST_DECISION, ("period", np.int32)])

Cases = NDArray[np.void]
"""An array of `CASE`."""


def after_merges(classes: Classes) -> Ints:
    """For each class id, the class that it now belongs to."""
    return np.array([classes.current.get(id, NO_ANSWER) for id in range(max(classes.current, default=0) + 1)])


class Ledger:
    """The cases that a lineage's version knows. It holds classes as they are after merges, and must not outlive one."""

    def __init__(self, lineage_id: int) -> None:
        self._lineage_id = lineage_id
        self.progress = Progress()
        self._cases: Cases = np.zeros(0, CASE)  # By id, with gaps and room to grow.
        self._period_numbers: defaultdict[str | None, int] = defaultdict(count().__next__)
        self._members: dict[int, NDArray[np.int32]] = {}  # The ids of each period's cases.

    def follow(self, connection: Connection, progress: Progress, classes: Classes) -> Iterator[tuple[str, Cases]]:
        """Catch up with a later version. Yields each period that has changed, with its cases in their labels' order."""
        touched, changed = [np.zeros(0, np.int32)], set[int]()
        for page in connection.execute(self._events_until(progress).execution_options(yield_per=_PAGE)).partitions():
            ids = np.array([event.id for event in page], np.int32)
            if ids.max() >= len(self._cases):
                self._cases = np.pad(self._cases, (0, ids.max() * 5 // 4 + 1 - len(self._cases)))
            changed.update(self._periods_of(ids))
            self._apply(page, classes)
            changed.update(self._periods_of(ids))
            touched.append(ids)
        self.progress = progress

        ids = np.unique(np.concatenate([*touched, *(self._members.get(period, touched[0]) for period in changed)]))
        ids = ids[self._cases["truth"][ids] > 0]
        ids = ids[np.lexsort([self._cases["event"][ids], self._cases["period"][ids]])]
        periods = self._cases["period"][ids]
        for name, period in self._period_numbers.items():
            if name is not None and period in changed:
                start, end = periods.searchsorted(np.array([period, period + 1], periods.dtype))
                self._members[period] = ids[start:end].copy()
                yield name, self._cases[self._members[period]]

    def _events_until(self, progress: Progress) -> Select[Any]:
        advised = (events.c.suggested != "") & events.c.import_id.is_(None) & ~events.c.withdrawn
        own_answer = (prequential.c.lineage_id == self._lineage_id) & (prequential.c.case_id == cases.c.id)
        return (
            select(
                cases.c.id,
                events.c.number.label("event"),
                case((progress.is_in_force(), events.c.class_id), else_=0).label("truth"),
                case((cases.c.split == "test", 1), else_=0).label("held_out"),
                func.coalesce(prequential.c.class_id, NO_ANSWER).label("first_answer"),
                func.coalesce(prequential.c.place, 0).label("learned_at"),
                cases.c.period,
                case((events.c.kind == "label", events.c.class_id), else_=0).label("decided"),
                case((advised, events.c.suggested)).label("suggested"),
                events.c.blind,
            )
            .join_from(events, cases)
            .outerjoin(prequential, own_answer)
            .where(self.progress.is_pending(), ~progress.is_pending())
            .order_by(events.c.number)
        )

    def _apply(self, page: Sequence[Row[Any]], classes: Classes) -> None:
        """Of several events of one case, the last counts, as it does in NumPy's assignments."""
        column, merged = dict(zip(page[0]._fields, zip(*page, strict=True), strict=True)), after_merges(classes)
        ids = np.array(column["id"])
        for field, _ in _LABEL:
            self._cases[field][ids] = column[field]
        for field in "truth", "first_answer":
            self._cases[field][ids] = merged[self._cases[field][ids]]
        self._cases["period"][ids] = [self._period_numbers[name] for name in column["period"]]

        class_of = {name: classes.find(name) or NO_ANSWER for name in set(column["suggested"]) if name}
        suggested, decided = (
            np.array([class_of.get(name, -1) for name in column["suggested"]]),
            merged[[*column["decided"]]],
        )
        first_decision = {"advised": suggested >= 0, "blind": np.array(column["blind"]), "agreed": suggested == decided}
        for field, values in first_decision.items():
            self._cases[field][ids[decided > 0]] = values[decided > 0]

    def _periods_of(self, ids: NDArray[np.int32]) -> list[int]:
        labelled = ids[self._cases["truth"][ids] > 0]
        periods: list[int] = np.unique(self._cases["period"][labelled]).tolist()
        return periods
