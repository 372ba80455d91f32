from datetime import UTC, datetime, timedelta

import pytest

from app.labels.rules import period_of
from tests.corpus import labels


def test_a_label_is_queued_once_corrected_and_tied_to_its_text(start, database_url):
    service = start(database_url)
    body = {"id": "a/1", "text": "roses", "label": "garden", "officer": "a.k"}
    first = service.post("/label", json=body)
    assert (first.status_code, first.json()) == (202, {"id": "a/1", "status": "queued", "split": "train", "pending": 1})
    assert service.post("/label", json=body).json() == first.json() | {"status": "duplicate"}
    corrected = service.post("/label", json=body | {"label": "kitchen"}).json()
    assert (corrected["status"], corrected["pending"]) == ("corrected", 2)
    assert service.post("/label", json=body | {"text": "tulips"}).status_code == 409

    case = service.get("/labels/a/1").json()
    assert (case["label"], case["officer"]) == ("kitchen", "a.k")
    assert [decision["label"] for decision in case["history"]] == ["garden", "kitchen"]
    assert service.metrics()["labels"] == {"total": 1, "pending": 2, "trained": 0, "held_out": 0}


def test_one_request_may_label_repeat_and_correct_a_case(start, database_url):
    service = start(database_url)
    rows = [{"id": "1", "text": "roses", "label": label} for label in ("a", "a", "b", "c")]
    assert [receipt["status"] for receipt in service.label(rows)] == ["queued", "duplicate", "corrected", "corrected"]
    assert service.settled(flush=True)["buffer"]["size"] == 1
    assert service.scores(["roses"]) == [{"c": 1.0}]


def test_many_labels_are_taken_all_or_none(start, database_url):
    service = start(database_url)
    service.label(labels(1))
    response = service.post("/label", json={"items": [*labels(3, ("music",), seed=1), {**labels(1)[0], "text": "x"}]})
    assert response.status_code == 409
    assert "items.3.id" in response.json()["detail"]
    assert service.metrics()["labels"]["total"] == 1
    assert [each["name"] for each in service.get("/classes").json()["items"]] == ["garden"]


def test_spellings_of_a_name_are_one_class(start):
    service = start()
    names = ["Grüße", "grüsse", " GRÜSSE ", "Gru\u0308ße"]
    service.label([{"text": f"text {number}", "label": name} for number, name in enumerate(names)])
    assert {case["label"] for case in service.get("/labels").json()["items"]} == {"Grüße"}


def test_fixed_classes_are_named_when_another_is_sent(start):
    service = start(settings={"classes": "Garden, Kitchen"})
    response = service.post("/label", json={"text": "x", "label": "music"})
    assert response.status_code == 422
    assert "Garden, Kitchen" in response.json()["detail"]
    service.label(labels(1))
    assert service.get("/labels/0-0").json()["label"] == "Garden"


def test_the_first_hundred_train_then_a_tenth_is_held_out_and_a_text_keeps_its_split(start):
    service = start(trainer=False)
    rows = labels(1100)
    splits = [receipt["split"] for receipt in service.label(rows)]
    assert set(splits[:100]) == {"train"}
    assert 70 < splits.count("test") < 130
    again = service.label([row | {"id": f"again-{row['id']}", "split": "train"} for row in rows[:300]])
    assert [receipt["split"] for receipt in again] == splits[:300]


def test_times_and_periods_are_in_utc(start, database_url):
    service = start(database_url)
    service.label([{"id": "1", "text": "x", "label": "a", "occurred_at": "2026-03-01T00:30:00+01:00"}])
    case = service.get("/labels/1").json()
    assert (case["period"], case["occurred_at"]) == ("2026-02", "2026-02-28T23:30:00Z")


@pytest.mark.parametrize(
    ("unit", "period"),
    [("day", "2024-12-30"), ("week", "2025-W01"), ("month", "2024-12"), ("quarter", "2024-Q4"), ("year", "2024")],
)
def test_period_names(unit, period):
    assert period_of(datetime(2024, 12, 30, tzinfo=UTC), unit) == period


def test_unstorable_characters_are_replaced_and_others_kept(start, database_url):
    service = start(database_url)
    sent = r'{"items": [{"text": "a\u0000b\ud83d", "label": "x\u0000"}, {"text": "a\\u0000b\n", "label": "007"}]}'
    assert service.post("/label", content=sent, headers={"Content-Type": "application/json"}).status_code == 202
    stored = [(case["text"], case["label"]) for case in service.get("/labels").json()["items"]]
    assert stored == [("a\ufffdb\ufffd", "x\ufffd"), ("a\\u0000b\n", "007")]
    assert service.settled(flush=True)["labels"]["trained"] == 2
    assert service.get("/labels/a%00b").status_code == 404
    assert service.get("/labels", params={"q": "a\0b"}).json()["total"] == 1


def test_a_bad_label_is_refused_by_the_name_of_its_field(start):
    service = start(settings={"max_classes": 1})
    service.label([{"text": "x", "label": "a"}])
    for field, value in [
        ("text", "  "),
        ("text", "x" * 20_001),
        ("text", None),
        ("label", ""),
        ("label", 3),
        ("label", "a second class"),
        ("id", "x" * 101),
        ("id", "x\n"),
        ("occurred_at", 2025),
        ("period", " "),
        ("split", "dev"),
        ("occurred_at", (datetime.now(UTC) + timedelta(days=2)).isoformat()),
        ("occurred_at", "0001-01-01T00:00:00+05:00"),
        ("occurred_at", "yesterday"),
        ("occured_at", "2026-01-01"),
    ]:
        response = service.post("/label", json={"text": "y", "label": "a", field: value})
        assert (response.status_code, response.json()["detail"][: len(field)]) == (422, field)
    assert "items has 1,001" in service.post("/label", json={"items": labels(1001)}).json()["detail"]
    assert service.metrics()["labels"]["total"] == 1
