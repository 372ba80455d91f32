from datetime import UTC, datetime

from tests.corpus import PROBES, labels


def dated(service, id):
    case = service.get(f"/labels/{id}").json()
    return case["occurred_at"][:10], case["period"]


def periods(service):
    return [each["period"] for each in service.settled()["periods"]]


def test_a_date_is_mended_on_request_and_never_by_a_duplicate(start, database_url):
    service, fresh = start(database_url), start()
    rows = labels(20, occurred_at="2025-03-01")
    service.label([rows[0] | {"occurred_at": "2015-03-01"}, rows[1] | {"period": "pilot"}, *rows[2:]])
    assert periods(service) == ["2015-03", "pilot", "2025-03"]
    assert service.label(rows[:1])[0]["status"] == "duplicate" and dated(service, "0-0") == ("2015-03-01", "2015-03")

    for id in "0-0", "0-1":
        service.patch(f"/labels/{id}", json={"occurred_at": "2025-03-02"}).raise_for_status()
    assert [dated(service, id) for id in ("0-0", "0-1")] == [("2025-03-02", "2025-03"), ("2025-03-02", "pilot")]
    fresh.label([rows[0], rows[1] | {"period": "pilot"}, *rows[2:]])
    assert periods(service) == periods(fresh) and service.scores(PROBES) == fresh.scores(PROBES)

    service.delete("/labels/0-2").raise_for_status()
    for id, date, code in ("0-0", "2999-01-01", "date_ahead"), ("0-2", "2025-01-01", "id_erased"):
        assert service.patch(f"/labels/{id}", json={"occurred_at": date}).json()["code"] == code


def test_a_withdrawn_case_that_is_labelled_again_takes_the_new_date(start):
    service, [row] = start(trainer=False), labels(1, officer="ann")
    service.label([row])
    service.post("/withdrawals", json={"officer": "ann"}).raise_for_status()
    service.label([row | {"occurred_at": "2024-05-06"}])
    assert dated(service, row["id"]) == ("2024-05-06", "2024-05")


def test_labels_of_the_past_do_not_end_the_period_that_is_still_running(start, sqlite_url):
    def ends():
        return [name for each in service.get("/models").json()["items"] for name in each["ends_periods"]]

    service, this_month = start(sqlite_url), f"{datetime.now(UTC):%Y-%m}"
    service.label(labels(14) + labels(1, seed=1, occurred_at="2016-12-01") + labels(15, seed=2))
    assert (periods(service), ends()) == (["2016-12", this_month], [])

    service.close()
    service = start(sqlite_url)
    service.label(labels(20, seed=3, occurred_at="2024-01-01") + labels(20, seed=4, occurred_at="2024-02-01"))
    order = ["2016-12", "2024-01", "2024-02", this_month]
    assert (periods(service), ends()) == (order, ["2024-01", "2016-12"])
    matrix = service.settled()["matrix"]
    service.post("/rebuild").raise_for_status()
    assert (periods(service), service.settled()["matrix"]) == (order, matrix)

    service.label(labels(10, seed=5, period="a named one"))
    assert periods(service) == [*order, "a named one"] and set(ends()) == set(order)


def test_one_mistyped_year_does_not_end_an_earlier_month_that_the_office_is_working_through(start):
    service, march = start(), {"occurred_at": "2025-03-01"}
    service.label(labels(14, **march) + labels(1, seed=1, occurred_at="2015-03-01") + labels(15, seed=2, **march))
    assert periods(service) == ["2015-03", "2025-03"]
    assert not any(each["ends_periods"] for each in service.get("/models").json()["items"])
