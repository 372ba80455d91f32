"""How cost grows from 10,000 to 1,000,000 labels: python -m benchmarks.scale DATA [--keep DIR].

Both stores have the same classes, periods and inbox. Steps are timed at both sizes in turns, by CPU time, so that a
busy machine disturbs both alike. Start-up and memory are those of a real server. A kept database is only ever copied,
and a later run uses it again.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from fastapi.testclient import TestClient

from app.application import create_app
from app.database.batches import batches
from app.database.opening import FILE_NAME
from benchmarks.memory import peak_memory
from benchmarks.scoring import print_header
from benchmarks.served import LONGEST_WAIT_SECONDS
from benchmarks.stores import UPDATE_EVERY, Office, Row, build, like_news
from tests.servers import Process

SMALL = 10_000
ROUNDS = 30
PARTS = "steps", "server"


class TimedOffice(Office):
    """Answers requests without a socket, and keeps the CPU seconds of each step."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.client = TestClient(create_app(self.service), base_url="http://localhost")
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def round(self, rows: Sequence[Row]) -> None:
        """All that ten labels cause, and what the pages then ask for."""
        with self._timing("Taking ten labels"):
            self._post("/label", items=rows)
        with self._timing("An update with its publication"):
            self.trainer.learn()
        served = self.service.serving.snapshot.version
        with self._timing("Loading it, in each server"):
            self.service.serving.refresh()
        if self.service.serving.snapshot.version == served:
            raise SystemExit("Ten labels made no version, so there is no update to time.")
        with self._timing("Evaluating it"):
            self.evaluate()
        with self._timing("A prediction"):
            self._post("/predict", text=rows[0]["text"])
        with self._timing("`/metrics`"):
            self._get("/metrics")
        self._ask_for_a_report()
        self._read_history(rows[0])

    def _ask_for_a_report(self) -> None:
        """Each time another, and one with its precedents: a blind report has none."""
        while self.service.similar.follow():
            pass
        step, shown = "The desk's next report", None
        while shown is None:
            with self._timing(step):
                shown = self._post("/desk/next", tab=str(time.monotonic_ns()))["report"]["precedents"]
            if shown is None:
                self.seconds[step].pop()

    def _read_history(self, row: Row) -> None:
        label, period, split = {"label": row["label"]}, {"period": row["period"]}, {"split": "test"}
        with self._timing("A page of History, with its choices"):
            self._get("/history")
            self._get("/classes")
            self._get("/labels", order="newest", limit=25)
        for filters in label, period, split, label | period:
            with self._timing(f"Its cases by {' and '.join(filters)}"):
                self._get("/labels", order="newest", limit=10, **filters)  # So few that both sizes fill the page.

    def _get(self, path: str, **parameters: str | int) -> None:
        self.client.get(path, params=parameters).raise_for_status()

    def _post(self, path: str, **body: object) -> Any:
        return self.client.post(path, json=body).raise_for_status().json()

    @contextmanager
    def _timing(self, step: str) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds[step].append(time.process_time() - started)


def compare_steps(folders: dict[int, Path], more: Sequence[Row]) -> None:
    with ExitStack() as stack:
        offices = [TimedOffice(folder) for folder in folders.values()]
        for office in offices:
            stack.callback(office.close)
            stack.enter_context(office.client)
        for turn, rows in enumerate(batches(more, UPDATE_EVERY)):
            for office in offices:
                office.round(rows)
                if turn == 0:  # It loaded the buffer and read the log.
                    office.seconds.clear()
    print_header("median CPU ms", *(f"{size:,} labels" for size in folders), "ratio", "ratio of the means")
    for step in offices[0].seconds:
        small, large = (1000 * statistics.median(office.seconds[step]) for office in offices)
        of_means = statistics.mean(offices[1].seconds[step]) / statistics.mean(offices[0].seconds[step])
        print(f"| {step} | {small:.1f} | {large:.1f} | {large / small:.2f} | {of_means:.2f} |", flush=True)


def run_server(folder: Path, more: Sequence[Row]) -> None:
    print_header("from a server's start to", "seconds", "peak memory, MB")
    started = time.monotonic()
    with Process(folder / "log", "--data-dir", folder) as server:
        client, pid = server.client, server.process.pid

        def report(what: str) -> None:
            print(f"| {what} | {time.monotonic() - started:.1f} | {peak_memory(pid) / 1e6:.0f} |", flush=True)

        def wait_until_learned() -> None:
            """Asking too often would cost the trainer time."""
            deadline = time.monotonic() + LONGEST_WAIT_SECONDS
            while client.metrics()["labels"]["pending"]:
                if time.monotonic() > deadline:
                    raise SystemExit(server.log.read_text())
                time.sleep(0.25)

        client.scores([more[0]["text"]])
        report("the first prediction")
        first, *others = batches(more[: 10 * UPDATE_EVERY], UPDATE_EVERY)
        client.label(first)
        wait_until_learned()
        report("the first update")
        for rows in others:
            client.label(rows)
            wait_until_learned()
            client.settled(LONGEST_WAIT_SECONDS)
            client.scores([row["text"] for row in rows])
        report("ten evaluated versions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds streams/.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Leave the databases here, or use those that are.")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--labels", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--periods", type=int, default=60)
    parser.add_argument("--update-every", type=int, default=2000, help="While building. Timed updates have ten labels.")
    parser.add_argument("--measure", nargs="*", choices=PARTS, default=PARTS, help="With none, it only builds.")
    options = parser.parse_args()
    new = like_news(options.data, 1, options.classes, seed=2, periods=options.periods)
    more = [row | {"split": "train"} for row in islice(new, 1, 1 + UPDATE_EVERY * (ROUNDS + 1))]
    with tempfile.TemporaryDirectory() as scratch:

        def store(labels: int) -> Path:
            shape = options.preset, labels, options.classes, options.periods, options.update_every
            folder: Path = (options.keep or Path(scratch)) / "-".join(map(str, shape))
            if not folder.exists():
                started, unfinished = time.monotonic(), folder.with_suffix(".unfinished")
                shutil.rmtree(unfinished, ignore_errors=True)
                build(unfinished, options.data, *shape)
                unfinished.rename(folder)
                print(f"Built {folder} in {time.monotonic() - started:.0f} s.", flush=True)
            return folder / FILE_NAME

        def copy(labels: int) -> Path:
            return Path(shutil.copy(store(labels), tempfile.mkdtemp(dir=scratch))).parent

        print(f"The database of {options.labels:,} labels: {store(options.labels).stat().st_size / 1e6:.0f} MB")
        if "steps" in options.measure:
            compare_steps({labels: copy(labels) for labels in (SMALL, options.labels)}, more)
        if "server" in options.measure:
            run_server(copy(options.labels), more)


if __name__ == "__main__":
    main()
