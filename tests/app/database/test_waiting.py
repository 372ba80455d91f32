import time
from concurrent.futures import wait
from contextvars import copy_context

import pytest

from app.database import waiting
from app.database.waiting import MOST_WAITING, current_deadline, note_arrival
from app.web.capacity import WORKING_THREADS
from tests.faults import locks
from tests.servers import Client, wait_for


def test_reads_go_on_while_more_labels_wait_than_there_are_threads(start, database_url, monkeypatch):
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 600)
    service = start(database_url, trainer=False)
    key, browser = service.new_key("admin"), Client(service.url)
    service.headers["Authorization"] = f"Bearer {key}"
    browser.post("/sign-in", data={"key": key})
    with locks.held(service.database):
        answers = locks.send_labels(service, MOST_WAITING + 2 * WORKING_THREADS)
        wait_for(lambda: sum(each.done() for each in answers) > WORKING_THREADS, what="the surplus to be refused")
        assert [browser.get(path).status_code for path in locks.READS] == [200] * len(locks.READS)
    statuses = [each.result().status for each in answers]
    assert set(statuses) == {202, 503}
    assert service.metrics()["labels"]["total"] == statuses.count(202) >= MOST_WAITING


def test_waiting_labels_do_not_each_wait_their_time_in_turn(start, database_url, monkeypatch):
    service = start(database_url, trainer=False)
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 2)
    with locks.held(service.database):
        answered, _ = wait(locks.send_labels(service, 150), timeout=60)
    assert [each.result().status for each in answered] == [503] * 150
    assert service.metrics()["labels"]["total"] == 0


def test_a_queue_that_moves_refuses_nobody(start, monkeypatch):
    monkeypatch.setattr(waiting, "MOST_WAITING", 2)
    monkeypatch.setattr(waiting, "STUCK_AFTER_SECONDS", 20)
    assert {each.result().status for each in locks.send_labels(start(trainer=False), 50)} == {202}


def test_a_requests_transactions_share_its_deadline():
    request = copy_context()
    request.run(note_arrival)
    first = request.run(current_deadline)
    time.sleep(0.02)
    assert request.run(current_deadline) == first < current_deadline()


@pytest.mark.parametrize("slow_upload", [False, True])
def test_a_request_whose_time_went_on_other_things_is_still_stored(start, monkeypatch, slow_upload):
    service = start(trainer=False)
    monkeypatch.setattr(waiting, "WAIT_SECONDS", 1 if slow_upload else 0)
    monkeypatch.setattr(waiting, "LEAST_WAIT_SECONDS", 0 if slow_upload else 1)

    def body():
        for part in b'{"text": "roses",', b' "label":', b' "garden"', b"}":
            yield part
            time.sleep(0.3 * slow_upload)

    assert service.post("/label", content=body(), headers={"Content-Type": "application/json"}).status_code == 202
