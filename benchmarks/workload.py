"""How long GET /workload takes with a million reports in its thirty days: python -m benchmarks.workload.

The rows are made up and written straight into SQLite. Of each ten reports, one waits, three were decided by a person
and six automatically.
"""

import statistics
import tempfile
import time
from contextlib import closing
from datetime import timedelta

import typer

from app.database.batches import batches
from app.database.tables import now, reports
from tests.corpus import labels
from tests.embedded import Embedded

REQUESTS = 7


def fill(service: Embedded, count: int) -> None:
    service.label(labels(1))  # Its text and its case serve for all.
    start, step = now() - timedelta(days=29), timedelta(days=28) / count

    def row(number: int) -> dict[str, object]:
        arrived, kind = start + number * step, number % 10
        decided = arrived + timedelta(minutes=number % 1000 if kind <= 3 else 0)
        return {
            "public_id": f"report-{number}",
            "text_id": 1,
            "received_at": arrived,
            "arrived_at": arrived,
            "decided": kind > 0,
            "decided_at": decided if kind else None,
            "case_id": 1 if 1 <= kind <= 3 else None,
        }

    with service.database.writing() as connection:
        for batch in batches(range(count), 10_000):
            connection.execute(reports.insert(), list(map(row, batch)))


def main(count: int = 1_000_000) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Embedded(f"sqlite:///{folder}/replaydesk.sqlite", trainer=False)) as service,
    ):
        fill(service, count)
        seconds, processor = [], time.process_time()
        for _ in range(REQUESTS):
            started = time.perf_counter()
            found = service.get("/workload").raise_for_status().json()
            seconds.append(time.perf_counter() - started)
        processor = (time.process_time() - processor) / REQUESTS
    print(f"{sum(day['arrived'] for day in found['days']):,} reports, of which {found['backlog']:,} wait")
    print(
        f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s; {processor:.2f} s of CPU time each"
    )


if __name__ == "__main__":
    typer.run(main)
