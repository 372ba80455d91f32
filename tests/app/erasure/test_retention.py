from collections import Counter
from datetime import UTC, datetime
from runpy import run_path

import pytest
from sklearn.metrics import f1_score

from app.database.opening import MIGRATIONS
from app.database.tables import past_scores
from app.erasure.retention import POLICY, Policy, run_retention_if_due
from tests.app.metrics.test_figures import csv_rows
from tests.app.metrics.test_scores import answers, noisy
from tests.corpus import labels
from tests.servers import wait_for


def month(name, seed, train=20, test=10):
    dated = {"occurred_at": f"{name}-15T00:00:00Z"}
    return labels(train, seed=seed, split="train", **dated) + labels(test, seed=seed + 50, split="test", **dated)


def expire(service, monthly=False):
    service.put("/retention", json={"days": 365}).raise_for_status()
    if monthly:
        with service.database.writing() as connection:
            POLICY.write(connection, Policy(days=POLICY.read(connection).days, ran_in="2000-01"))
        wait_for(lambda: not service.post("/retention/run?dry_run=true").json()["cases"])
    else:
        service.post("/retention/run").raise_for_status()


def labels_by_period(service):
    """From the CSV, which must agree with /metrics on the periods and their order."""
    metrics, rows = service.metrics(), [row for row in csv_rows(service) if row["period"] and not row["class"]]
    assert [row["period"] for row in rows] == metrics["period_order"]
    assert Counter(each["period"] for each in metrics["historical_periods"] + metrics["periods"]) == Counter(
        set(metrics["period_order"])
    )
    return [(row["period"], int(row["labels"]), int(row["held_out"])) for row in rows]


@pytest.mark.parametrize("monthly", [False, True])
def test_retention_erases_old_cases_and_keeps_their_scores(start, database_url, monthly):
    service = start(database_url)
    service.label(month("2020-01", 0) + labels(20, seed=2, period="now"))
    before = service.settled()["periods"][0]
    service.put("/holds/0-0").raise_for_status()
    assert service.post("/retention/run").status_code == 409
    service.put("/retention", json={"days": 365}).raise_for_status()
    assert service.post("/retention/run", params={"dry_run": True}).json() == {"cases": 29, "reports": 0}
    assert service.metrics()["labels"]["total"] == 50
    expire(service, monthly)
    after = service.settled(flush=True)
    assert after["historical_periods"] == [before | {"historical": True}]
    assert (after["labels"]["total"], len(after["matrix"])) == (21, 1)
    assert labels_by_period(service) == [("2020-01", 30, 10), ("now", 20, 0)]
    service.delete("/holds/0-0").raise_for_status()
    expire(service)
    assert service.settled()["historical_periods"] == after["historical_periods"]


def test_a_period_that_gains_cases_after_a_run_counts_each_once_and_keeps_its_place(start, database_url):
    service, old = start(database_url), {"occurred_at": "2020-03-15T00:00:00Z", "period": "2020-03"}
    service.label(labels(20, seed=9, period="now"))
    truth, given = [], []
    for seed in 0, 1:
        test = [row | old for row in noisy(20, "c", 20 + seed, "test")]
        service.label(
            [row | old for row in noisy(20, "c", seed, "train")] + test + month(f"2020-0{2 - seed}", 3 + seed)
        )
        service.settled()
        truth, given = truth + [row["label"] for row in test], given + answers(service, test)
        waiting = service.metrics()["historical_periods"]
        expire(service)
        assert service.settled()["historical_periods"][-1]["f1"] == pytest.approx(
            f1_score(truth, given, average="macro")
        )
    assert waiting[-1] == service.metrics()["historical_periods"][-1]
    assert labels_by_period(service) == [("2020-01", 30, 10), ("2020-02", 30, 10), ("2020-03", 80, 40), ("now", 20, 0)]


@pytest.mark.parametrize("monthly", [False, True])
def test_cases_that_still_wait_are_scored_before_they_are_erased(start, monthly):
    service = start()
    service.label(labels(20, seed=9, period="now") + month("2020-01", 0, train=3, test=4))
    expire(service, monthly)
    [kept] = service.settled()["historical_periods"]
    assert (kept["f1"], kept["support"], kept["prequential_support"]) == (1, 4, 3)


def test_retention_that_is_turned_off_just_before_its_monthly_run_erases_nothing(start, monkeypatch):
    service = start()
    service.label(month("2020-01", 0))
    service.settled()
    service.close()
    service = start(service.database_url, trainer=False)
    writing = service.database.writing

    def turned_off_meanwhile():
        with writing() as connection:
            POLICY.write(connection, Policy())
        return writing()

    with writing() as connection:
        POLICY.write(connection, Policy(days=365, ran_in="2000-01"))
    monkeypatch.setattr(service.database, "writing", turned_off_meanwhile)
    run_retention_if_due(service.database)
    with service.database.reading() as connection:
        assert POLICY.read(connection) == Policy()
    assert service.metrics()["labels"]["total"] == 30


def test_a_pause_does_not_hold_retention_up_and_its_cases_are_still_counted(start):
    service = start()
    service.post("/learning/pause").raise_for_status()
    service.label(month("2020-01", 0))
    expire(service)
    assert labels_by_period(service) == [("2020-01", 30, 0)]


def test_a_running_period_stays_among_the_current_ones_with_all_its_cases(start):
    service, year = start(), str(datetime.now(UTC).year)
    service.label([row | {"period": year} for row in month("2020-01", 0) + labels(10, seed=1, officer="ann")])
    expire(service)
    service.label(labels(10, seed=2, period=year, split="test"))
    assert service.settled()["historical_periods"] == []
    assert labels_by_period(service) == [(year, 50, 20)]
    service.label(labels(20, seed=3, period=year))
    service.post("/withdrawals", json={"officer": "ann"}).raise_for_status()
    service.settled()
    assert labels_by_period(service) == [(year, 60, 20)]


def test_when_scores_take_too_long_a_program_gets_its_erasure_and_the_page_is_asked_to_try_again(start, monkeypatch):
    service = start()
    service.label(month("2020-01", 0))
    monkeypatch.setattr("app.erasure.retention.PATIENCE_SECONDS", 0)
    monkeypatch.setattr("app.erasure.retention.ask_for_scores", lambda *_: True)
    counted = service.get("/admin/expiry", params={"days": 365}).json()["counted"]
    assert service.post("/admin/expiry", json=counted).json()["code"] == "scores_not_ready"
    expire(service)
    assert service.metrics()["labels"]["total"] == 0


def test_scores_that_the_first_release_kept_count_no_case_twice(start, database_url):
    service = start(database_url)
    service.label(month("2020-01", 0) + labels(10, seed=9, period="now"))
    service.put("/holds/0-0").raise_for_status()
    expire(service)
    with service.database.writing() as connection:
        figures = connection.execute(past_scores.select()).one().figures
        del figures["through"]
        connection.execute(past_scores.update().values(figures=figures))
        run_path(MIGRATIONS / "versions" / "0005_quick_reads.py")["mark_past_scores"](connection)
    service.label(month("2020-01", 1))
    service.settled(flush=True)
    assert labels_by_period(service)[0] == ("2020-01", 60, 20)
    expire(service)
    assert labels_by_period(service)[0] == ("2020-01", 60, 20)
