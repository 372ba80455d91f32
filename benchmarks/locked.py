"""How long requests take while another process holds the write lock: python -m benchmarks.locked."""

import argparse
import tempfile
import time
from concurrent.futures import wait

from tests.faults import locks
from tests.faults.site import Site
from tests.servers import Client, Postgres


def measure(site: Site, name: str, counts: list[int]) -> None:
    key = site.run("keys", "create", "--role=admin", "--name=admin").output().split()[-1]
    server = site.serve()
    client, browser = Client(server.url, key), Client(server.url)
    browser.post("/sign-in", data={"key": key})
    for count in counts:
        with locks.held(site.database):
            sent, reads = locks.send_labels(client, count), []
            while wait(sent, timeout=0.2).not_done:
                for path in locks.READS:
                    started = time.monotonic()
                    reads.append(locks.Answer(browser.get(path).status_code, time.monotonic() - started))
        print(f"{name:12}{count:6}  {summary([each.result() for each in sent], 503):34}{summary(reads, 200)}")


def summary(answers: list[locks.Answer], status: int) -> str:
    right, longest = sum(each.status == status for each in answers), max(each.seconds for each in answers)
    return f"{right} of {len(answers)} got {status} in {longest:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, nargs="+", default=[45, 900], help="How many are sent at once.")
    options = parser.parse_args()
    print(f"{'':12}{'labels':6}  {'their answers, at the longest':34}{', '.join(locks.READS)}")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        for name, url in {"SQLite": f"sqlite:///{folder}/db.sqlite", "PostgreSQL": postgres.new_database()}.items():
            with Site(f"{folder}/{name}", url) as site:
                measure(site, name, options.labels)


if __name__ == "__main__":
    main()
