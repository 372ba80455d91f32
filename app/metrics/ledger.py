"""What the evaluator knows of every case's answer to one question. It follows the log, reading only new events."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, Select, case, func, select

from app.database.tables import cases, events, prequential
from app.labels.choices import chosen_classes
from app.labels.form import Question
from app.labels.weights import WEIGHT
from app.metrics.codebooks import NO_ANSWER, Codebook
from app.versions.progress import Progress

_PAGE = 2000
_NOT_SUGGESTED = -1
# Audits are the easy cases and appeals the disputed ones, so neither tells how often officers agree with the model.
_IS_USUAL_DECISION = events.c.import_id.is_(None) & ~events.c.withdrawn & cases.c.weight.is_(None)

_LABEL = [
    ("id", np.int32),
    ("event", np.int32),  # The number of its latest event.
    ("truth", np.int32),  # The code of the answer in force, or NO_ANSWER.
    ("held_out", bool),
    ("weight", float),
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


class Ledger:
    """The cases that a lineage's version knows. It holds classes as they are after merges, and must not outlive one."""

    def __init__(self, lineage_id: int, codebook: Codebook) -> None:
        self._lineage_id, self._codebook = lineage_id, codebook
        self.progress = Progress()
        self._cases: Cases = np.zeros(0, CASE)  # By id, with gaps and room to grow.
        self._period_numbers: defaultdict[str | None, int] = defaultdict(count().__next__)
        self._members: dict[int, NDArray[np.int32]] = {}  # The ids of each period's cases.

    def follow(self, connection: Connection, progress: Progress, question: Question) -> Iterator[tuple[str, Cases]]:
        """Catch up with a later version. Yields each period that has changed, with its cases in their labels' order."""
        touched, changed = [np.zeros(0, np.int32)], set[int]()
        for page in connection.execute(
            self._events_until(progress, question).execution_options(yield_per=_PAGE)
        ).partitions():
            ids = np.array([event.id for event in page], np.int32)
            if ids.max() >= len(self._cases):
                self._cases = np.pad(self._cases, (0, ids.max() * 5 // 4 + 1 - len(self._cases)))
            changed.update(self._periods_of(ids))
            self._apply(page, question)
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

    def _events_until(self, progress: Progress, question: Question) -> "Select[*tuple[Any, ...]]":
        own_answer = (prequential.c.lineage_id == self._lineage_id) & (prequential.c.question_id == question.id)
        return (
            select(
                cases.c.id,
                events.c.number.label("event"),
                chosen_classes(question.id).label("chosen"),
                case((progress.is_in_force(), 1), else_=0).label("in_force"),
                case((cases.c.split == "test", 1), else_=0).label("held_out"),
                WEIGHT,
                prequential.c.class_ids.label("first_answer"),
                func.coalesce(prequential.c.place, 0).label("learned_at"),
                cases.c.period,
                _IS_USUAL_DECISION.label("is_usual_decision"),
                *events.c["kind", "suggested", "suggestions", "blind"],
            )
            .join_from(events, cases)
            .outerjoin(prequential, own_answer & (prequential.c.case_id == cases.c.id))
            .where(self.progress.is_pending(), ~progress.is_pending())
            .order_by(events.c.number)
        )

    def _apply(self, page: Sequence[Row[Any]], question: Question) -> None:
        """Of several events of one case, the last counts, as it does in NumPy's assignments."""
        column: dict[str, Any] = dict(zip(page[0]._fields, zip(*page, strict=True), strict=True))
        ids, chosen = np.array(column["id"]), self._codebook.codes(column["chosen"])
        column |= {"truth": chosen * column["in_force"], "first_answer": self._codebook.codes(column["first_answer"])}
        for field, _ in _LABEL:
            self._cases[field][ids] = column[field]
        self._cases["period"][ids] = [self._period_numbers[name] for name in column["period"]]

        suggested = self._suggested(page, question)
        advised = (
            (suggested != _NOT_SUGGESTED) & np.array(column["is_usual_decision"], np.bool_) & (chosen != NO_ANSWER)
        )
        decides = (np.array(column["kind"]) == "label") | advised
        agreed = self._codebook.are_right(chosen, np.where(advised, suggested, NO_ANSWER))
        first_decision = {"advised": advised, "blind": np.array(column["blind"]), "agreed": agreed}
        for field, values in first_decision.items():
            self._cases[field][ids[decides]] = values[decides]

    def _suggested(self, page: Sequence[Row[Any]], question: Question) -> NDArray[np.int64]:
        """The desk records what it suggested for each question. Other clients name one class of the first question."""
        names = {event.suggested for event in page if event.suggested and question.is_first}
        named = {
            name: self._codebook.code([found]) if (found := question.classes.find(name)) else NO_ANSWER
            for name in names
        }

        def code(event: Row[Any]) -> int:
            if event.suggestions and question.id in (recorded := dict(event.suggestions)):
                return self._codebook.code(recorded[question.id])
            return named.get(event.suggested, _NOT_SUGGESTED) if event.kind == "label" else _NOT_SUGGESTED

        return np.array(list(map(code, page)))

    def _periods_of(self, ids: NDArray[np.int32]) -> list[int]:
        labelled = ids[self._cases["truth"][ids] > 0]
        periods: list[int] = np.unique(self._cases["period"][labelled]).tolist()
        return periods
