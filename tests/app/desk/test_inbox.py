import pytest

from tests.corpus import labels


def test_reports_are_taken_once_and_are_no_labels(start, database_url):
    service = start(database_url)
    one = {"id": "r1", "text": "roses", "link": "https://example.org/1"}
    first, again = service.post("/reports", json=one), service.post("/reports", json=one)
    assert (first.status_code, first.json()) == (202, {"id": "r1", "status": "queued", "waiting": 1})
    assert again.json() == {"id": "r1", "status": "duplicate", "waiting": 1}
    twice = {"id": "r2", "text": "oven\x00"}
    many = service.post("/reports", json={"items": [one, twice, twice, {"text": "roses"}]}).json()
    assert [item["status"] for item in many["items"]] == ["duplicate", "queued", "duplicate", "queued"]
    assert many["waiting"] == 3
    assert service.metrics()["labels"]["total"] == 0


def test_one_bad_report_refuses_all(start):
    service = start(settings={"max_items": 3, "max_text_length": 100})
    [case] = labels(1)
    service.label([case])
    service.post("/reports", json={"items": [{"id": "taken", "text": "a"}, {"id": "gone", "text": "b"}]})
    service.delete("/reports/gone").raise_for_status()
    for bad, status, message in [
        ([{"text": " "}], 422, "items.1.text is blank"),
        ([{"text": "x" * 101}], 422, "max_text_length"),
        ([{"text": "x", "id": "i" * 101}], 422, "items.1.id"),
        ([{"text": "x", "link": "l" * 2001}], 422, "items.1.link"),
        ([{"text": "x", "label": "garden"}], 422, "items.1.label is not a field"),
        ([{"text": "x"}] * 3, 422, "max_items"),
        ([{"text": "x", "id": "taken"}], 409, "another text"),
        ([{"text": "x", "id": case["id"]}], 409, "another text"),
        ([{"text": "b", "id": "gone"}], 409, "erased"),
    ]:
        response = service.post("/reports", json={"items": [{"text": "fine"}, *bad]})
        assert response.status_code == status and message in response.json()["detail"]
    decided = service.post("/reports", json={"id": case["id"], "text": case["text"]}).json()
    assert decided == {"id": case["id"], "status": "duplicate", "waiting": 1}


@pytest.mark.parametrize(
    "name, data", [("a.txt", "Grüße\n\nroses\nroses\n"), ("a.csv", "Kommentar;URL\nGrüße;x\nroses;y\nroses;z\n")]
)
def test_a_file_sent_twice_adds_its_rows_once(start, name, data):
    service = start()
    for status in "queued", "duplicate":
        answer = service.post("/reports/file", files={"file": (name, data.encode())}).json()
        assert [item["status"] for item in answer["items"]] == [status] * 3 and answer["waiting"] == 3
    assert service.post("/desk/next", json={"tab": "a"}).json()["report"]["text"] == "Grüße"
