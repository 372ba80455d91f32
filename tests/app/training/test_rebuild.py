from tests.corpus import PROBES, labels

OLD = labels(25, seed=1, occurred_at="2024-05-01T00:00:00Z")
NEW = labels(28, ("railway", "garden"), seed=2, occurred_at="2025-05-01T00:00:00Z")


def test_a_rebuild_by_date_equals_a_service_that_got_the_labels_in_that_order(start, database_url):
    service, fresh = start(database_url), start()
    service.label(NEW + OLD)
    assert [each["period"] for each in service.settled()["periods"]] == ["2025-05", "2024-05"]
    service.post("/rebuild", json={"by_date": True}).raise_for_status()
    assert service.settled()["labels"]["pending"] == 3
    service.post("/rebuild").raise_for_status()  # The order holds for later rebuilds too.
    service.settled()
    service.close()

    service, later = start(database_url), labels(17, seed=3, occurred_at="2023-05-01T00:00:00Z")
    service.label(later)
    fresh.label(OLD + NEW + later)
    assert service.settled()["periods"] == fresh.settled()["periods"]
    assert service.scores(PROBES) == fresh.scores(PROBES)


def test_a_rebuild_takes_other_settings_and_the_old_version_can_still_be_served(start):
    service, fresh = start(), start(settings={"replay.size": 3, "update_every": 5})
    for each in service, fresh:
        each.label(OLD)
    version, old = service.settled()["model_version"], service.scores(PROBES)
    assert service.post("/rebuild", json={"settings": {"replay.sise": 3}}).status_code == 422
    assert service.post("/rebuild", json={"settings": {"encoder": "/"}}).status_code == 422
    service.post("/rebuild", json={"settings": {"replay.size": 3, "update_every": 5}}).raise_for_status()
    assert service.settled()["updates"] == fresh.settled()["updates"] == 5
    assert service.scores(PROBES) == fresh.scores(PROBES) != old
    service.post(f"/models/{version}/rollback").raise_for_status()
    assert service.scores(PROBES) == old


def test_a_rebuild_that_cannot_run_is_given_up_and_learning_goes_on(start):
    service = start()
    service.label(OLD)
    service.post("/rebuild", json={"preset": "thesis-mlp"}).raise_for_status()
    metrics = service.settled()
    assert "embeddings" in metrics["trainer"]["rebuild_error"]
    assert (metrics["preset"], metrics["updates"]) == ("fast", 2)


def test_a_second_request_does_not_undo_the_settings_of_an_unfinished_one(start, sqlite_url):
    api = start(sqlite_url, trainer=False)
    api.label(OLD)
    api.post("/rebuild", json={"settings": {"update_every": 5}}).raise_for_status()
    api.post("/rebuild").raise_for_status()
    assert start(sqlite_url).settled()["update_every"] == 5
