"""Large databases for the benchmarks, built far sooner than a server would take their labels.

The rows are written directly. The service's own trainer then learns them in large updates, which makes as large a model
as small ones would, and its evaluator scores the result.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

from sqlalchemy import Connection, Table

from app.access.roles import COMMAND_LINE
from app.database.batches import batches
from app.database.lease import Lease
from app.database.opening import locate, open_database
from app.database.tables import cases, choices, events, log_head, now, reports, texts, vectors
from app.desk.inbox import Report, receive
from app.labels.form import Form
from app.labels.rules import is_held_out
from app.labels.tallies import tallying
from app.metrics.evaluator import Evaluator
from app.service import Service
from app.settings import ServiceSettings
from app.text import digest
from app.training.requests import request_update
from app.training.trainer import Trainer
from app.versions.checkpoints import Chain
from app.versions.lineages import active_lineage, change_lineage
from benchmarks.streams import VECTORS, read_rows, read_stream
from cl_engine import checkpoint
from cl_engine.experiment.cache import with_vectors

WAITING_REPORTS = 1000
OFFICERS = 20
UPDATE_EVERY = 10

Row = dict[str, str]


def like_news(data: Path, total: int = 100_000, classes: int = 8, seed: int = 0, periods: int = 60) -> Iterator[Row]:
    """Endless bodies for POST /label with distinct texts. The first `total` fill the periods; the rest join the last.

    A text is the start of one `news` text, a newly coined word, and the end of another text of its class.
    Any other number of classes than the stream's own is made by cutting its rows, sorted by class, into equal parts.
    """
    rng, seen = random.Random(seed), set()
    rows = sorted(read_rows(data, "news"), key=lambda row: row["label"])
    own = len({row["label"] for row in rows}) == classes
    labelled = [(row["label"] if own else f"class {at * classes // len(rows)}", row) for at, row in enumerate(rows)]
    pools: dict[str, list[list[str]]] = defaultdict(list)
    for label, row in labelled:
        pools[label].append(row["text"].split())
    for number in count():
        label, text = rng.choice(labelled)[0], ""
        while not text or text in seen:
            start, end = rng.choices(pools[label], k=2)
            coined = rng.choice(start)[:4] + rng.choice(end)[-4:]
            text = " ".join([*start[: len(start) // 2], coined, *end[len(end) // 2 :]])
        seen.add(text)
        month = min(number * periods // total, periods - 1)
        period = f"{2015 + month // 12}-{month % 12 + 1:02}"
        yield {"id": f"{seed}-{number}", "text": text, "label": label, "period": period}


class Office:
    """A service whose jobs run only when they are called."""

    def __init__(self, folder: Path, preset: str | None = None, changes: Mapping[str, object] | None = None) -> None:
        self.database = open_database(locate(folder, None))
        self.service = Service(self.database, ServiceSettings(), preset, changes or {})
        self._lease = Lease(self.database, 24 * 3600, seize=True)
        self._lease.renew()
        self.trainer = Trainer(self.database, self._lease, self.service.loader, self.service.settings)
        self._evaluator = Evaluator(self.database, self._lease, self.service.loader, self.service.settings.alert_drop)

    def evaluate(self) -> None:
        self._evaluator.work(may_rest=False)

    def close(self) -> None:
        self._lease.release()
        self.database.close()


def build(folder: Path, data: Path, preset: str, labels: int, classes: int, periods: int, update_every: int) -> None:
    """Nine in ten of its cases came as reports, and `WAITING_REPORTS` more wait at the desk."""
    office = Office(folder, preset, {"update_every": min(update_every, max(UPDATE_EVERY, labels // periods))})
    settings, featurizer = office.service.settings, office.service.serving.snapshot.classifier.featurizer
    stream = like_news(data, labels, classes, periods=periods)
    # Encoding every text would take hours, so a preset with an encoder gets the embeddings of a few others.
    encoded = with_vectors(read_stream(data, "news").train[:200], featurizer, VECTORS)
    recycled = [each.vector.tobytes() for each in encoded if each.vector is not None]
    for numbers in batches(range(1, labels + 1), 20_000):
        with office.database.writing() as connection:
            _write_cases(connection, dict(zip(numbers, stream, strict=False)), settings)
            if recycled:
                cached = [{"text_id": number, "vector": recycled[number % len(recycled)]} for number in numbers]
                connection.execute(vectors.insert().values(embedding=featurizer.embedding), cached)
    with office.database.writing() as connection:
        receive(
            connection, COMMAND_LINE, [Report(text=row["text"]) for row in islice(stream, WAITING_REPORTS)], settings
        )
        request_update(connection, COMMAND_LINE)
    office.trainer.learn()
    office.evaluate()
    _learn_on_in_small_updates(office)
    while office.trainer.build():  # Deletes what is no longer needed.
        pass
    office.close()


def _write_cases(connection: Connection, rows: Mapping[int, Row], settings: ServiceSettings) -> None:
    """A row's number is that of its text, its case and its event."""
    question, written = Form(connection).first, now()
    class_ids = {name: question.admit(connection, "label", name, settings) for name in sorted(_values(rows, "label"))}
    dates = {period: datetime.strptime(period, "%Y-%m").replace(tzinfo=UTC) for period in _values(rows, "period")}
    new: dict[Table, list[dict[str, object]]] = {texts: [], cases: [], events: [], choices: [], reports: []}
    for number, row in rows.items():
        names = {"public_id": row["id"], "text_id": number}
        split, date = "test" if is_held_out(row["text"], settings.holdout) else "train", dates[row["period"]]
        case = {"id": number, "last_event": number, "split": split, "period": row["period"], "occurred_at": date}
        new[texts].append({"id": number, "digest": digest(row["text"]), "text": row["text"]})
        new[cases].append({**case, **names, "status": "labelled"})
        event = {"number": number, "kind": "label", "case_id": number, "officer": f"officer {number % OFFICERS}"}
        new[events].append({**event, "created_at": written})
        new[choices].append({**sole_choice(question.id), "event": number, "class_id": class_ids[row["label"]]})
        if number % 10:
            new[reports].append({**names, "received_at": date, "case_id": number, "decided": True})
    with tallying(connection, cases.c.id >= min(rows)):
        for table, values in new.items():
            connection.execute(table.insert(), values)
    connection.execute(log_head.update().values(last_event=max(rows)))


def sole_choice(question_id: int) -> dict[str, object]:
    """A row of `choices` for a question of the kind `one`, but for its event and its class."""
    return {"question_id": question_id, "place": 0, "newest_class": 0, "is_given": True}


def _values(rows: Mapping[int, Row], field: str) -> set[str]:
    return {row[field] for row in rows.values()}


def _learn_on_in_small_updates(office: Office) -> None:
    """Write `update_every` straight into the lineage and its head version. The service would rebuild for that."""
    with office.database.reading() as connection:
        lineage = active_lineage(connection)
    state = office.service.loader.read_state(lineage.head_version)
    change = {"update_every": UPDATE_EVERY}
    state["settings"] |= change
    with office.database.writing() as connection:
        Chain().extended(connection, checkpoint.Series(state).chunks()).attach(connection, lineage.head_version)
        change_lineage(connection, lineage, stored_settings=lineage.stored_settings | change)
