"""Receivers that refuse, hang or are down."""

from datetime import timedelta
from email.utils import format_datetime

import pytest
from sqlalchemy import func, select

from app.database import tables
from app.database.tables import now, webhooks
from app.webhooks import attempts, retries, sender
from tests.app.webhooks.steps import address, attempted, change, decide, deliveries, queue
from tests.corpus import labels
from tests.servers import wait_for


def paused_for(service):
    with service.database.reading() as connection:
        return connection.scalar(select(webhooks.c.paused_until)) - now()


def test_each_attempt_is_signed_afresh_under_one_id(start, database_url, receive):
    service = start(database_url)
    receiver, statuses = receive(service), iter([503, 503, 200, 202])
    receiver.answer = lambda request, payload: next(statuses)
    service.post(f"/webhooks/{receiver.id}/test").raise_for_status()
    [done] = wait_for(lambda: deliveries(service, state="delivered"))
    assert (done["attempts"], done["status"], address(service, receiver)["failing_since"]) == (3, 200, None)
    service.post(f"/webhooks/deliveries/{done['id']}/resend").raise_for_status()
    assert receiver.payloads(2) == [done["payload"]] * 2
    assert [each.headers["webhook-id"] for each in receiver.attempts] == [done["message_id"]] * 4
    assert receiver.attempts[0].headers["webhook-signature"] != receiver.attempts[2].headers["webhook-signature"]


def test_a_redirect_is_a_failure_and_no_answer_is_shown(start, receive, caplog):
    service, elsewhere = start(), receive()
    receive(service).answer = lambda request, payload: request.reply(307, {"Location": elsewhere.url}, b"private")
    decide(service, labels(1))
    [delivery] = attempted(service)
    assert (delivery["state"], delivery["status"], elsewhere.attempts) == ("waiting", 307, [])
    assert "private" not in f"{delivery}{caplog.text}"


def test_what_goes_wrong_is_named_and_bounded(start, receive, monkeypatch):
    monkeypatch.setattr(attempts, "TIMEOUT_SECONDS", 1.5)
    service = start()
    trickling, endless, garbled, dead = (receive(service) for _ in range(4))

    def trickle(request, payload):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while not trickling.released.wait(0.05):
            request.wfile.write(b"a")

    def flood(request, payload):
        request.reply(200, {"Content-Length": 2**50})
        while True:
            request.wfile.write(bytes(2**16))

    trickling.answer, endless.answer = trickle, flood
    garbled.answer = lambda request, payload: request.wfile.write(b"private\r\n\r\n") and None
    dead.down()
    plain = receive()
    plain.register(service, plain.url.replace("http:", "https:"))
    decide(service, labels(1))
    results = [attempted(service, webhook_id=each.id)[0] for each in (trickling, endless, garbled, dead, plain)]
    assert [each["failure"] or each["status"] for each in results] == ["timeout", 200, "broken", "unreachable", "tls"]


def test_a_hanging_receiver_holds_up_no_label_no_other_address_and_no_shutdown(
    start, database_url, receive, monkeypatch
):
    monkeypatch.setattr(attempts, "TIMEOUT_SECONDS", 3600)
    service = start(database_url)
    hanging, prompt = receive(service), receive(service)
    hanging.answer = hanging.hang
    decide(service, labels(10))
    wait_for(lambda: hanging.attempts)
    decide(service, labels(10, seed=1))
    assert len(prompt.payloads(20)) == 20
    wait_for(lambda: not address(service, prompt)["waiting"])
    service.close()
    assert len(hanging.attempts) == attempts.CONNECTIONS
    hanging.answer = prompt.answer
    start(database_url)
    assert (len(hanging.payloads(20)), len(prompt.accepted)) == (20, 20)


@pytest.mark.parametrize("status", [500, 503])
def test_a_failing_address_is_probed_with_single_messages(start, database_url, receive, monkeypatch, status):
    monkeypatch.setattr(retries, "FIRST_RETRY", timedelta(seconds=0.1))
    service = start(database_url)
    receiver = receive(service)
    accept, receiver.answer = receiver.answer, lambda request, payload: status
    change(service, webhooks, failing_since=now() - timedelta(days=1))
    queue(service, receiver, 300)
    assert len(attempted(service)) == len(receiver.attempts) == 1
    assert retries.LONGEST_PAUSE / 2 < paused_for(service) <= retries.LONGEST_PAUSE
    receiver.answer = accept
    service.post(f"/webhooks/{receiver.id}/test").raise_for_status()  # It ends the pause.
    assert len(receiver.payloads(301)) == 301


def test_a_receiver_that_goes_down_is_not_tried_with_every_message(start, receive):
    service = start()
    (receiver := receive(service)).down()
    queue(service, receiver, 300)
    assert len(attempted(service)) < 20
    receiver.up()
    assert {each["data"]["number"] for each in receiver.payloads(300)} == set(range(300))


