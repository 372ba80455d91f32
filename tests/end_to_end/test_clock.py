"""Real processes whose wall clock is set while they run, by libfaketime."""

import os
from contextlib import ExitStack
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from app.database.tables import now
from tests.corpus import labels
from tests.forked import run
from tests.servers import Client, Process, wait_for

LIBRARY = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
HOUR = 3600


@pytest.mark.skipif(not LIBRARY, reason="libfaketime is not installed")
def test_setting_the_clock_stops_no_job_and_misleads_no_lease(tmp_path):
    store, offset = ("--data-dir", tmp_path / "data"), tmp_path / "offset"
    offset.write_text("+0")
    environment = os.environ | {
        "LD_PRELOAD": str(LIBRARY),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    keys = {name: run("keys", "create", "--role=admin", "--name", name, *store).stdout.strip() for name in "abc"}
    api, trainer = (Process(tmp_path / role, "--preset=fast", "--role", role, *store) for role in ("api", "trainer"))
    client = Client(api.url, keys.pop("c"))

    def set_clock(seconds):
        (tmp_path / "next").write_text(f"{seconds:+}")
        (tmp_path / "next").replace(offset)

    def clock_is(seconds):
        told = parsedate_to_datetime(client.get("/health").headers["date"])
        return abs((told - now()).total_seconds() - seconds) < 60

    def alive():
        return client.metrics()["trainer"]["alive"]

    with ExitStack() as stack:
        for server in api, trainer:
            stack.callback(server.kill)
            server.start(env=environment)
        wait_for(alive, what="the trainer")
        for updates, (seconds, (name, key)) in enumerate(zip([-HOUR, HOUR], keys.items(), strict=True), 1):
            set_clock(seconds)
            assert alive()
            wait_for(lambda seconds=seconds: clock_is(seconds), what="the clock")
            run("keys", "revoke", name, *store)
            wait_for(lambda key=key: Client(api.url, key).get("/labels").status_code == 401, what="the revocation")
            client.label(labels(10, seed=updates, period="only", split="train"))
            assert client.settled()["updates"] == updates
        trainer.kill()
        set_clock(-HOUR)
        wait_for(lambda: not alive(), what="the lease to end")
