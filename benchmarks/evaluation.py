"""What an evaluation costs, at 10,000 and 1,000,000 made-up cases over 100 periods: python -m benchmarks.evaluation.

A real model learns the first thousand. The others, the periods' ends and their answers are written straight into the
database, as if it had learned them too. Times are CPU seconds of the evaluator alone.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sqlalchemy import Connection, select

from app.access.roles import COMMAND_LINE
from app.database import tables
from app.database.batches import batches
from app.database.lease import Lease
from app.database.opening import locate, open_database
from app.labels import log
from app.labels.form import Form
from app.labels.intake import submit
from app.labels.schemas import Label
from app.metrics.evaluator import Evaluator
from app.service import Service
from app.settings import ServiceSettings
from app.training.requests import request_update
from app.training.trainer import Trainer
from app.versions.lineages import active_lineage
from app.versions.settings import adopt_rules
from benchmarks.memory import peak_memory, reset_peak_memory, resident_memory
from benchmarks.stores import sole_choice
from cl_engine.head import Head

PERIODS = [f"period {number}" for number in range(100)]
LEARNED = 1000
HELD_OUT_EVERY = 10
ROUNDS = 5


class Store:
    def __init__(self, folder: Path, size: int, classes: int) -> None:
        self._size, self._classes, self._random = size, classes, np.random.default_rng(0)
        self._words = ["".join(letters) for letters in self._random.choice(list("aeioubdgklmnprst"), (20_000, 6))]
        self.database = open_database(locate(folder, None))
        self._service = Service(self.database, ServiceSettings(), "fast", {})
        self._lease = Lease(self.database, 36_000, seize=True)
        self._lease.renew()
        self._restart_trainer()
        self.learn(self.labels(LEARNED, PERIODS[-1], "train"))
        with self.database.writing() as connection:
            self._pretend_to_have_learned(connection)
        self._restart_trainer()
        self.evaluator = Evaluator(self.database, self._lease, self._service.loader, 0.1)

    def labels(self, count: int, period: str, split: str) -> list[dict[str, Any]]:
        texts = (" ".join(self._words[at] for at in self._random.zipf(1.2, 16) % 20_000) for _ in range(count))
        return [
            {"text": text, "label": f"class {number % self._classes}", "period": period, "split": split}
            for number, text in enumerate(texts)
        ]

    def learn(self, rows: Sequence[dict[str, Any]]) -> None:
        with self.database.writing() as connection:
            submit(connection, COMMAND_LINE, [Label(**row) for row in rows], self._service.settings)
            request_update(connection, COMMAND_LINE)
        self._trainer.learn()
        self._service.serving.refresh()

    def _restart_trainer(self) -> None:
        rules = adopt_rules(self.database, self._service.settings)
        self._trainer = Trainer(self.database, self._lease, self._service.loader, rules)

    def _pretend_to_have_learned(self, connection: Connection) -> None:
        active, moment = active_lineage(connection), tables.now()
        ids = np.arange(log.head(connection) + 1, self._size + 1)
        places, truth = np.arange(len(ids)) * len(PERIODS) // len(ids), self._random.choice(self._classes, len(ids)) + 1
        held_out = ids % HELD_OUT_EVERY == 0

        def guesses(chosen: np.ndarray) -> np.ndarray:
            wrong = self._random.choice(self._classes, chosen.sum()) + 1
            np.copyto(wrong, truth[chosen], where=self._random.random(len(wrong)) < 0.7)
            return np.asarray(wrong)

        def insert(table: Any, same: dict[str, Any], **columns: np.ndarray) -> None:
            for rows in batches(range(len(next(iter(columns.values())))), 10_000):
                values = zip(*(column[rows].tolist() for column in columns.values()), strict=True)
                connection.execute(table.insert(), [same | dict(zip(columns, row, strict=True)) for row in values])

        insert(
            tables.cases,
            {"status": "labelled", "occurred_at": moment},
            id=ids,
            public_id=ids.astype(str),
            last_event=ids,
            text_id=self._random.integers(1, LEARNED, len(ids)),
            split=np.where(held_out, "test", "train"),
            period=np.array(PERIODS, object)[places],
        )
        insert(tables.events, {"kind": "label", "created_at": moment}, number=ids, case_id=ids)
        question = {"question_id": Form(connection).first.id}
        insert(tables.choices, sole_choice(**question), event=ids, class_id=truth)
        own, trained = {"lineage_id": active.id}, ids[~held_out]
        insert(
            tables.prequential, own | question, case_id=trained, place=trained, class_ids=guesses(~held_out).astype(str)
        )
        is_head = tables.versions.c.version == active.head_version
        head = dict(connection.execute(select(tables.versions).where(is_head)).one()._mapping)
        for place, period in enumerate(PERIODS[:-1]):
            end, known = {"version": active.head_version + 1 + place}, held_out & (places <= place)
            pairs = np.column_stack([ids[known], guesses(known)]).astype("<i4").tobytes()
            connection.execute(tables.versions.insert(), head | end)
            connection.execute(tables.answers.insert(), end | question | {"pairs": pairs})
            row = {"place": place, "period": period, "keeps_weights": False}
            connection.execute(tables.period_ends.insert(), own | end | row)
        learned = {"place": self._size, "last_event": self._size, "periods": PERIODS}
        connection.execute(tables.versions.update().where(is_head).values(learned))
        connection.execute(tables.log_head.update().values(last_event=self._size))

    def corrected(self, period: str) -> list[dict[str, Any]]:
        """One of the period's held-out cases, with another label."""
        cases = tables.cases
        query = select(cases, tables.texts.c.text, tables.choices.c.class_id).join_from(cases, tables.texts)
        query = query.join(tables.choices, tables.choices.c.event == cases.c.last_event).where(cases.c.period == period)
        with self.database.reading() as connection:
            case = connection.execute(query.where(cases.c.split == "test").limit(1)).one()
        return [{"id": case.public_id, "text": case.text, "label": f"class {case.class_id % self._classes}"}]


