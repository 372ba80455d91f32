"""The service's speed, on an otherwise idle machine: python -m benchmarks.service_speed DATA [PART]..."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from app.access.roles import COMMAND_LINE
from app.database.batches import batches
from app.database.lease import Lease
from app.database.opening import locate, open_database
from app.labels.intake import submit
from app.labels.schemas import Label
from app.settings import LabelRules, TrainerRules
from app.training.trainer import Trainer
from app.versions.loading import Loader
from benchmarks.load import predict_under_load
from benchmarks.peers import svm
from benchmarks.served import served, served_version
from benchmarks.streams import read_rows
from cl_engine import Example
from tests.servers import Client, free_port, wait_for

Rows = Sequence[dict[str, Any]]
PRESETS = "fast", "balanced"

# No public form has five questions, so these are made from a comment's emotions. Each has its kind and its answer.
FIVE: dict[str, tuple[str, Callable[[list[str]], str | list[str]]]] = {
    "first": ("one", lambda emotions: "neutral" if "neutral" in emotions else "felt"),
    "count": ("one", lambda emotions: str(len(emotions))),
    "main": ("one", lambda emotions: emotions[0]),
    "further": ("many", lambda emotions: emotions[1:]),
    "all": ("many", lambda emotions: emotions),
}


def texts_of(rows: Rows) -> list[str]:
    return [row["text"] for row in rows]


def _wait_until_idle(client: Client) -> None:
    client.settled()
    wait_for(lambda: not client.get("/labels?order=doubtful&limit=1").json()["unjudged"])


def throughput(data: Path) -> None:
    """`fast`, once its background work is done, against an empty route. They take turns under the same load."""
    rows, port = read_rows(data, "germeval2018"), free_port()
    flags = ["--port", str(port), "--no-access-log", "--log-level", "warning"]
    empty = subprocess.Popen([sys.executable, "-m", "uvicorn", "benchmarks.empty_route:app", *flags])
    try:
        with served("fast") as server, socket.socket() as probe:
            server.client.label(rows[:2000])
            _wait_until_idle(server.client)
            wait_for(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            for connections in 1, 16, 64:
                turns = [
                    [predict_under_load(each, texts_of(rows), connections, 2) for each in (server.port, port)]
                    for _ in range(5)
                ]
                assert not any(load.refused for turn in turns for load in turn)
                ours, theirs = (median(turn[side].per_second for turn in turns) for side in (0, 1))
                print(f"{connections} connections: {ours:,.0f} against {theirs:,.0f} a second, {ours / theirs:.2f}")
    finally:
        empty.terminate()


def cores(data: Path) -> None:
    """`balanced` on one core and on two, taking turns. The load's own process may use both."""
    rows, allowed = read_rows(data, "germeval2018"), sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        servers = []
        for count in 1, 2:
            os.sched_setaffinity(0, allowed[:count])  # The server inherits it.
            servers.append(server := stack.enter_context(served("balanced", encoded=texts_of(rows[:100]))))
            server.client.label(rows[:100])
            _wait_until_idle(server.client)
        turns = [[predict_under_load(each.port, texts_of(rows), 16, 3) for each in servers] for _ in range(5)]
    os.sched_setaffinity(0, allowed)
    assert not any(load.refused for turn in turns for load in turn)
    one, two = (median(turn[side].per_second for turn in turns) for side in (0, 1))
    print(f"16 connections: {two:,.0f} a second on two cores against {one:,.0f} on one, {two / one:.2f}")


def backlog(data: Path) -> None:
    """The 99th percentile of /predict while the trainer is idle, and while it has labels to learn."""
    rows, more = read_rows(data, "germeval2018"), read_rows(data, "edos") + read_rows(data, "extremism")
    for preset in PRESETS:
        with served(preset, encoded=texts_of(rows[:1000])) as server:
            server.client.label(rows[:1000])
            _wait_until_idle(server.client)
            idle = [predict_under_load(server.port, texts_of(rows), count, 5) for count in (1, 8)]
            server.client.label(more if preset == "fast" else more[:8000])
            busy = [predict_under_load(server.port, texts_of(rows), count, 5) for count in (1, 8)]
            assert server.client.metrics()["labels"]["pending"] > 100, "The backlog ran out."
        for count, before, after in zip((1, 8), idle, busy, strict=True):
            print(f"{preset}, {count} connections: p99 {before.p99_ms:.1f} ms idle,", end=" ")
            print(f"{after.p99_ms:.1f} ms under a backlog, {after.p99_ms / before.p99_ms:.2f} times")


