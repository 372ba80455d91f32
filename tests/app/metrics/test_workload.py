from datetime import UTC, datetime, timedelta

import pytest

from app.database.tables import now, reports
from app.metrics import workload as counting
from tests.app.automation.office import choose, report, taught
from tests.app.desk.steps import send
from tests.corpus import labels

NOON = datetime(2030, 3, 10, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)


def workload(service, **params):
    return service.get("/workload", params=params).raise_for_status().json()


def totals(found):
    fields = "arrived", "decided_by_person", "decided_automatically"
    return [sum(day[field] for day in found["days"]) for field in fields]


def date(service, id, **times):
    with service.database.writing() as connection:
        connection.execute(reports.update().where(reports.c.public_id == id).values(times))


def test_an_empty_inbox_has_days_of_zeros_and_the_days_are_bounded(start):
    service = start(trainer=False)
    found = workload(service)
    assert (len(found["days"]), totals(found), found["backlog"]) == (30, [0, 0, 0], 0)
    assert found["oldest_seconds"] is found["median_seconds"] is None
    assert [service.get(f"/workload?days={days}").status_code for days in (0, 366, 367, "x")] == [422, 200, 422, 422]


def test_days_backlog_and_waiting_times(start, database_url, monkeypatch):
    service, rows = start(database_url, trainer=False), labels(6)
    monkeypatch.setattr(counting, "now", lambda: NOON)
    send(service, [*rows[:5], rows[5] | {"urgent": True}])
    service.label(rows[:4])
    hours_ago = [(100, 90), (40, 30), (13, 12), (12, 8), (5, None), (1, None)]  # Twelve hours ago was midnight.
    for row, (arrived, decided) in zip(rows, hours_ago, strict=True):
        date(service, row["id"], arrived_at=NOON - arrived * HOUR, decided_at=decided and NOON - decided * HOUR)
    found = workload(service, days=2)
    assert found == {
        "days": [
            {"day": "2030-03-09", "arrived": 1, "decided_by_person": 1, "decided_automatically": 0},
            {"day": "2030-03-10", "arrived": 3, "decided_by_person": 2, "decided_automatically": 0},
        ],
        "backlog": 2,
        "urgent": 1,
        "oldest_seconds": 5 * 3600,
        "median_seconds": 4 * 3600,
        "median_of": 3,
    }

    monkeypatch.setattr(counting, "MOST_TIMED", 2)
    assert workload(service)["median_seconds"] == 2.5 * 3600
    service.delete("/labels/0-3").raise_for_status()
    service.delete("/reports/0-4").raise_for_status()
    found = workload(service, days=1)
    assert (totals(found), found["backlog"], found["oldest_seconds"]) == ([1, 1, 0], 1, 3600)


def test_an_automatic_report_waits_only_from_its_appeal_on(start):
    service, rows = taught(start()), labels(10, seed=7)
    choose(service)
    automatic = [row for row, receipt in zip(rows, report(service, rows), strict=True) if receipt["status"] != "queued"]
    service.label([row for row in rows if row not in automatic])
    assert totals(workload(service)) == [10, 10 - len(automatic), len(automatic)]

    appealed = automatic[0]
    date(service, appealed["id"], arrived_at=now() - 100 * HOUR)
    service.post(f"/reports/{appealed['id']}/review").raise_for_status()
    found = workload(service)
    assert (found["backlog"], totals(found)[2]) == (1, len(automatic) - 1)
    assert found["oldest_seconds"] == pytest.approx(0, abs=3600)
    service.label([appealed])
    assert workload(service)["median_seconds"] == pytest.approx(0, abs=3600)
