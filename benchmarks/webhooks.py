"""Whether every outcome arrives, and what webhooks cost those who label: python -m benchmarks.webhooks."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from app.database.tables import now
from app.webhooks.outbox import Notification, enqueue
from benchmarks.faults import DATABASES, site_in
from benchmarks.served import processor_seconds
from tests.corpus import labels
from tests.faults.deliveries import kills_and_outages
from tests.faults.site import Site
from tests.forked import PATIENCE
from tests.receiver import Receiver
from tests.servers import Postgres, wait_for

PARTS = "faults", "latency", "backlog"
BLOCK = 25  # Labels that one service gets before it is the next one's turn.

NewSite = Callable[[str], Site]


def faults(new_site: NewSite, options: argparse.Namespace) -> bool:
    print(
        "database    seed  kills  outages  outcomes  automatic  lost",
        " unexpected  badly signed  wrong latest  repeats  caught up",
    )
    intact = True
    for kind in options.databases:
        for seed in range(options.seeds):
            with new_site(kind) as site:
                got = kills_and_outages(site, options.kills, seed)
            print(
                f"{kind:12}{seed:4}{got.kills:7}{got.outages:9}{got.outcomes:10}{got.automatic:11}{got.lost:6}{got.unexpected:12}"
                f"{got.badly_signed:14}{got.wrong_latest:14}{got.repeats:9}{got.catching_up_seconds:9.1f} s",
                flush=True,
            )
            intact &= got.intact
    return intact


def latency(new_site: NewSite, kind: str, count: int) -> None:
    """Three services take turns at the same labels, so that the machine's load falls on all alike."""
    rows = labels(count)
    with ExitStack() as stack:
        servers = {name: stack.enter_context(new_site(kind)).serve() for name in ("no address", "hanging", "answering")}
        hanging, answering = (
            stack.enter_context(Receiver()).register(servers[name].client) for name in ("hanging", "answering")
        )
        hanging.answer = hanging.hang
        seconds: dict[str, list[float]] = {name: [] for name in servers}
        for start in range(0, count, BLOCK):
            block = rows[start : start + BLOCK]
            reports = [{"id": row["id"], "text": row["text"]} for row in block]
            names, turn = list(servers), start // BLOCK % len(servers)
            for name in names[turn:] + names[:turn]:
                servers[name].client.post("/reports", json={"items": reports}).raise_for_status()
                for row in block:
                    started = time.perf_counter()
                    servers[name].client.post("/label", json=row).raise_for_status()
                    seconds[name].append(time.perf_counter() - started)
        answering.payloads(count)
        assert hanging.attempts, "The hanging receiver was never called."
    centiles = {name: statistics.quantiles(own, n=100) for name, own in seconds.items()}
    for name, own in centiles.items():
        cells = (f"{own[at] * 1000:7.1f} ms ({own[at] / centiles['no address'][at]:.2f}x)" for at in (49, 94, 98))
        print(f"{kind:12}{name:12}{''.join(cells)}{max(seconds[name]) * 1000:7.0f} ms", flush=True)


def backlog(new_site: NewSite, kind: str, options: argparse.Namespace) -> None:
    """A receiver is down while many messages wait, and then comes back. A second service idles for comparison."""
    with Receiver() as receiver, new_site(kind) as site, new_site(kind) as other:
        server, idle = site.serve(), other.serve()
        receiver.register(server.client).down()
        with site.database.writing() as connection:
            enqueue(connection, [receiver.id], [Notification("test", now(), {})] * options.backlog)
        before = [processor_seconds(each) for each in (server, idle)]
        time.sleep(options.down_seconds)
        busy, rest = (processor_seconds(each) - used for each, used in zip((server, idle), before, strict=True))
        with site.database.reading() as connection:
            attempts = connection.exec_driver_sql("SELECT sum(attempts) FROM deliveries").scalar()
        receiver.up()
        started = time.monotonic()
        wait_for(lambda: receiver.accepted, PATIENCE, "the first message")
        first = time.monotonic() - started
        wait_for(lambda: len(receiver.accepted) >= options.backlog, 10 * PATIENCE, "the backlog")
    print(
        f"{kind:12}{options.backlog:,} messages, down for {options.down_seconds:.0f} s: {attempts} attempts, "
        f"{busy / options.down_seconds:.1%} of a core (idle: {rest / options.down_seconds:.1%}). "
        f"Once up, the first arrives after {first:.1f} s and all after {time.monotonic() - started:.0f} s.",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--kills", type=int, default=12, help="For each seed and database.")
    parser.add_argument("--labels", type=int, default=600, help="How many are timed on each service.")
    parser.add_argument("--backlog", type=int, default=50_000)
    parser.add_argument("--down-seconds", type=float, default=60)
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        new_site = partial(site_in, scratch, postgres)
        intact = "faults" not in options.only or faults(new_site, options)
        if "latency" in options.only:
            print(f"{'POST /label':24}{'median':>18}{'95th centile':>18}{'99th centile':>18}{'longest':>10}")
            for kind in options.databases:
                latency(new_site, kind, options.labels)
        for kind in options.databases if "backlog" in options.only else ():
            backlog(new_site, kind, options)
    sys.exit(0 if intact else 1)


if __name__ == "__main__":
    main()
