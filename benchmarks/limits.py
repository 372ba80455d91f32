"""What requests near and past the limits cost a real server: python -m benchmarks.limits"""

import json
import random
import string
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from benchmarks.memory import peak_memory, reset_peak_memory, resident_memory
from tests.servers import Process

CLASSES, LABELS = 200, 2000
MALFORMED = 200_000


def measure(server: Process, name: str, path: str, body: object) -> None:
    content = json.dumps(body, separators=(",", ":"))
    assert server.process
    pid = server.process.pid
    reset_peak_memory(pid)
    before, started = resident_memory(pid), time.perf_counter()
    response: httpx.Response = server.client.post(path, content=content, headers={"Content-Type": "application/json"})
    seconds, added = time.perf_counter() - started, (peak_memory(pid) - before) / 1e6
    print(f"| {name} | {len(content) / 1e6:.1f} MB | {response.status_code} | {seconds:.2f} s | {added:.0f} MB |")


def writer(seed: int = 0) -> Callable[[int], str]:
    """Makes texts of a given length from 20,000 coined words, which fill most of the model's buckets."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(20_000)]
    return lambda length: " ".join(rng.choices(words, k=length // 4))[:length]


def main() -> None:
    text = writer()
    with tempfile.TemporaryDirectory() as folder:
        arguments = "--data-dir", folder, "--preset", "fast"
        with Process(Path(folder, "log"), *arguments) as server:
            server.client.label([{"text": text(200), "label": f"class {each % CLASSES}"} for each in range(LABELS)])
            server.client.settled(600)
        print("| request | body | status | time | added to the peak memory |\n|---|---|---|---|---|")
        for name, path, body in [
            ("1,000 texts of 1,000 characters", "/predict", {"texts": [text(1000) for _ in range(1000)]}),
            ("495 texts of 20,000 characters", "/predict", {"texts": [text(20_000) for _ in range(495)]}),
            (f"{MALFORMED:,} malformed items", "/label", {"items": [{"txt": 1}] * MALFORMED}),
            (f"{MALFORMED:,} unknown fields", "/label", {f"field{each}": 1 for each in range(MALFORMED)}),
        ]:
            # A new process each time, whose model has not yet prepared any n-gram and whose heap holds nothing spare.
            with Process(Path(folder, "log"), *arguments, "--role", "api") as server:
                measure(server, name, path, body)


if __name__ == "__main__":
    main()
