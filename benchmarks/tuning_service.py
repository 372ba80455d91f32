"""One tuning through HTTP, on an otherwise idle machine: its time and memory, and what callers notice of it.

python -m benchmarks.tuning_service DATA

The tuner is killed halfway. Once its encoder is served, a case that it saw is erased.
"""

import itertools
import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.memory import peak_memory
from benchmarks.served import served, served_version
from benchmarks.streams import read_rows
from cl_engine.tuning.trial import is_kept_out
from tests.servers import Client, wait_for

Row = dict[str, Any]
LABELS = 5000
ROUND = 500  # Predictions, after which ten labels are sent.


class Caller:
    """Sends single texts, one after the other, and now and then ten labels."""

    def __init__(self, client: Client, texts: list[str], labels: Iterator[Row]) -> None:
        self._client, self._texts, self._labels = client, itertools.cycle(texts), labels
        self._predicting: list[float] = []
        self._learning: list[float] = []

    def round(self) -> None:
        for text in itertools.islice(self._texts, ROUND):
            started = time.perf_counter()
            self._client.post("/predict", json={"text": text}).raise_for_status()
            self._predicting.append(time.perf_counter() - started)
        before, started = served_version(self._client), time.perf_counter()
        self._client.label(list(itertools.islice(self._labels, 10)))
        wait_for(lambda: served_version(self._client) > before)
        self._learning.append(time.perf_counter() - started)

    def summary(self) -> str:
        """Of the rounds since the last summary."""
        (median, p99), learning = 1000 * np.percentile(self._predicting, [50, 99]), self._learning
        self._predicting, self._learning = [], []
        return (
            f"/predict takes {median:.0f} ms, and {p99:.0f} ms at the 99th percentile; ten labels are served after "
            f"{np.median(learning):.1f} s, at most {max(learning):.1f} s ({len(learning)} rounds)"
        )


def _peak_gigabytes(pid: int) -> float:
    """With the shared pages of the encoder's file. 0 once the process has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return peak_memory(pid) / 1e9
    return 0


def main(data: Path) -> None:
    rows = read_rows(data, "germeval2018")
    train, texts = [row for row in rows if row["split"] == "train"][:LABELS], [row["text"] for row in rows[-ROUND:]]
    later = (row | {"split": "train"} for row in rows if row["split"] == "test")
    with served("accurate", "--set", "tuning.least=100000", encoded=[row["text"] for row in train]) as server:
        client, caller = server.client, Caller(server.client, texts, later)
        client.label(train)
        client.settled(600)
        cost = client.get("/admin/tuning-cost").json()
        minutes = cost["seconds"] * LABELS / cost["labels"] / 60
        print(f"The estimate for {LABELS} labels: {minutes:.1f} minutes, {cost['memory_bytes'] / 1e9:.2f} GB")
        for _ in range(6):
            caller.round()
        print("Idle:", caller.summary(), flush=True)

        started, memory, killed_at = time.monotonic(), 0.0, None
        client.post("/tunings").raise_for_status()
        while (tuning := client.get("/tunings").json()["items"][0])["status"] in {"requested", "running", "waiting"}:
            caller.round()
            memory = max([memory, *map(_peak_gigabytes, server.tuners())])
            if killed_at is None and tuning["steps"] and tuning["step"] > tuning["steps"] / 2:
                killed_at = client.get("/tunings").json()["items"][0]
                os.kill(server.tuners()[-1], signal.SIGKILL)
        minutes, resumed = (time.monotonic() - started) / 60, re.findall(r"from step (\d+)", server.log.read_text())
        print("While tuning:", caller.summary())
        print(f"{tuning['status']} after {minutes:.1f} minutes, on {tuning['cases']} cases: {tuning['trial']}")
        assert server.process
        print(f"Peak memory: tuner {memory:.2f} GB, server {_peak_gigabytes(server.process.pid):.2f} GB")
        if killed_at:
            print(f"Killed at step {killed_at['step']}, saved {killed_at['saved_step']}, resumed at {resumed[-1]}")
        for _ in range(3):
            caller.round()
        print("Afterwards:", caller.summary(), flush=True)

        started = time.monotonic()
        client.delete(f"/labels/{next(row['id'] for row in train if not is_kept_out(row['text']))}").raise_for_status()
        client.settled(600)
        print(f"An erasure was complete after {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    typer.run(main)