def cost(store: Store) -> tuple[float, float]:
    """The seconds of the next evaluation, and those of them in which the model predicted."""
    predicting, probabilities = [], Head.probabilities

    def timed(*arguments: Any) -> Any:
        started = time.thread_time()
        result = probabilities(*arguments)
        predicting.append(time.thread_time() - started)
        return result

    started = time.thread_time()
    with patch.object(Head, "probabilities", timed):
        store.evaluator.work(may_rest=False)
    return time.thread_time() - started, sum(predicting)


def measure(store: Store) -> None:
    def report(step: str, costs: Sequence[tuple[float, float]]) -> None:
        seconds, predicting = map(statistics.median, zip(*costs, strict=True))
        print(f"  {step:36}{seconds:8.3f} s, of which predicting {predicting:6.3f} s", flush=True)

    reset_peak_memory()
    before = resident_memory()
    report("first after a start", [cost(store)])
    kept, peak = resident_memory() - before, peak_memory() - before
    print(f"  memory that it took: {kept / 1e6:.0f} MB, at the peak {peak / 1e6:.0f}")
    steps: dict[str, Callable[[int], list[dict[str, Any]]]] = {
        "ten labels in the running period": lambda _: store.labels(10, PERIODS[-1], "train"),
        "a correction in the first period": lambda _: store.corrected(PERIODS[0]),
        "a new period": lambda turn: store.labels(10, f"later {turn}", "train"),
    }
    for step, rows in steps.items():
        costs = []
        for turn in range(ROUNDS):
            store.learn(rows(turn))
            costs.append(cost(store))
        report(step, costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--classes", type=int, default=8)
    options = parser.parse_args()
    for size in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{size:,} cases", flush=True)
            store = Store(Path(folder), size, options.classes)
            measure(store)
            store.database.close()


if __name__ == "__main__":
    main()
