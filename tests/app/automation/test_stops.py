"""When automatic decisions stop by themselves, and which model a threshold belongs to."""

import random
from datetime import timedelta

from app.database.tables import automatic_decisions, now
from tests.app.automation.office import choose, hard, report, state, statuses, swapped, taught
from tests.app.automation.test_audits import audits_among
from tests.corpus import labels
from tests.servers import wait_for


def thresholds(service):
    return {name: each["threshold"] for name, each in state(service)["classes"].items()}


def test_audits_that_wait_too_long_or_pile_up_stop_it_until_they_are_done(start, database_url):
    service = taught(start(database_url))
    choose(service, 1)
    report(service, audits := labels(4, seed=1))
    assert choose(service, max_waiting_audits=3)["stopped"] == "audits_overdue"
    assert statuses(service, labels(2, seed=2)) == {"queued"}
    assert "replaydesk_automation_stopped 1.0" in service.get("/metrics/prometheus").text
    assert choose(service)["stopped"] is None
    with service.database.writing() as connection:
        connection.execute(automatic_decisions.update().values(made_at=now() - timedelta(days=5)))
    assert (state(service)["stopped"], statuses(service, labels(2, seed=3))) == ("audits_overdue", {"queued"})
    service.label(audits)
    assert statuses(service, labels(2, seed=4)) == {"automatic"}


def test_an_alert_stops_it_and_a_few_heavy_audits_do_not_hide_the_fall(start, database_url):
    service = taught(start(database_url))
    choose(service, 0.05)
    random.seed(0)
    audits = audits_among(service, labels(60, seed=4))
    service.label([row | {"split": "test"} for row in labels(60, seed=1) + audits])
    assert service.settled(flush=True)["periods"][0]["weighted"]
    assert choose(service)["stopped"] is None
    service.label(swapped(labels(600, seed=2, split="train")))
    assert service.settled()["alert"]
    assert (state(service)["stopped"], statuses(service, labels(2, seed=3))) == ("alert", {"queued"})


def test_it_stops_soon_after_the_classes_swap_their_meaning(start):
    service = taught(start())
    choose(service)
    service.label(swapped(labels(20, seed=1, split="train")))
    assert service.settled()["alert"] is None
    assert {each["state"] for each in state(service)["classes"].values()} == {"gone_wrong"}
    assert statuses(service, labels(2, seed=2)) == {"queued"}


def test_wrong_audits_stop_their_class_even_while_nothing_is_learned(start):
    service = taught(start())
    service.post("/learning/pause").raise_for_status()
    choose(service, 1)
    report(service, audits := labels(8, ("garden",), seed=1))
    service.label(swapped(audits))
    choose(service)
    assert [each["status"] for each in report(service, labels(2, seed=2))] == ["queued", "automatic"]


def test_a_model_that_cannot_tell_an_unfamiliar_text_decides_nothing(start, tiny_encoder):
    service = taught(start(None, "balanced", {"encoder": tiny_encoder, "features": "encoder"}), 20)
    assert choose(service)["stopped"] == "no_ngrams"


def test_thresholds_belong_to_the_served_version(start):
    service = taught(start())
    first = choose(service)
    early = thresholds(service)
    service.label(hard(60, seed=1) + labels(40, seed=1))
    service.settled()
    later = thresholds(service)
    assert later != early

    service.post(f"/models/{first['model_version']}/rollback").raise_for_status()
    assert thresholds(service) == early
    service.post("/models/resume").raise_for_status()
    service.post("/rebuild").raise_for_status()
    service.settled()
    assert thresholds(service) == later  # The same labels in the same order.

    service.order_candidate(settings={"linear.bayes": 0.5})
    service.compared()
    assert thresholds(service) == later
    service.post("/candidate/promote").raise_for_status()
    assert thresholds(service)["garden"] not in {None, later["garden"]}
    assert "automatic" in statuses(service, labels(20, seed=2))

    service.post(f"/models/{first['model_version']}/rollback").raise_for_status()
    assert set(thresholds(service).values()) == {None}  # Its lineage has ended.
    assert statuses(service, labels(20, seed=3)) == {"queued"}


def test_it_waits_until_withdrawn_labels_are_unlearned(start, sqlite_url):
    trainer = taught(start(sqlite_url))
    trainer.label(labels(1, seed=1, officer="careless"))
    trainer.close()
    service = start(sqlite_url, trainer=False)
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    assert choose(service)["stopped"] == "withdrawal"
    start(sqlite_url)
    wait_for(lambda: state(service)["stopped"] is None)
