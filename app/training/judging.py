"""One search for doubtful labels: it finds the answers that have no row in `doubts`, and judges them in passes.

It is a generator of short steps, so it can stand aside after any of them, and dropping it frees all that it holds.
"""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from app.database.batches import batches, insert_new
from app.database.connection import Database
from app.database.lease import Lease
from app.database.tables import cases, choices, doubts, events, texts
from app.labels import log
from app.labels.choices import IS_LABEL, ids_as_text, read_choices
from app.labels.form import Form
from app.labels.rebuilds import newest_rebuild
from app.labels.tallies import count_labelled
from app.training.feed import taught_by
from app.versions.lineages import active_lineage
from app.versions.loading import Loader
from app.versions.naming import id_of, name_for, question_of
from app.versions.vectors import vectors_for
from cl_engine import Example
from cl_engine.evaluation.folds import Folds, Judgement

LEAST_CASES = 100
MOST_CASES = 10_000  # In one pass.
ENOUGH_UNJUDGED = 7_000  # For a pass. They may all be held out, so it needs room for cases to learn from.
SCANNED_AT_ONCE = 1_000  # Events.
READ_AT_ONCE = 100

# Not NOT EXISTS, for which PostgreSQL may read all the doubts in every step.
_DOUBT = select(doubts.c.case_id).filter_by(case_id=events.c.case_id, question_id=choices.c.question_id)
_UNJUDGED = (
    select(choices.c.event)
    .distinct()
    .join_from(choices, events)
    .where(IS_LABEL, events.c.replaced_by.is_(None), _DOUBT.scalar_subquery().is_(None))
    .order_by(choices.c.event.desc())
)
_NEWEST = (
    select(cases.c.last_event)
    .join(events, events.c.number == cases.c.last_event)
    .where(cases.c.status == "labelled", IS_LABEL)
    .order_by(cases.c.last_event.desc())
)
_CASES = select(*cases.c["last_event", "split", "text_id"], texts.c.text).join(texts).order_by(cases.c.last_event)


class Outdated(Exception):
    """The models have learned cases or classes that are gone."""


class Judging:
    """It knows a case by the number of its last event, so one that has changed meanwhile is not found again."""

    def __init__(self, database: Database, lease: Lease, loader: Loader, rebuild: int) -> None:
        """It raises `Outdated` instead of storing anything once `rebuild` is no longer the newest request for one."""
        self._database, self._lease, self._loader, self._rebuild = database, lease, loader, rebuild

    def steps(self, *, anew: bool) -> Iterator[bool]:
        """Yields True between two passes, when it holds little. With `anew`, it makes a pass even if all are judged."""
        with self._database.reading() as connection:
            if count_labelled(connection) < LEAST_CASES:
                return
            head = log.head(connection)
        unjudged: list[int] = []
        is_first = True
        for end in range(head, 0, -SCANNED_AT_ONCE):
            among = (column.between(end - SCANNED_AT_ONCE + 1, end) for column in (choices.c.event, events.c.number))
            with self._database.reading() as connection:
                unjudged += connection.scalars(_UNJUDGED.where(*among))
            is_last = end <= SCANNED_AT_ONCE
            is_ready = len(unjudged) >= ENOUGH_UNJUDGED or (is_last and bool(unjudged or (anew and is_first)))
            yield is_ready and not is_first
            if is_ready:
                yield from (False for _ in self._pass(unjudged))
                unjudged, is_first = [], False

    def _pass(self, unjudged: Sequence[int]) -> Iterator[None]:
        with self._database.reading() as connection:
            lineage, numbers = active_lineage(connection), _filled_up(connection, unjudged)
        folds = Folds(self._loader.settings_for(lineage))
        for batch in batches(numbers, READ_AT_ONCE):
            self._read(batch, folds)
            yield
        for judgements in folds.judge():
            if judgements:
                self._store(judgements)
            yield

    def _read(self, numbers: Sequence[int], folds: Folds) -> None:
        with self._database.reading() as connection:
            rows = connection.execute(_CASES.where(cases.c.last_event.in_(numbers))).all()
            form, stored = Form(connection), read_choices(connection, numbers)
        vectors = vectors_for(self._database, folds.featurizer, {row.text_id: row.text for row in rows})
        examples: dict[str, list[Example]] = {"train": [], "test": []}
        for row in rows:
            answers, vector = taught_by(form, stored[row.last_event]), vectors.get(row.text_id)
            examples[row.split].append(Example(row.text, answers=answers, id=name_for(row.last_event), vector=vector))
        folds.add(examples["train"])
        folds.add(examples["test"], held_out=True)

    def _store(self, judgements: Sequence[Judgement]) -> None:
        """The judgements are all about one question. A confirmed answer keeps its row."""
        question_id, by_event = question_of(judgements[0].question), {id_of(each.id): each for each in judgements}
        with self._database.writing() as connection:
            self._lease.check(connection)
            if newest_rebuild(connection) != self._rebuild:
                raise Outdated
            unchanged = connection.execute(select(*cases.c["id", "last_event"]).where(cases.c.last_event.in_(by_event)))
            by_case = {id: by_event[number] for id, number in unchanged}
            earlier = doubts.delete().filter_by(question_id=question_id, confirmed_at=None)
            connection.execute(earlier.where(doubts.c.case_id.in_(by_case)))
            rows = [
                {"case_id": id, "question_id": question_id, "probability": each.probability}
                | {"class_ids": ids_as_text(map(id_of, each.labels))}
                for id, each in by_case.items()
            ]
            insert_new(connection, doubts, rows)


def _filled_up(connection: Connection, unjudged: Sequence[int]) -> list[int]:
    """The unjudged events, filled up to MOST_CASES with the newest others. Training cases are taken first."""
    numbers = dict.fromkeys(unjudged)
    for split in "train", "test":
        numbers |= dict.fromkeys(connection.scalars(_NEWEST.where(cases.c.split == split).limit(MOST_CASES)))
    return sorted(list(numbers)[:MOST_CASES])
