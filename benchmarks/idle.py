"""What a service costs while nothing happens, and how soon it serves a new version: python -m benchmarks.idle."""

import argparse
import random
import statistics
import time
from contextlib import ExitStack

from benchmarks.served import processor_seconds, served, served_version
from tests.corpus import labels
from tests.servers import Postgres, Process, wait_for

QUIET_SECONDS = 5  # For the jobs that follow the last version to finish.


def idle_shares(servers: list[Process], seconds: float) -> list[float]:
    time.sleep(QUIET_SECONDS)
    before = [processor_seconds(server) for server in servers]
    time.sleep(seconds)
    return [(processor_seconds(server) - used) / seconds for server, used in zip(servers, before, strict=True)]


def seconds_until_served(server: Process, seed: int) -> float:
    """From sending the tenth label until /predict names a new version."""

    *nine, tenth = labels(10, seed=seed, split="train")
    server.client.label(nine)
    time.sleep(random.Random(seed).uniform(1, 2))  # The jobs are asleep again, at any point of their rhythm.
    before, started = served_version(server.client), time.monotonic()
    server.client.label([tenth])
    wait_for(lambda: served_version(server.client) > before)
    return time.monotonic() - started


def measure(preset: str, url: str | None, roles: list[str], options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        flags = ["--database-url", url] if url else []
        servers = [stack.enter_context(served(preset, "--role", role, *flags)) for role in roles]
        servers[0].client.label(labels(50))
        servers[0].client.post("/reports", json={"text": "a report that waits"}).raise_for_status()
        servers[0].client.settled(300, flush=True)
        shares = idle_shares(servers, options.seconds)
        delays = [seconds_until_served(servers[0], seed) for seed in range(1, options.versions + 1)]
    idle = ", ".join(f"{role} {share:.1%}" for role, share in zip(roles, shares, strict=True))
    database = "PostgreSQL" if url else "SQLite"
    print(f"{preset:10}{database:12}{idle:26}{statistics.median(delays):6.2f} s{max(delays):7.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=["fast", "balanced"])
    parser.add_argument("--seconds", type=float, default=60, help="How long each service is left idle.")
    parser.add_argument("--versions", type=int, default=10, help="How many are timed.")
    options = parser.parse_args()
    print(f"{'':22}{'idle, share of a core':26}tenth label until served: median, longest")
    with Postgres() as postgres:
        for preset in options.presets:
            measure(preset, None, ["all"], options)
            measure(preset, postgres.new_database(), ["all"], options)
            measure(preset, postgres.new_database(), ["api", "trainer"], options)


if __name__ == "__main__":
    main()
