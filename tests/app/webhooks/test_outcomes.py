"""Which messages the office's work leads to, and what they hold."""

from datetime import datetime

from sqlalchemy import select

from app.database.tables import now, webhooks
from app.webhooks import outcomes
from tests.app.automation import office
from tests.app.automation.office import NO_AUDITS, choose, statuses, swapped, taught
from tests.app.webhooks.steps import address, decide, deliveries, report
from tests.corpus import answered, labels
from tests.servers import wait_for


def summary(payloads):
    return [(each["type"], *(each["data"][field] for field in ("id", "status", "label"))) for each in payloads]


def test_a_reports_life_at_the_desk(start, database_url, receive):
    service, [row] = start(database_url), labels(1, officer="Desk 4")
    decide(service, labels(1, seed=1))  # Before there is an address.
    receiver, before = receive(service), now()
    service.label(labels(2, seed=2))  # Without reports.
    report(service, [row])
    shown = service.post("/desk/next", json={"tab": "a"}).json()["report"]
    about = {"tab": "a", "number": shown["number"]}
    event = service.post("/desk/decide", json=about | {"event": shown["event"], "label": "garden"}).json()["event"]
    service.post("/desk/undo", json=about | {"event": event}).raise_for_status()
    assert service.get("/reports").json()["total"] == 1
    for label in "kitchen", "kitchen", "garden":
        service.label([row | {"label": label}])
    payloads = receiver.payloads(4)
    assert summary(payloads) == [
        ("report.decided", "0-0", "decided", "garden"),
        ("report.reopened", "0-0", "queued", None),
        ("report.decided", "0-0", "decided", "kitchen"),
        ("report.corrected", "0-0", "decided", "garden"),
    ]
    assert list(payloads[0]) == ["type", "timestamp", "data"]
    assert payloads[0]["data"] == {"id": "0-0", "status": "decided", "label": "garden", "sequence": event}
    assert before < datetime.fromisoformat(payloads[0]["timestamp"]) < now()
    assert len(deliveries(service)) == 4


def test_a_withdrawal_tells_what_remains(start, database_url, receive):
    service, rows = start(database_url), labels(3, officer="careful")
    decide(service, rows[1:])
    decide(service, [rows[0] | {"officer": "careless"}])
    service.label([row | {"label": "music", "officer": "careless"} for row in rows[1:]])
    service.label(rows[2:])  # This one is already put right.
    receiver = receive(service)
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    assert summary(receiver.payloads(2)) == [
        ("report.reopened", "0-0", "queued", None),
        ("report.corrected", "0-1", "decided", "kitchen"),
    ]
    assert [each["id"] for each in service.get("/reports").json()["items"]] == ["0-0"]
    assert len(deliveries(service)) == 2


def test_with_a_form_a_message_has_all_the_answers(with_form, receive):
    service, [row] = with_form(), answered(1)
    receiver = receive(service)
    decide(service, [row])
    service.label([row | {"answers": {"days": ["monday", "friday", "sunday"]}}])
    first, second = receiver.payloads(2)
    assert (first["data"]["label"], first["data"]["answers"]) == ("garden", row["answers"])
    assert second["type"] == "report.corrected"
    assert second["data"]["answers"] == row["answers"] | {"days": ["monday", "friday", "sunday"]}


def test_a_person_corrects_an_automatic_decision_but_decides_an_audit(start, database_url, receive):
    service, rows = taught(start(database_url)), swapped(labels(2, ["garden"], seed=1))
    receiver = receive(service)
    for row, share in zip(rows, (NO_AUDITS, 1), strict=True):
        choose(service, share)
        office.report(service, [row])
    service.label(rows)
    payloads = receiver.payloads(3)
    assert summary(payloads) == [
        ("report.decided", "1-0", "automatic", "garden"),
        ("report.corrected", "1-0", "decided", "kitchen"),
        ("report.decided", "1-1", "decided", "kitchen"),
    ]
    assert [each["data"].get("automatic_label") for each in payloads] == [None, "garden", None]


def test_an_automatic_decision_on_an_earlier_first_question_stops_nothing(start, receive):
    service, [row] = taught(start(), officer="trial"), labels(1, seed=1)
    choose(service)
    assert statuses(service, [row]) == {"automatic"}
    service.post("/withdrawals", json={"officer": "trial"}).raise_for_status()
    service.put("/form", json={"questions": [{"key": "topic", "kind": "one"}]}).raise_for_status()
    receiver = receive(service)
    service.label([row])
    assert summary(receiver.payloads(1)) == [("report.decided", "1-0", "decided", "garden")]


def test_each_address_gets_each_outcome_since_it_was_added_once(start, database_url, receive, monkeypatch):
    for name, value in ("STEP_EVENTS", 20), ("STEP_OUTCOMES", 4), ("LONGEST_LAG", 10):
        monkeypatch.setattr(outcomes, name, value)
    api = start(database_url, trainer=False)
    early = receive(api)
    decide(api, labels(5))
    api.label(labels(45, seed=1))
    late = receive(api)
    decide(api, labels(6, seed=2))
    api.label(labels(31, seed=3))
    assert deliveries(api) == []  # A process without the lease leaves it to the trainer.
    start(database_url)
    assert [each["data"]["id"] for each in late.payloads(6)] == [row["id"] for row in labels(6, seed=2)]
    assert len({each["data"]["id"] for each in early.payloads(11)}) == 11

    def cursors():
        with api.database.reading() as connection:
            return connection.scalars(select(webhooks.c.last_event)).all()

    wait_for(lambda: min(cursors()) > 87 - 10, what="the labels without reports to be passed")
    assert len(deliveries(api)) == 17


def test_an_erased_report_is_not_sent_or_listed(start, database_url, receive):
    api = start(database_url, trainer=False)
    (receiver := receive(api)).down()
    decide(api, labels(3))
    api.delete("/labels/0-0").raise_for_status()  # Before its message is queued.
    start(database_url)
    wait_for(lambda: address(api, receiver)["waiting"] == 2)
    api.delete("/labels/0-1").raise_for_status()
    assert [each["payload"]["data"]["id"] for each in deliveries(api)] == ["0-2"]
    wait_for(lambda: address(api, receiver)["failing_since"])
    receiver.up()
    assert summary(receiver.payloads(1)) == [("report.decided", "0-2", "decided", "garden")]
