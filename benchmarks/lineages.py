"""Learning beside a rebuild, and what daily periods take to store: python -m benchmarks.lineages DATA [--only PART].

Both parts run a real server with the preset fast on SQLite.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from app.database.opening import FILE_NAME
from benchmarks.served import LONGEST_WAIT_SECONDS, served_version
from benchmarks.stores import like_news
from tests.servers import Client, Process, wait_for

PARTS = "rebuild", "days"

Rows = Iterator[dict[str, str]]


def beside_a_rebuild(folder: Path, rows: Rows, count: int) -> None:
    """An erasure causes the rebuild. The server is killed at 80% of it."""
    with Process(folder / "log", "--data-dir", folder, "--preset", "fast") as server:
        client, first = server.client, list(islice(rows, count))
        client.label(first)
        client.settled(LONGEST_WAIT_SECONDS, flush=True)
        started = time.monotonic()
        client.delete(f"/labels/{first[0]['id']}").raise_for_status()
        delays = []
        while (killed_at := _progress(client) or 0) < 0.8:
            delays.append(_seconds_until_served(client, rows))
        server.kill()
        print(f"Killed at {killed_at:.0%} of the rebuild, after {time.monotonic() - started:.0f} s.")
        _print_delays("From ten labels until their version is served, until then", delays)

        server.start()
        started = time.monotonic()
        resumed_at = _progress(client) or 0
        _seconds_until_served(client, rows)  # The first update after a start loads the buffer.
        delays, lowest = [], resumed_at
        while (share := _progress(client)) is not None:
            lowest = min(lowest, share)
            delays.append(_seconds_until_served(client, rows))
        print(f"Went on from {lowest:.0%}, and ended {time.monotonic() - started:.0f} s after the start.")
        _print_delays("After the restart, up to the new model's taking over", delays)
        delays = []
        while client.metrics()["erasures_pending"]:
            delays.append(_seconds_until_served(client, rows))
        _print_delays(f"While the files ({_megabytes(folder):.0f} MB) are rewritten", delays)


def _progress(client: Client) -> float | None:
    share: float | None = client.metrics()["trainer"]["rebuild_progress"]
    return share


def _seconds_until_served(client: Client, rows: Rows) -> float:
    """Until /predict answers with a version that has learned them. A short rest follows."""
    started = time.monotonic()
    client.label(list(islice(rows, 10)))
    client.post("/update").raise_for_status()  # A rebuild's leftovers would shift the tens.
    newest = client.get("/labels", params={"order": "newest", "limit": 1}).json()["after"]

    def is_served() -> bool:
        version = served_version(client)
        return any(
            each["version"] == version and each["last_event"] >= newest
            for each in client.get("/models").json()["items"]
        )

    wait_for(is_served, LONGEST_WAIT_SECONDS)
    seconds = time.monotonic() - started
    time.sleep(1)
    return seconds


def _print_delays(what: str, delays: list[float]) -> None:
    if delays:
        print(
            f"{what}: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s of {len(delays)}",
            flush=True,
        )


def daily_periods(folder: Path, rows: Rows) -> None:
    """150 periods of ten labels, sent at once, and then one erasure."""
    days = [row | {"period": f"day {at // 10}"} for at, row in enumerate(islice(rows, 1500))]
    matrices: list[Any] = []
    for kept in "12", "all":
        with Process(
            folder / "log", "--data-dir", folder / kept, "--preset", "fast", "--set", f"keep_period_ends={kept}"
        ) as server:
            server.client.label(days)
            matrices.append(server.client.settled(LONGEST_WAIT_SECONDS)["matrix"])
            cells = sum(cell is not None for row in matrices[-1] for cell in row)
            print(f"keep_period_ends={kept}: {_megabytes(folder / kept):.0f} MB, {cells} cells of the matrix filled")
            server.client.delete(f"/labels/{days[0]['id']}").raise_for_status()
            waits = []
            while server.client.metrics()["erasures_pending"]:
                started = time.monotonic()
                server.client.label([next(rows) | {"period": days[-1]["period"]}])
                waits.append(time.monotonic() - started)
                time.sleep(0.2)
            _print_delays("  POST /label during an erasure", waits)
        shutil.rmtree(folder / kept)
    print("The matrices are equal." if matrices[0] == matrices[1] else "THE MATRICES DIFFER.")


def _megabytes(folder: Path) -> float:
    """With the write-ahead log."""
    return sum(file.stat().st_size for file in folder.glob(f"{FILE_NAME}*")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds streams/.")
    parser.add_argument("--labels", type=int, default=100_000, help="That the rebuild relearns.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "days" in options.only:
            daily_periods(Path(scratch), like_news(options.data))
        if "rebuild" in options.only:
            beside_a_rebuild(Path(scratch), like_news(options.data, options.labels), options.labels)


if __name__ == "__main__":
    main()
