"""Breaks real processes and databases, and counts the labels lost: python -m benchmarks.faults [--kills 25]."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.faults import crashes, machines, storage
from tests.faults.site import Outcome, Site
from tests.servers import Postgres

PARTS = "crashes", "storage", "machines"


def outcomes(options: argparse.Namespace, scratch: str, postgres: Postgres) -> Iterator[tuple[str, Outcome]]:
    def folder() -> Path:
        return Path(tempfile.mkdtemp(dir=scratch))

    def site(kind: str) -> Site:
        here = folder()
        return Site(here, f"sqlite:///{here}/replaydesk.sqlite" if kind == "SQLite" else postgres.new_database())

    for kind in ("SQLite", "PostgreSQL") if "crashes" in options.only else ():
        with site(kind) as each:
            yield f"{kind}: {options.kills} kills", crashes.kills_while_labelling(each, options.kills, options.seed)
        with site(kind) as each:
            yield f"{kind}: 3 kills during erasures", crashes.kills_while_erasing(each, 3, options.seed)
        with site(kind) as each:
            yield f"{kind}: SIGTERM", crashes.sigterm_while_labelling(each)
    if "storage" in options.only:
        for kind in "SQLite", "PostgreSQL":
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25, help="On each of the two databases.")
    parser.add_argument("--rounds", type=int, default=3, help="Each kills a trainer once and freezes one twice.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    print(f"{'fault':38}{'answered 202':>13}{'lost':>6}{'doubled':>9}  model")
    intact = True
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        for name, outcome in outcomes(options, scratch, postgres):
            model = "the same" if outcome.same_model else "DIFFERENT"
            print(f"{name:38}{outcome.acknowledged:13}{outcome.lost:6}{outcome.doubled:9}  {model}", flush=True)
            for what, seconds in outcome.seconds.items():
                print(f"  {what}: {min(seconds):.1f} to {max(seconds):.1f} s in {len(seconds)} tries")
            intact &= outcome.intact
    sys.exit(0 if intact else 1)


if __name__ == "__main__":
    main()