def overload(data: Path) -> None:
    """200 requests at once to `balanced`."""
    rows = read_rows(data, "germeval2018")
    with served("balanced", encoded=texts_of(rows[:100])) as server, ThreadPoolExecutor(200) as pool:
        server.client.label(rows[:100])
        server.client.settled()

        def ask(client: Client, text: str) -> tuple[int, float]:
            response = client.post("/predict", json={"text": text})
            return response.status_code, response.elapsed.total_seconds() * 1000

        answers = list(pool.map(ask, [Client(server.url) for _ in range(200)], texts_of(rows)))
    for status in sorted({status for status, _ in answers}):
        times = [took for each, took in answers if each == status]
        print(f"{status}: {len(times)} answers, median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def update(data: Path) -> None:
    """At 10,000 labels: from the tenth label's answer to its version being served, beside retraining an SVM."""
    rows = [row for row in read_rows(data, "edos") if row["split"] == "train"]
    old, new = rows[:10_000], rows[10_000:10_200]
    for preset in PRESETS:
        with served(preset, encoded=texts_of(old)) as server:
            server.client.label(old)
            server.client.settled(600)
            waits = [_wait_for_version(server.client, ten) for ten in batches(new[:100], 10)]
            server.stop()
            costs = _update_costs(server.log.parent, new[100:])
        print(f"{preset}: served after {median(waits):.2f} s (slowest {max(waits):.2f} s);", end=" ")
        print(f"reading, encoding, learning and publishing ten labels take {median(costs):.3f} s")
    started = time.perf_counter()
    svm([Example(row["text"], row["label"]) for row in old], cost=0.3, balanced=True)
    print(f"retraining a TF-IDF SVM: {time.perf_counter() - started:.2f} s")


def _wait_for_version(client: Client, ten: Rows) -> float:
    before = served_version(client)
    client.label(ten)
    started = time.perf_counter()
    wait_for(lambda: served_version(client) > before)
    return time.perf_counter() - started


def _update_costs(folder: Path, rows: Rows) -> list[float]:
    """The trainer's own time for each ten labels, without the polling around it."""
    database = open_database(locate(folder, None))
    lease = Lease(database, 600, seize=True)
    lease.renew()
    trainer = Trainer(database, lease, Loader(database, {}), TrainerRules())
    trainer.learn()
    costs = []
    for ten in batches(rows, 10):
        with database.writing() as connection:
            submit(connection, COMMAND_LINE, [Label.model_validate(row) for row in ten], LabelRules())
        started = time.perf_counter()
        trainer.learn()
        costs.append(time.perf_counter() - started)
    return costs


def form(data: Path) -> None:
    """`balanced` with five questions and 5,000 labels, taking turns with a service that has only the first of them."""
    rows = [row for row in read_rows(data, "emotions") if row["split"] == "train"][:5100]
    texts, spec = texts_of(rows), {"questions": [{"key": key, "kind": kind} for key, (kind, _) in FIVE.items()]}
    five = [row | {"answers": {key: own(row["answers"]["emotions"]) for key, (_, own) in FIVE.items()}} for row in rows]
    with served("balanced", encoded=texts[:5000]) as plain, served("balanced", encoded=texts[:5000]) as asking:
        asking.client.put("/form", json=spec).raise_for_status()
        asking.client.label(five[:5000])
        plain.client.label([{"text": row["text"], "label": row["answers"]["first"]} for row in five[:5000]])
        for server in plain, asking:
            server.client.settled(600)
        turns = [[_prediction_cost(server.client, text) for server in (plain, asking)] for text in texts[:500]]
        waits = [_wait_for_version(asking.client, ten) for ten in batches(five[5000:], 10)]
    one, more = (median(turn[side] for turn in turns) for side in (0, 1))
    print(
        f"a prediction: {more * 1000:.1f} ms with five questions, {one * 1000:.1f} ms with one, {more / one:.2f} times"
    )
    print(f"five questions: served after {median(waits):.2f} s (slowest {max(waits):.2f} s)")


def _prediction_cost(client: Client, text: str) -> float:
    return client.post("/predict", json={"text": text}).raise_for_status().elapsed.total_seconds()


PARTS = {part.__name__: part for part in (throughput, cores, backlog, overload, update, form)}


def main(data: Path, parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None) -> None:
    for part in parts or PARTS:
        PARTS[part](data)


if __name__ == "__main__":
    typer.run(main)