def test_a_refused_message_holds_up_no_other(start, receive, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_RETRY", timedelta(hours=1))
    service = start()
    receiver = receive(service)
    receiver.answer = lambda request, payload: 400 if payload["data"]["number"] < 2 else 204
    queue(service, receiver, 50)
    wait_for(lambda: len(deliveries(service, state="delivered")) == 48)
    assert [(each["attempts"], each["status"]) for each in deliveries(service, state="waiting")] == [(1, 400)] * 2


def test_a_message_that_alone_finds_the_receiver_unavailable_backs_off(start, receive, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_RETRY", timedelta(hours=1))
    service = start()
    receiver = receive(service)
    receiver.answer = lambda request, payload: 502 if "number" in payload["data"] else 204
    queue(service, receiver, 1)

    def backs_off():
        service.post(f"/webhooks/{receiver.id}/test").raise_for_status()  # Shows that the address works.
        with service.database.reading() as connection:
            return connection.scalar(select(func.max(tables.deliveries.c.due_at))) > now() + timedelta(minutes=30)

    wait_for(backs_off)


@pytest.mark.parametrize(
    ("header", "hours"), [("7200", 2), ("date", 2), ("9" * 400, 24)], ids=["seconds", "date", "huge"]
)
def test_retry_after_pauses_the_address(start, receive, header, hours):
    service = start()
    header = format_datetime(now() + timedelta(hours=hours), usegmt=True) if header == "date" else header
    receive(service).answer = lambda request, payload: request.reply(429, {"Retry-After": header})
    decide(service, labels(1))
    attempted(service)
    assert paused_for(service) / timedelta(hours=1) == pytest.approx(hours, abs=0.05)


@pytest.mark.parametrize("header", ["", "soon", "-5", "1e9", "²", "Mon, 01 Jan 2001 00:00:00 GMT", "1 Jan 99999 0:0"])
def test_a_useless_retry_after_is_passed_over(header):
    assert attempts.seconds_to_wait(header) == 0


def test_410_disables_an_address_which_then_misses_nothing(start, database_url, receive):
    service = start(database_url)
    receiver = receive(service)
    accept, receiver.answer = receiver.answer, lambda request, payload: 410
    decide(service, labels(1))
    [refused] = attempted(service)
    for path in f"{receiver.id}/test", f"deliveries/{refused['id']}/resend":
        assert service.post(f"/webhooks/{path}").json()["code"] == "webhook_disabled"
    receiver.answer = accept
    change(service, webhooks, paused_until=None)
    decide(service, labels(1, seed=1))
    wait_for(lambda: address(service, receiver)["waiting"] == 2)
    assert len(receiver.attempts) == 1
    service.post(f"/webhooks/{receiver.id}/enable").raise_for_status()
    assert [each["data"]["id"] for each in receiver.payloads(2)] == ["0-0", "1-0"]


def test_an_old_message_is_abandoned_only_after_its_attempts_and_can_be_sent_again(start, database_url, receive):
    api = start(database_url, trainer=False)
    receiver = receive(api)
    accept, receiver.answer = receiver.answer, lambda request, payload: 503
    queue(api, receiver, 1)
    change(api, tables.deliveries, created_at=now() - retries.TRIED_FOR, attempts=retries.FEWEST_ATTEMPTS - 2)
    change(api, webhooks, failing_since=now())
    start(database_url)
    [abandoned] = wait_for(lambda: deliveries(api, state="abandoned"))
    assert len(receiver.attempts) == 2
    receiver.answer = accept
    api.post(f"/webhooks/deliveries/{abandoned['id']}/resend").raise_for_status()
    assert receiver.payloads(1) == [abandoned["payload"]]


def test_pruning_spares_what_waits_for_a_living_address(start, database_url, receive, monkeypatch):
    monkeypatch.setattr(sender, "PRUNE_EVERY_SECONDS", 0)
    api = start(database_url, trainer=False)
    dead = receive(api)
    change(api, webhooks, failing_since=now() - retries.TRIED_FOR)
    living = receive(api)
    change(api, webhooks, paused_until=now() + timedelta(hours=1))
    for each in dead, living:
        queue(api, each, 2)
    change(api, tables.deliveries, created_at=now() - retries.TRIED_FOR)
    queue(api, dead, 1)
    start(database_url)
    assert [each["webhook_id"] for each in wait_for(lambda: deliveries(api, state="abandoned"))] == [dead.id] * 2
    change(api, webhooks, failing_since=None)
    change(api, tables.deliveries, created_at=now() - retries.KEPT_FOR)
    wait_for(lambda: not deliveries(api, state="abandoned"))
    assert len(deliveries(api, state="waiting")) == 3
