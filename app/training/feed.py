"""A lineage's events as the engine's entries."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, select

from app.database.connection import Database
from app.database.tables import cases, events, texts
from app.labels import log
from app.labels.answering import same_answer
from app.labels.choices import IS_LABEL, Choice, Choices, read_choices
from app.labels.form import Form, Question
from app.labels.rebuilds import withdrawal_is_due
from app.labels.rules import calendar_periods
from app.labels.weights import WEIGHT
from app.versions.learning import read_learning
from app.versions.lineages import FLUSH, Lineage, Plan, Status
from app.versions.naming import head_for, name_for
from app.versions.vectors import vectors_for
from cl_engine import Example
from cl_engine.driver import Dated, Entry, Flush, HeldOut, Withdrawal
from cl_engine.examples import Given
from cl_engine.features.base import Featurizer, Floats

PAGE = 100

_EVENTS = (
    select(*events.c["number", "kind", "case_id", "created_at", "withdrawn"], IS_LABEL.label("is_label"))
    .add_columns(*cases.c["split", "period", "occurred_at", "text_id"], texts.c.text, WEIGHT)
    .outerjoin_from(events, cases)
    .outerjoin(texts)
)

_Event: TypeAlias = "Row[*tuple[Any, ...]]"
_Taught = dict[str, Given | None]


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
                rows = self._read(connection, place, numbers)
                answers = self._answers(connection, place, numbers, rows)
            labelled = {row.text_id: row.text for row in rows.values() if row.is_label}
            known = vectors_for(self._database, self._featurizer, labelled)  # Held-out ones too, for the evaluator.
            for number in numbers:
                if (row := rows.get(number)) or number == FLUSH:
                    self._unused.append(Fed(place, number, row.case_id if row else None))
                    yield _entry(row, answers.get(number, {}), known) if row else Flush()
                place += 1

    def use(self, count: int) -> list[Fed]:
        """The next `count` entries handed out, which an update has used up."""
        return [self._unused.popleft() for _ in range(count)]

    def _event_at(self, place: int) -> int:
        return int(self._plan[place]) if place < len(self._plan) else self._lineage.last_event_at(place + 1)

    def _read(self, connection: Connection, place: int, numbers: list[int]) -> dict[int, _Event]:
        rows = connection.execute(_EVENTS.where(events.c.number.in_(numbers))).all()
        # Until the rebuild for a withdrawal ends, the older lineages learn on, but not the labels that it took back.
        if self._lineage.status != Status.ROLLBACK and withdrawal_is_due(connection, after=self._lineage.rebuild):
            self.skips_from = place if self.skips_from is None else self.skips_from
            rows = [row for row in rows if not (row.is_label and row.withdrawn)]
        return {row.number: row for row in rows}

    def _answers(
        self, connection: Connection, place: int, numbers: list[int], rows: dict[int, _Event]
    ) -> dict[int, _Taught]:
        """What each event has to teach: all its case's answers if it is in the plan, or else those that it changed."""
        trained = {number: row for number, row in rows.items() if row.is_label and row.split != "test"}
        followed = set(numbers[max(0, len(self._plan) - place) :])
        corrections = {number: row.case_id for number, row in trained.items() if row.kind == "correction"}
        replaced = (
            select(events.c.replaced_by, events.c.number)
            .where(events.c.case_id.in_(corrections.values()), events.c.replaced_by.in_(followed & corrections.keys()))
            .where(events.c.copy_of.is_(None))
        )
        earlier: dict[int, int] = dict(connection.execute(replaced).all()) if corrections else {}
        form, stored = Form(connection), read_choices(connection, [*trained, *earlier.values()])
        return {
            number: _changes(form, stored[earlier[number]] if number in earlier else None, stored[number])
            for number in trained
        }


def _changes(form: Form, before: Choices | None, after: Choices) -> _Taught:
    """Without `before`, every question counts as changed."""
    return {
        head_for(id): _given_for(question, after[id]) if id in after else None
        for id, question in form.by_id.items()
        if before is None or not same_answer(before.get(id), after.get(id))
    }


def taught_by(form: Form, choices: Choices) -> dict[str, Given]:
    """A case's answers, by the engine's names."""
    return {head_for(id): _given_for(question, choices[id]) for id, question in form.by_id.items() if id in choices}


def _given_for(question: Question, choice: Choice) -> Given:
    """A `many` answer says no only to the classes that there were when it was given."""
    known = question.classes
    chosen = map(name_for, known.merged(choice.class_ids))
    if question.kind == "one":
        return next(chosen)
    offered = (name_for(current) for id, current in known.current.items() if id <= choice.newest_class)
    return dict.fromkeys(offered, False) | dict.fromkeys(chosen, True)


def _entry(row: _Event, answers: _Taught, known: dict[int, Floats]) -> Entry:
    if row.kind == "flush":
        return Flush()
    if not row.is_label:  # A withdrawal, or a copy, for which another case is learned.
        return Withdrawal(name_for(row.case_id))
    if row.split == "test":
        return HeldOut()
    fields = {"id": name_for(row.case_id), "period": row.period, "vector": known.get(row.text_id), "weight": row.weight}
    if row.period in calendar_periods(row.occurred_at).values():
        return Dated(row.text, answers=answers, running=tuple(calendar_periods(row.created_at).values()), **fields)
    return Example(row.text, answers=answers, **fields)
