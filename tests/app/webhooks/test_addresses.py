"""Adding, listing and deleting addresses, and what is kept of them."""

import base64
import logging

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from app.database.tables import now, webhooks
from app.webhooks.addresses import MOST_ADDRESSES, REPEATABLE_FOR
from tests.app.webhooks.steps import address, attempted, change, decide, deliveries
from tests.corpus import labels
from tests.servers import wait_for


def test_a_secret_is_shown_only_on_adding_and_to_a_prompt_repeat(start, database_url, receive):
    service, receiver = start(database_url, trainer=False), receive()
    first, repeat = (service.post("/webhooks", json={"url": url}) for url in (receiver.url, f" {receiver.url}\n"))
    assert (first.status_code, repeat.json()) == (201, first.json())
    secret = first.json()["secret"]
    assert secret.startswith("whsec_") and len(base64.b64decode(secret[6:], validate=True)) == 32
    assert secret != receive(service).secret
    change(service, webhooks, created_at=now() - REPEATABLE_FOR)
    late = service.post("/webhooks", json={"url": receiver.url})
    assert (late.status_code, late.json()["code"]) == (409, "webhook_exists")
    assert secret not in late.text + service.get("/webhooks").text + service.get("/audit").text
    assert [each["action"] for each in service.get("/audit").json()["items"]] == ["added webhook"] * 2


def test_bad_addresses_and_ids_are_refused(start, receive, subtests):
    service, receiver = start(trainer=False), receive()
    here = f"127.0.0.1:{receiver.port}"
    for url in [
        *("", here, "http://", "http:///hook", f"ftp://{here}/", "file:///hook", f"http://{here}/a b"),
        *(f"http://{here}/a\r\nHeader:1", "http://127.0.0.1:0/", "http://127.0.0.1:65536/", "http://127.0.0.1:port/"),
        *("http://[::1/", "http://a..invalid/", f"http://{'a' * 64}.invalid/", "http://xn--.invalid/"),
    ]:
        with subtests.test(url):
            refusal = service.post("/webhooks", json={"url": url})
            assert (refusal.status_code, refusal.json()["code"]) == (422, "bad_webhook_url")
    assert service.post("/webhooks", json={"url": receiver.url + "a" * 2000}).json()["code"] == "too_long"
    assert service.get("/webhooks").json()["items"] == []
    for method, path in ("DELETE", "1"), ("POST", "1/test"), ("POST", "1/enable"), ("GET", "deliveries?webhook_id=1"):
        assert service.request(method, f"/webhooks/{path}").json()["code"] == "unknown_webhook"
    assert service.post("/webhooks/deliveries/1/resend").json()["code"] == "unknown_delivery"
    for number in range(MOST_ADDRESSES):
        receiver.register(service, f"{receiver.url}/{number}")
    assert service.post("/webhooks", json={"url": receiver.url}).json()["code"] == "too_many_webhooks"


def test_credentials_reach_the_receiver_and_no_log(start, receive, caplog):
    caplog.set_level(logging.INFO, "app")
    service, receiver = start(), receive()
    receiver.register(service, f"http://desk:pa%40ss-hush@127.0.0.1:{receiver.port}/path-hush?token=hush")
    receiver.answer = lambda request, payload: 410
    assert "ss-hush" not in service.get("/webhooks").text
    service.post(f"/webhooks/{receiver.id}/test").raise_for_status()
    attempted(service)
    assert receiver.attempts[0].path == "/path-hush?token=hush"
    assert receiver.attempts[0].headers["authorization"] == f"Basic {base64.b64encode(b'desk:pa@ss-hush').decode()}"
    service.delete(f"/webhooks/{receiver.id}").raise_for_status()
    entries = service.get("/audit").json()["items"]
    assert [each["action"].split()[0] for each in entries] == ["deleted", "disabled", "tested", "added"]
    assert {each["subject"] for each in entries} == {f"1: http://127.0.0.1:{receiver.port}"}
    assert "is disabled" in caplog.text and "hush" not in caplog.text
    assert deliveries(service) == []


def test_prometheus_names_a_failing_address(start, receive):
    service = start()
    assert "webhook" not in service.get("/metrics/prometheus").text
    receive(service), (dead := receive(service)).down()
    decide(service, labels(2))
    wait_for(lambda: address(service, dead)["failing_since"])
    lines = service.get("/metrics/prometheus").text.splitlines()
    for name, id, value in ("failing", 1, 0), ("failing", 2, 1), ("disabled", 2, 0), ("waiting", 2, 2):
        assert f'replaydesk_webhook_{name}{{webhook="{id}"}} {value}.0' in lines


def test_a_restore_keeps_the_secret_and_the_outbox_but_sends_only_once_enabled(start, database_url, receive, tmp_path):
    service = start()
    (receiver := receive(service)).down()
    decide(service, labels(3))
    attempted(service)
    back_up(service.database, tmp_path / "backup")
    service.close()
    receiver.up()
    database = open_database(locate(tmp_path, database_url))
    restore(tmp_path / "backup", database)
    database.close()
    copy = start(database_url)
    decide(copy, labels(1, seed=1))
    wait_for(lambda: address(copy, receiver)["waiting"] == 4)
    assert address(copy, receiver)["disabled_at"] and not receiver.attempts
    copy.post(f"/webhooks/{receiver.id}/enable").raise_for_status()
    assert [each["data"]["id"] for each in receiver.payloads(4)] == ["0-0", "0-1", "0-2", "1-0"]
