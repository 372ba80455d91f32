"""Withdrawing labels, and renaming and merging classes."""

from datetime import UTC, datetime

import pytest

from tests.corpus import PROBES, labels

THREE = ("garden", "kitchen", "music")


def test_withdrawing_an_officer_restores_what_they_overwrote(start, database_url):
    service, fresh = start(database_url), start()
    good = labels(40, officer="careful")
    service.label(good)
    service.label([good[0] | {"label": "music", "officer": "hasty"}, *labels(19, ("music",), seed=1, officer="hasty")])
    service.settled()
    assert service.post("/withdrawals", json={"officer": "hasty", "dry_run": True}).json() == {"labels": 20}
    assert service.metrics()["labels"]["total"] == 59

    assert service.post("/withdrawals", json={"officer": "hasty"}).json() == {"labels": 20}
    assert service.settled()["labels"] == {"total": 40, "pending": 0, "trained": 40, "held_out": 0}
    restored = service.get("/labels/0-0").json()
    assert (restored["label"], restored["officer"]) == ("garden", "careful")
    fresh.label(good[1:] + good[:1])
    fresh.settled()
    assert service.scores(PROBES) == fresh.scores(PROBES)


def test_withdrawing_a_time_span_and_labelling_again(start):
    service = start()
    service.label(labels(10))
    since = datetime.now(UTC).isoformat()
    service.label(labels(10, seed=1))
    assert service.post("/withdrawals", json={}).status_code == 422
    assert service.post("/withdrawals", json={"since": since}).json() == {"labels": 10}
    assert service.settled()["buffer"]["size"] == 10
    assert {receipt["status"] for receipt in service.label(labels(10, seed=1))} == {"queued"}
    assert service.settled()["buffer"]["size"] == 20


def test_repeating_a_withdrawal_spares_the_labels_that_it_restored(start):
    service, [row] = start(), labels(1)
    service.label([row])
    span = {"since": datetime.now(UTC).isoformat()}
    service.label([row | {"label": "music"}])
    assert [service.post("/withdrawals", json=span).json()["labels"] for _ in range(2)] == [1, 0]
    assert service.get("/labels/0-0").json()["label"] == "garden"


def test_a_renamed_class_keeps_its_old_name_as_an_alias(start):
    service = start()
    service.label(labels(20))
    service.settled()
    [before] = service.scores(["roses"])
    assert service.post("/classes/rename", json={"name": "garden", "to": "Kitchen"}).status_code == 409
    service.post("/classes/rename", json={"name": "garden", "to": "Plants"}).raise_for_status()
    assert service.scores(["roses"]) == [{"Plants": before["garden"], "kitchen": before["kitchen"]}]
    assert service.label(labels(1))[0]["status"] == "duplicate"


def test_merged_classes_answer_as_one_at_once_and_are_relearned_as_one(start, database_url):
    service, fresh = start(database_url), start()
    rows = labels(30, THREE)
    service.label(rows)
    version = service.settled()["model_version"]
    [before] = service.scores(["violin"])
    service.post(f"/models/{version}/rollback").raise_for_status()
    service.post("/classes/merge", json={"name": "music", "into": "kitchen"}).raise_for_status()
    assert service.scores(["violin"])[0]["kitchen"] == pytest.approx(before["music"] + before["kitchen"])

    service.settled()
    service.post("/models/resume").raise_for_status()
    fresh.label([row | {"label": row["label"].replace("music", "kitchen")} for row in rows])
    fresh.settled()
    assert service.scores(PROBES) == fresh.scores(PROBES)
