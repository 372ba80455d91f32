"""How soon the desk answers at 100,000 labels and 10,000 waiting reports: python -m benchmarks.desk DATA.

A real server with its trainer is timed over HTTP, while an officer decides one report after another.
"""

import argparse
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from app.database.batches import batches
from app.database.opening import FILE_NAME
from benchmarks.served import LONGEST_WAIT_SECONDS, wait_slowly
from benchmarks.stores import like_news
from tests.servers import Client, Process

ROUNDS = 50


def call(client: Client, verb: str, **body: object) -> Any:
    return client.post(f"/desk/{verb}", json={"tab": "benchmark", **body}).raise_for_status().json()


def fill(client: Client, data: Path, labels: int, reports: int) -> None:
    """Send what the service lacks, and wait until all is learned, scored and indexed."""
    if not client.metrics()["labels"]["total"]:
        client.label(list(islice(like_news(data, labels), labels)))
        wait_slowly(lambda: client.metrics()["labels"]["pending"] < 10, pause=1)
    client.settled(LONGEST_WAIT_SECONDS)
    rows = list(islice(like_news(data, seed=1), reports))
    for batch in batches(rows):
        client.post("/reports", json={"items": [{"text": row["text"]} for row in batch]}).raise_for_status()
    seconds = wait_slowly(lambda: call(client, "heartbeat")["overview"]["ranked"] >= reports, pause=1)
    print(f"Scoring the inbox took {seconds:.0f} s.")
    [newest] = client.get("/labels", params={"order": "newest", "limit": 1}).json()["items"]
    probe = {"text": newest["text"] + " !", "explain": True}
    wait_slowly(
        lambda: newest["id"] in [case["id"] for case in client.post("/predict", json=probe).json()["similar"]], pause=1
    )


def officer(client: Client, order: str, label: str) -> Callable[[], None]:
    """What one key press causes: the decision, and then the next report with its words and similar cases."""
    report = call(client, "next", order=order, label=label)["report"]

    def press() -> None:
        nonlocal report
        call(
            client,
            "decide",
            number=report["number"],
            event=report["event"],
            label=(report["suggestion"] or {"label": label})["label"],
        )
        report = call(client, "next", order=order, label=label)["report"]

    return press


def dashboard(client: Client) -> None:
    """The page, the files that it names, and its data, one after the other and with nothing cached."""
    page = client.get("/dashboard").raise_for_status().text
    for path in *re.findall(r'(?:src|href)="(/static/[^"]+)"', page), "/metrics", "/models":
        client.get(path).raise_for_status()


def measure(what: str, step: Callable[[], None], rounds: int) -> None:
    times: list[float] = []
    for _ in range(rounds):
        started = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - started))
    print(f"{what:36}{statistics.median(times):8.0f}{sorted(times)[int(0.95 * rounds)]:8.0f}{max(times):8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds streams/.")
    parser.add_argument("--data-dir", type=Path, help="Copy this one of the folders of `benchmarks.scale --keep`.")
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument("--reports", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.data_dir:
            shutil.copy(options.data_dir / FILE_NAME, folder)
        preset = [] if options.data_dir else ["--preset", "fast"]
        with Process(Path(folder, "log"), "--data-dir", folder, *preset) as server:
            client = server.client
            fill(client, options.data, options.labels, options.reports)
            metrics, overview = client.metrics(), call(client, "heartbeat")["overview"]
            sizes = metrics["labels"]["total"], len(metrics["periods"]), overview["waiting"], metrics["preset"]
            print("{:,} labels, {} periods, {:,} waiting reports, preset {}".format(*sizes))
            print(f"{'ms':36}{'median':>8}{'95%':>8}{'most':>8}")
            label = client.get("/classes").json()["items"][0]["name"]
            for order in "oldest", "uncertain", "likely":
                measure(f"decision and next report, {order}", officer(client, order, label), ROUNDS)
            measure("dashboard with its data", partial(dashboard, client), ROUNDS // 2)


if __name__ == "__main__":
    main()
