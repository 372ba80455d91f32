"""How cost grows from 10,000 to 100,000 labels over 60 periods: python -m benchmarks.scale DATA [--keep DIR].

Steps are timed at both sizes in turns, by CPU time, so that a busy machine disturbs both alike. Start-up, memory and
the rebuild are those of a real server. A kept database is only ever copied, and a later run uses it again.
"""

import argparse
import math
import random
import re
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

from sqlalchemy import select

from app.access.roles import COMMAND_LINE
from app.database.batches import insert_new
from app.database.lease import Lease
from app.database.opening import FILE_NAME, locate, open_database
from app.database.tables import texts, vectors
from app.labels.intake import submit
from app.labels.schemas import Label
from app.metrics.evaluator import Evaluator
from app.service import Service
from app.settings import ServiceSettings
from app.training.requests import request_update
from app.training.run import Run
from app.training.trainer import Trainer
from benchmarks.streams import VECTORS, read_rows, read_stream
from cl_engine.experiment.cache import with_vectors
from tests.servers import Process

PERIODS = 60
ROUNDS = 20
PARTS = "steps", "start", "rebuild"

Row = dict[str, str]


def like_news(data: Path, total: int = 100_000, classes: int = 8, seed: int = 0) -> Iterator[Row]:
    """Endless bodies for POST /label with distinct texts. The first `total` fill 60 periods; the rest join the last.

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
        month = min(number * PERIODS // total, PERIODS - 1)
        period = f"{2020 + month // 12}-{month % 12 + 1:02}"
        yield {"id": f"{seed}-{number}", "text": text, "label": label, "period": period}


class Office(Trainer):
    """A service whose jobs run only when they are called, with the CPU seconds of each."""

    def __init__(self, folder: Path, data: Path, preset: str | None = None, **changes: int) -> None:
        self.database = open_database(locate(folder, None))
        self.service = Service(self.database, ServiceSettings(), preset, changes)
        self.lease = Lease(self.database, 3600, seize=True)
        self.lease.renew()
        super().__init__(self.database, self.lease, {}, self.service.settings.keep_versions)
        self.evaluator = Evaluator(self.database, self.lease, {}, self.service.settings.alert_drop)
        self.featurizer = self.service.serving.snapshot.classifier.featurizer
        self.recycled = with_vectors(read_stream(data, "news").train[:200], self.featurizer, VECTORS)
        self.seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds[step].append(time.process_time() - started)

    def label(self, rows: Sequence[Row]) -> None:
        """Queue labels. Their embeddings, if the preset has any, are other texts': encoding them would take an hour."""
        with self.timing("taking ten labels"), self.database.writing() as connection:
            submit(connection, COMMAND_LINE, [Label.model_validate(row) for row in rows], self.service.settings)
        known = [each.vector.tobytes() for each in self.recycled if each.vector is not None]
        with self.database.writing() as connection:
            new = connection.scalars(select(texts.c.id).order_by(texts.c.id.desc()).limit(len(rows) if known else 0))
            embedding = self.featurizer.embedding
            cached = [{"text_id": id, "embedding": embedding, "vector": known[id % len(known)]} for id in new]
            insert_new(connection, vectors, cached)

    def round(self, rows: Sequence[Row], probes: Sequence[str]) -> None:
        """All that ten labels cause, and some predictions."""
        self.label(rows)
        with self.database.writing() as connection:
            request_update(connection, COMMAND_LINE)
        with self.timing("update"):
            self.work()
        self.seconds["update"][-1] -= self.seconds["publication"][-1]
        with self.timing("loading the version"):
            self.service.serving.refresh()
        with self.timing("evaluation"):
            self.evaluator.work(may_rest=False)
        for text in probes:
            with self.timing("prediction"):
                self.service.serving.snapshot.predict([text])

    def close(self) -> None:
        self.lease.release()
        self.database.close()

    def _publish(self, run: Run) -> None:
        with self.timing("publication"):
            super()._publish(run)
        self._publish_after = math.inf  # Only at a period's end or the log's, so that a busy machine does no more work.


