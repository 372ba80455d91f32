from pathlib import Path

from app.database.tables import vectors
from app.errors import Unavailable
from app.text import digest
from tests.corpus import PROBES, labels
from tests.servers import wait_for

SECRET = {"id": "secret", "text": "Zebulon lives at Quarry Lane 17 " * 200, "label": "music"}


def test_after_an_erasure_the_service_equals_one_that_never_had_the_case(start, database_url):
    service, fresh = start(database_url), start()
    first, second = (
        labels(20, period="a") + labels(10, seed=1, period="a", split="test"),
        labels(27, seed=2, period="b"),
    )
    service.label(first[:10])
    innocent = service.settled()["latest_version"]
    service.label([SECRET | {"period": "a"}, *first[10:], *second])
    saw_it = service.settled()["latest_version"]

    erased = service.delete("/labels/secret").json()
    assert (erased["erasures_pending"], erased["ends_rollback"]) == (1, False)
    fresh.label(first + second)
    ours, theirs = service.settled(), fresh.settled()
    for figure in "updates", "labels", "buffer", "periods", "matrix":
        assert ours[figure] == theirs[figure]
    assert service.scores(PROBES) == fresh.scores(PROBES)
    kept = [each["version"] for each in service.get("/models").json()["items"]]
    assert [version for version in kept if version <= saw_it] == [innocent]
    assert service.post("/label", json=SECRET).status_code == 409
    assert service.delete("/labels/secret").json()["erased"] == []
    assert service.delete("/labels/secret", params={"same_text": True}).status_code == 409
    assert service.delete("/labels/unknown").status_code == 404


def test_no_byte_of_the_text_or_its_features_remains_in_sqlites_files(start, tiny_encoder):
    service = start(None, "balanced", {"encoder": tiny_encoder})
    service.label(labels(50))
    service.post("/reports", json={"id": SECRET["id"], "text": SECRET["text"]}).raise_for_status()
    service.label([SECRET, *labels(49, seed=1)])
    service.settled()
    with service.database.reading() as connection:
        vector = connection.execute(vectors.select().where(vectors.c.text_id == 51)).one().vector

    def traces():
        files = b"".join(file.read_bytes() for file in Path(service.database.engine.url.database).parent.iterdir())
        return [trace in files for trace in (b"Zebulon", digest(SECRET["text"]).encode(), vector[:32])]

    assert traces() == [True] * 3
    service.delete("/labels/secret").raise_for_status()
    service.settled()
    assert traces() == [False] * 3


def test_erasures_made_while_no_trainer_runs_share_one_rebuild(start, database_url):
    service = start(database_url)
    service.label(labels(20))
    version = service.settled()["latest_version"]
    service.close()
    api = start(database_url, trainer=False)
    for row in labels(20):
        api.delete(f"/labels/{row['id']}").raise_for_status()
    assert api.metrics()["erasures_pending"] == 20
    assert start(database_url).settled()["latest_version"] == version + 1
    api.metrics()
    assert api.scores(["roses"]) == [{}]


def test_an_erased_reports_id_is_refused_as_a_label_too(start, database_url):
    service = start(database_url)
    service.post("/reports", json={"id": SECRET["id"], "text": SECRET["text"]}).raise_for_status()
    service.delete("/reports/secret").raise_for_status()
    assert service.post("/label", json=SECRET).status_code == 409


def test_cases_with_the_same_text_are_listed_and_a_legal_hold_stops_their_erasure(start):
    service = start()
    service.label([SECRET | {"id": id} for id in "abc"])
    assert service.delete("/labels/a").json()["same_text"] == ["b", "c"]
    service.put("/holds/c").raise_for_status()
    assert service.delete("/labels/b", params={"same_text": True}).status_code == 409
    assert service.get("/labels").json()["total"] == 2
    service.delete("/holds/c").raise_for_status()
    assert service.delete("/labels/b", params={"same_text": True}).json()["erased"] == ["b", "c"]


def test_a_route_that_erases_refuses_a_parameter_that_it_does_not_know(start):
    service = start(trainer=False)
    service.label([SECRET | {"occurred_at": "2020-01-15T00:00:00Z"}])
    service.post("/reports", json={"id": "waiting", "text": "roses"}).raise_for_status()
    service.put("/retention", json={"days": 30}).raise_for_status()
    for method, path in ("DELETE", "/labels/secret"), ("DELETE", "/reports/waiting"), ("POST", "/retention/run"):
        for name in "dryrun", "preview":
            refusal = service.request(method, path, params={name: True})
            assert (refusal.status_code, refusal.json()["values"]["field"]) == (422, name)
    assert service.metrics()["erasures_pending"] == 0


def test_a_scrub_that_fails_keeps_the_erasure_pending_but_stops_no_learning(start, monkeypatch):
    service, attempts = start(), []

    def full_disk():
        attempts.append(True)
        raise Unavailable("database_unavailable", "The disk is full.")

    monkeypatch.setattr("app.erasure.scrubbing.RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(service.database, "scrub", full_disk)
        service.label([SECRET])
        service.delete("/labels/secret").raise_for_status()
        wait_for(lambda: attempts)
        service.label(labels(10))
        wait_for(lambda: service.metrics()["updates"] == 1)
        assert service.metrics()["erasures_pending"] == 1
        assert service.get("/audit").json()["items"][0]["action"] == "labelled"
    assert service.settled()["erasures_pending"] == 0
    last = service.get("/audit").json()["items"][0]
    assert (last["actor"], last["action"], last["subject"]) == (
        "erasure",
        "completed erasures",
        "1 complete, 0 pending",
    )
