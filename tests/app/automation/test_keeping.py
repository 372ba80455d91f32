"""Automatic reports are listed, held, erased, expired, exported and backed up."""

import random
from pathlib import Path

import pytest
from sqlalchemy import func, select

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from app.database.tables import automatic_decisions, cases, now, reports
from tests.app.automation.office import choose, outcome, report, state, swapped, taught
from tests.app.automation.test_audits import audits_among
from tests.app.erasure.test_retention import expire
from tests.app.metrics.test_figures import csv_rows
from tests.corpus import labels


def listed(service, **query):
    found = service.get("/reports", params=query).raise_for_status().json()
    return [(each["id"], each["status"], each.get("label")) for each in found["items"]]


def reviewed(service):
    """Automatic reports, with some audits and an appeal decided."""
    choose(service, 0.25)
    random.seed(0)
    audits = audits_among(service, rows := labels(120, seed=1))
    appeal = next(row for row in rows if row not in audits)
    service.label([row | {"split": "test"} for row in swapped([audits[0], appeal]) + audits[1:]])
    service.settled(flush=True)
    return audits[0]["id"], appeal["id"]


def test_they_are_found_held_and_erased(start, database_url):
    service = taught(start(database_url))
    choose(service)
    marked, other = (row | {"text": f"{row['text']} MARKER{row['label']}"} for row in labels(2, seed=1))
    report(service, [marked, other, {"id": "waits", "text": "marker"}])
    automatic = [("1-0", "automatic", "garden"), ("1-1", "automatic", "kitchen")]
    assert listed(service) == [("waits", "queued", None)]
    assert listed(service, status="automatic") == automatic[::-1]
    assert listed(service, q="marker") == [*automatic, *listed(service)]

    service.put("/holds/1-0").raise_for_status()
    assert service.delete("/reports/1-0").json()["code"] == "on_legal_hold"
    service.delete("/holds/1-0").raise_for_status()
    service.delete("/reports/1-0").raise_for_status()
    service.settled()
    assert [outcome(service, "1-0")[field] for field in ("status", "label", "automatic")] == ["erased", None, None]
    assert (listed(service, status="automatic"), state(service)["recent"]["automatic"]) == (automatic[1:], 1)
    assert service.post("/reports/1-0/review").status_code == 409
    if service.database.is_sqlite:
        stored = b"".join(file.read_bytes() for file in Path(service.database.engine.url.database).parent.iterdir())
        assert (b"MARKERgarden" in stored, b"MARKERkitchen" in stored) == (False, True)


def test_retention_erases_them_and_keeps_their_counts_and_the_weighted_scores(start, database_url):
    service = taught(start(database_url), split="train")
    reviewed(service)
    [period] = service.metrics()["period_order"]
    before = [row for row in csv_rows(service) if row["period"]]
    with service.database.writing() as connection:
        long_ago = now().replace(year=2020, day=1)
        connection.execute(reports.update().values(received_at=long_ago))
        connection.execute(cases.update().where(cases.c.weight.is_not(None)).values(occurred_at=long_ago))
    expire(service)
    service.settled()
    assert listed(service, status="automatic") == []
    with service.database.reading() as connection:
        kept = automatic_decisions.c.report_id, reports.c.weight, reports.c.sent_by, cases.c.weight
        assert [connection.scalar(select(func.count(column))) for column in kept] == [0] * 4
    after = [row for row in csv_rows(service) if row["period"] == period]
    assert [row | {"model_version": 0} for row in after] == [row | {"model_version": 0} for row in before]
    assert (before[-1]["appeals"], before[-1]["reversals"]) == ("1", "1")


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx"])
def test_an_export_carries_the_weights(start, format):
    service, fresh = taught(start()), start()
    audit, appeal = reviewed(service)
    file = service.get("/export", params={"format": format}).content
    assert service.get(f"/labels/{appeal}").json()["automatic_label"] == outcome(service, appeal)["automatic"]["label"]
    fresh.post("/import", files={"file": (f"labels.{format}", file)}).raise_for_status()
    assert [fresh.get(f"/labels/{id}").json().get("review_weight") for id in (audit, appeal, "0-0")] == [4, 0, None]
    assert fresh.settled(flush=True)["macro_f1"] == pytest.approx(service.metrics()["macro_f1"])


def test_a_backup_holds_them(start, database_url, tmp_path):
    service = taught(start())
    _, appeal = reviewed(service)
    back_up(service.database, tmp_path / "backup")
    restore(tmp_path / "backup", open_database(locate(tmp_path, database_url)))
    restored = start(database_url)
    assert (state(restored), outcome(restored, appeal)) == (state(service), outcome(service, appeal))
