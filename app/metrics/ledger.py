"""What the evaluator knows of every case. It follows the log, so an evaluation reads only the events that are new."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select

from app.database.tables import cases, events, prequential, texts
from app.labels.classes import Classes
from app.versions.answers import NO_ANSWER
from app.versions.progress import Progress
from cl_engine.evaluation.vocabulary import Vocabulary
from cl_engine.features.base import Ints

CHARACTERS_PER_PERIOD = 100_000  # Of text whose words are counted. It bounds the vocabulary's memory.
_PAGE = 500

_CASE = np.dtype(
    [
        ("label", np.int32),  # The class in force, or 0.
        ("period", np.int32),
        ("held_out", bool),
        ("first_answer", np.int32),  # What the model said just before it learned the case.
        ("advised", bool),  # Its first decision had a suggestion, shown or not.
        ("blind", bool),
        ("agreed", bool),
        ("worded", bool),  # The vocabulary has had its turn with the text.
    ]
)


@dataclass(frozen=True)
class Cases:
    """The cases that a version knows, as columns of equal length in the order of their ids."""

    ids: Ints
    truth: Ints
    period_of: Ints  # Places in `periods`.
    first_answer: Ints
    flags: np.ndarray  # held_out, advised, blind and agreed, by name.
    periods: Sequence[str]  # Those that were trained on, in order, then those that only have held-out cases.

    def where(self, chosen: np.ndarray) -> "Cases":
        columns = self.ids, self.truth, self.period_of, self.first_answer, self.flags
        ids, truth, period_of, first_answer, flags = (column[chosen] for column in columns)
        return Cases(ids, truth, period_of, first_answer, flags, self.periods)


def after_merges(classes: Classes) -> Ints:
    """For each class id, the class that it now belongs to."""
    return np.array([classes.current.get(id, NO_ANSWER) for id in range(max(classes.current, default=0) + 1)])


class Ledger:
    """For one lineage."""

    def __init__(self, lineage_id: int) -> None:
        self.lineage_id = lineage_id
        self.progress = Progress()
        self.vocabulary = Vocabulary()
        self._cases = np.zeros(0, _CASE)  # By case id.
        self._periods: dict[str, int] = {}
        self._characters: Counter[str] = Counter()

    def follow(self, connection: Connection, progress: Progress, classes: Classes) -> None:
        """Catch up with a later version. After a failure it can be called again: an event may be applied twice."""
        self._cases = np.pad(self._cases, (0, progress.last_event + 1 - len(self._cases)))
        rows = (
            select(events, cases.c.period, cases.c.split, prequential.c.class_id.label("first_answer"))
            .add_columns(progress.is_in_force().label("in_force"))
            .join_from(events, cases)
            .outerjoin(
                prequential, (prequential.c.lineage_id == self.lineage_id) & (prequential.c.case_id == cases.c.id)
            )
            .where(self.progress.is_pending(), ~progress.is_pending())
        )
        for page in connection.execute(rows.order_by(events.c.number).execution_options(yield_per=_PAGE)).partitions():
            for event in page:
                self._apply(event, classes)
            self._count_words(connection, page)
        self.progress = progress

    def cases(self, merged: Ints, trained: Sequence[str]) -> Cases:
        """`merged` gives for each class id the class that it now belongs to."""
        ids = np.flatnonzero(self._cases["label"])
        known, names = self._cases[ids], list(self._periods)
        held_out_in = (names[number] for number in dict.fromkeys(known["period"][known["held_out"]].tolist()))
        places = {name: place for place, name in enumerate(dict.fromkeys([*trained, *held_out_in]))}
        period_of = np.array([places.get(name, -1) for name in names], np.int64)[known["period"]]
        everything = Cases(ids, merged[known["label"]], period_of, merged[known["first_answer"]], known, list(places))
        return everything.where(period_of >= 0)  # A case that was withdrawn within its update opens no period.

    def _apply(self, event: Row[Any], classes: Classes) -> None:
        *_, advised, blind, agreed, worded = self._cases[event.case_id].item()
        if event.kind == "label":
            advised, blind = bool(event.suggested) and not (event.import_id or event.withdrawn), event.blind
            agreed = advised and classes.find(event.suggested) == classes.current[event.class_id]
        self._cases[event.case_id] = (
            event.class_id if event.in_force else 0,
            self._periods.setdefault(event.period, len(self._periods)),
            event.split == "test",
            event.first_answer or NO_ANSWER,
            advised,
            blind,
            agreed,
            worded,
        )

    def _count_words(self, connection: Connection, page: Sequence[Row[Any]]) -> None:
        worded = self._cases["worded"]
        wanted = [row.case_id for row in page if row.in_force and self._has_room(row.period)]
        query = select(cases.c.id, cases.c.period, texts.c.text).join(texts).where(cases.c.id.in_(wanted))
        for case_id, period, text in connection.execute(query.order_by(cases.c.id)) if wanted else ():
            if self._has_room(period) and not worded[case_id]:
                self.vocabulary.add(period, text)
                self._characters[period] += len(text)
                worded[case_id] = True

    def _has_room(self, period: str) -> bool:
        return self._characters[period] < CHARACTERS_PER_PERIOD
