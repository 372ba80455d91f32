"""Breaks real processes and databases, and counts the labels lost: python -m benchmarks.faults [--kills 300]."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tests.faults import crashes, machines, storage
from tests.faults.site import Outcome, Site
from tests.servers import Postgres

PARTS = "crashes", "storage", "machines"
DATABASES = "SQLite", "PostgreSQL"
KILLS: tuple[tuple[str, Callable[[Site, int, int], Outcome], float], ...] = (  # With their shares of all kills.
    ("while labelling", crashes.kills_while_labelling, 20 / 30),
    ("in rebuilds", crashes.kills_in_rebuilds, 5 / 30),
    ("around promotions", crashes.kills_around_promotions, 3 / 30),
    ("in the migration", crashes.kills_in_the_migration, 2 / 30),
)


def site_in(scratch: str, postgres: Postgres, kind: str) -> Site:
    """In a new folder under `scratch`, with a new database of that kind."""
    here = Path(tempfile.mkdtemp(dir=scratch))
    return Site(here, f"sqlite:///{here}/replaydesk.sqlite" if kind == "SQLite" else postgres.new_database())


def outcomes(options: argparse.Namespace, scratch: str, postgres: Postgres) -> Iterator[tuple[str, Outcome]]:
    def folder() -> Path:
        return Path(tempfile.mkdtemp(dir=scratch))

    site = partial(site_in, scratch, postgres)
    for kind in DATABASES if "crashes" in options.only else ():
        for when, scenario, share in KILLS:
            with site(kind) as each:
                yield f"{kind}: kills {when}", scenario(each, max(1, round(share * options.kills / 2)), options.seed)
        with site(kind) as each:
            yield f"{kind}: SIGTERM", crashes.sigterm_while_labelling(each)
    if "storage" in options.only:
        for kind in DATABASES:
            with site(kind) as each:
                yield f"{kind}: damaged checkpoint", storage.damaged_checkpoint(each)
        with storage.Disk(folder()) as disk:
            fault = "full tmpfs" if disk.is_real else "file size limit"
        yield f"SQLite: {fault}", storage.full_disk_under_sqlite(folder())
        yield f"PostgreSQL: {fault}", storage.full_disk_under_postgresql(folder())
        with site("PostgreSQL") as each:
            yield "PostgreSQL: crash and restart", storage.database_restart(each, postgres)
    if "machines" in options.only:
        with site("PostgreSQL") as each:
            yield f"PostgreSQL: {3 * options.rounds} failing trainers", machines.failing_trainers(each, options.rounds)


def show(name: str, outcome: Outcome) -> None:
    counts = f"{outcome.kills.total() or '':6}{outcome.acknowledged:13}{outcome.lost:6}{outcome.doubled:9}"
    print(f"{name:38}{counts}  {'the same' if outcome.same_model else 'DIFFERENT'}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300, help="In all, half on each database.")
    parser.add_argument("--rounds", type=int, default=3, help="Each kills a trainer once and freezes one twice.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    print(f"{'fault':38}{'kills':>6}{'answered 202':>13}{'lost':>6}{'doubled':>9}  model")
    total = Outcome()
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for name, outcome in outcomes(options, scratch, postgres):
            show(name, outcome)
            if len(outcome.kills) > 1:
                print("  " + ", ".join(f"{count} {where}" for where, count in outcome.kills.most_common()))
            for what, seconds in outcome.seconds.items():
                print(f"  {what}: {min(seconds):.1f} to {max(seconds):.1f} s in {len(seconds)} tries")
            total += outcome
    show("all", total)
    sys.exit(0 if total.intact else 1)


if __name__ == "__main__":
    main()
