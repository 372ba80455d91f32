"""How the time of erasing a text's copies grows with their number. Ten times as many may take 15 times as long.

python -m benchmarks.erasure [--copies 500] [--runs 3]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count

from tests.embedded import Embedded
from tests.servers import Postgres

TEXT = "Zebulon lives at Quarry Lane 17 and should be visited by all of you tonight"
FACTOR, TARGET = 10, 15


def by_route(service: Embedded) -> None:
    service.delete("/labels/0", params={"same_text": True}).raise_for_status()


def as_the_page(service: Embedded) -> None:
    copies = service.get("/admin/copies", params={"of": "labels", "id": "0"}).json()
    service.delete("/labels/0").raise_for_status()
    service.post("/admin/erasures", json=copies).raise_for_status()


def spelling(number: int) -> str:
    """Every other copy is exact, and each of the rest has a spacing of its own."""
    return TEXT if number % 2 else "".join(f"{word} {' ' * (number >> at & 1)}" for at, word in enumerate(TEXT.split()))


def seconds(url: str, copies: int, erase: Callable[[Embedded], None]) -> float:
    """Without a trainer, so that only the requests are timed. A tenth of the copies are undecided reports."""
    rows = [{"id": str(number), "text": spelling(number)} for number in range(copies)]
    with closing(Embedded(url, settings={"max_items": copies}, trainer=False)) as service:
        service.label([row | {"label": "threat"} for row in rows[: -copies // 10]])
        service.post("/reports", json={"items": rows[-copies // 10 :]}).raise_for_status()
        service.get("/admin/copies", params={"of": "labels", "id": "0"})  # A process's first search builds a table.
        started = time.perf_counter()
        erase(service)
        elapsed = time.perf_counter() - started
        assert service.metrics()["erasures_pending"] == copies
    return elapsed


def compare(database: str, urls: Iterator[str], copies: int, runs: int) -> None:
    for erase in by_route, as_the_page:
        pairs = [[seconds(next(urls), size, erase) for size in (copies, FACTOR * copies)] for _ in range(runs)]
        few, many = map(statistics.median, zip(*pairs, strict=True))
        verdict = "met" if many / few <= TARGET else "MISSED"
        print(
            f"| {database} | {erase.__name__} | {few:.2f} s | {many:.2f} s | {many / few:.1f} | {verdict} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=500, help="The smaller number.")
    parser.add_argument("--runs", type=int, default=3, help="Of each size, in turns. Medians are printed.")
    arguments = parser.parse_args()
    print(f"| database | way | {arguments.copies:,} | {FACTOR * arguments.copies:,} | ratio | at most {TARGET} |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        files = (f"sqlite:///{folder}/{number}/replaydesk.sqlite" for number in count())
        compare("SQLite", files, arguments.copies, arguments.runs)
    with Postgres() as postgres:
        compare("PostgreSQL", iter(postgres.new_database, None), arguments.copies, arguments.runs)


if __name__ == "__main__":
    main()