def build(large: Path, small: Path, rows: Sequence[Row], options: argparse.Namespace) -> None:
    """Learn a tenth of the rows into `small`, and all of them into `large`."""
    for folder, part in (small, rows[: len(rows) // 10]), (large, rows[len(rows) // 10 :]):
        office = Office(folder, options.data, options.preset, update_every=options.update_every)
        office.label(part)
        office.work()
        office.evaluator.work(may_rest=False)
        office.close()
        if folder == small:
            shutil.copy(small / FILE_NAME, large)


def compare_steps(offices: Sequence[Office], more: Sequence[Row], periods: Sequence[str]) -> None:
    for turn in range(ROUNDS + 1):
        rows, probes = more[30 * turn : 30 * turn + 10], more[30 * turn + 10 : 30 * turn + 30]
        for office, period in zip(offices, periods, strict=True):
            office.round([row | {"period": period} for row in rows], [row["text"] for row in probes])
            if turn == 0:  # It loaded the buffer.
                office.seconds.clear()
    print(f"{'median CPU ms':22}{'a tenth':>10}{'all':>10}{'ratio':>8}")
    for step in offices[0].seconds:
        small, large = (1000 * statistics.median(office.seconds[step]) for office in offices)
        print(f"{step:22}{small:10.2f}{large:10.2f}{large / small:8.2f}")


def run_server(folder: Path, more: Sequence[Row], *, rebuild: bool) -> None:
    started = time.monotonic()
    with Process(folder / "log", "--data-dir", folder) as server:
        client, status = server.client, Path(f"/proc/{server.process.pid}/status")

        def report(what: str) -> None:
            peak = int(re.findall(r"VmHWM:\s+(\d+)", status.read_text())[0]) * 1024 / 1e6
            print(f"{what:44}{time.monotonic() - started:7.1f} s, peak memory {peak:5.0f} MB", flush=True)

        def ask_for(path: str, rows: Sequence[Row], pause: float) -> None:
            """Wait for the version that a request causes. Asking too often would cost the trainer time."""
            before = client.get("/models").json()["latest_version"]
            client.label(rows)
            client.post(path).raise_for_status()
            deadline = time.monotonic() + 3600
            while client.get("/models").json()["latest_version"] == before:
                assert time.monotonic() < deadline, server.log.read_text()
                time.sleep(pause)

        client.scores([more[0]["text"]])
        report("From the start to the first prediction")
        ask_for("/update", more[:10], 0.25)
        report("From the start to the first update")
        for start in range(10, 100, 10):
            ask_for("/update", more[start : start + 10], 0.25)
            client.settled(600)
            client.scores([row["text"] for row in more[-20:]])
        report("From the start to 10 evaluated versions")
        if rebuild:
            started = time.monotonic()
            ask_for("/rebuild", [], 1)
            report("Rebuild")
            client.settled(600)
            report("Rebuild and its evaluation")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds streams/.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Leave the database here, or use the one that is.")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument(
        "--update-every",
        type=int,
        default=10,
        help="500 builds as large a model far sooner. Timed updates still have ten labels, but not a rebuild's.",
    )
    parser.add_argument("--measure", nargs="*", choices=PARTS, default=PARTS, help="With none, it only builds.")
    options = parser.parse_args()
    stream = like_news(options.data, options.labels, options.classes)
    rows, more = list(islice(stream, options.labels)), list(islice(stream, 30 * (ROUNDS + 1)))
    with tempfile.TemporaryDirectory() as scratch:
        large = options.keep or Path(scratch, "built")
        small = large / "tenth"

        def copy(folder: Path) -> Path:
            return Path(shutil.copy(folder / FILE_NAME, tempfile.mkdtemp(dir=scratch))).parent

        if not (large / FILE_NAME).exists():
            build(large, small, rows, options)
        print(f"{large / FILE_NAME}: {(large / FILE_NAME).stat().st_size / 1e6:.0f} MB", flush=True)
        if "steps" in options.measure:
            offices = [Office(copy(folder), options.data) for folder in (small, large)]
            compare_steps(offices, more, [rows[len(rows) // 10 - 1]["period"], rows[-1]["period"]])
        if {"start", "rebuild"} & set(options.measure):
            run_server(copy(large), more, rebuild="rebuild" in options.measure)


if __name__ == "__main__":
    main()
