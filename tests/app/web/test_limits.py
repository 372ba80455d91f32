"""Limits are checked before the work, and a misspelled filter is not taken for no filter."""

import pytest

from tests.corpus import labels


@pytest.mark.parametrize(
    ("path", "field"),
    [("/label", "items"), ("/reports", "items"), ("/predict", "texts"), ("/label-studio/predict", "tasks")],
)
def test_entries_are_counted_before_any_is_validated(start, path, field):
    refusal = start(settings={"max_items": 3}, trainer=False).post(path, json={field: [1] * 4}).json()
    assert (refusal["code"], refusal["values"]) == ("too_many_items", {"field": field, "count": 4, "limit": 3})


def test_of_very_many_unknown_fields_only_the_first_is_looked_at(start):
    body = {"text": "a", "label": "b"} | {f"field{number}": 1 for number in range(1000)}
    faults = start(trainer=False).post("/label", json=body).json()["faults"]
    assert [(fault["code"], fault["values"]) for fault in faults] == [("unknown_field", {"field": "field0"})]


def test_a_body_of_unknown_length_is_refused_at_the_limit(start):
    service = start(settings={"max_body_bytes": 100}, trainer=False)
    for path in "/label", "/predict":
        response = service.post(path, content=iter([b" " * 60] * 3), headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["code"]) == (413, "body_too_large")


def test_a_listing_refuses_a_near_miss_of_a_filter_and_passes_over_a_clients_own_parameters(start):
    service = start(trainer=False)
    for path in "/labels?lable=a", "/labels?Period=a", "/labels?officers=a", "/reports?Q=a", "/audit?befor=1":
        assert service.get(path).json()["code"] == "misspelled_filter"
    for path in "/labels", "/reports", "/audit", "/metrics":
        assert service.get(path, params={"_": 1, "page": 2, "format": "json", "trace_id": "a", "v": 3}).is_success


def test_the_inbox_is_paged_past_a_thousand(start):
    service = start(trainer=False)
    for rows in labels(1000), labels(2, seed=1):
        service.post("/reports", json={"items": [{"id": row["id"], "text": row["text"]} for row in rows]})
    page = service.get("/reports", params={"limit": 1000, "offset": 1000}).json()
    assert ([report["id"] for report in page["items"]], page["total"]) == (["1-0", "1-1"], 1002)


def test_no_example_of_the_api_page_stores_anything(start):
    service = start(trainer=False)
    for path in "/label", "/reports":
        schema = service.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]["content"]
        [example] = schema["application/json"]["schema"]["examples"]
        assert service.post(path, json=example).json()["code"] == "blank"
    assert service.get("/classes").json()["items"] == service.get("/reports").json()["items"] == []
