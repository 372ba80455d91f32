import time
from contextlib import contextmanager

import pytest

from app import jobs
from app.jobs import Job
from tests.corpus import labels
from tests.servers import wait_for


@pytest.fixture
def only_when_woken(monkeypatch):
    monkeypatch.setattr(jobs, "LONGEST_SLEEP_SECONDS", 600)


@contextmanager
def running(*results):
    """A job whose work gives or raises `results` in turn, and the list of those that are left."""
    left = list(results)

    def work():
        if isinstance(result := left.pop(0) if left else None, Exception):
            raise result
        return result

    job = Job(work, 0.001)
    job.start()
    try:
        yield job, left
    finally:
        job.stop()
        job.join()


@pytest.mark.usefixtures("only_when_woken")
def test_a_job_runs_until_it_is_done_and_then_sleeps_until_woken(caplog):
    with running(True, OSError("full"), OSError("full"), False, False) as (job, left):
        wait_for(lambda: len(left) <= 1)
        time.sleep(0.1)
        assert left == [False]
        job.wake()
        wait_for(lambda: not left)
    assert [record.message for record in caplog.records] == ["full"]


def test_a_job_that_nobody_wakes_still_runs(monkeypatch):
    monkeypatch.setattr(jobs, "LONGEST_SLEEP_SECONDS", 0.01)
    with running(False, False, False) as (_, left):
        assert wait_for(lambda: not left)


@pytest.mark.usefixtures("only_when_woken")
def test_commits_alone_carry_labels_reports_and_keys_to_every_process(start, database_url):
    taking, serving = (start(database_url, trainer=False) for _ in range(2))
    start(database_url, settings={"lease_seconds": 4000})
    taking.post("/reports", json={"text": "roses by the railway"}).raise_for_status()
    taking.label(labels(10, split="train"))
    assert taking.settled()["updates"] == 1
    wait_for(lambda: serving.service.serving.snapshot.version == 1, what="the version")
    wait_for(lambda: len(serving.service.ranking) == 1, what="the ranking")
    taking.new_key("admin")
    wait_for(lambda: serving.get("/labels").status_code == 401, what="the key")
