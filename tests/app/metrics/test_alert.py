import pytest
from sqlalchemy import select

from app.database.tables import evaluations
from app.metrics.evaluator import Evaluator
from tests.corpus import labels
from tests.servers import wait_for


def wrong(count, seed):
    rows = labels(count, ("kitchen",), seed=seed, split="train", officer="hasty")
    return [row | {"label": "garden"} for row in rows]


def spoil(service):
    """Sends good labels, then bad ones until F1 has fallen. Returns the alert."""
    service.label(labels(40) + labels(10, seed=3, officer="other") + labels(40, seed=1, split="test"))
    assert service.settled()["alert"] is None
    service.label(wrong(400, 2))
    alert = service.settled()["alert"]
    assert alert["can_roll_back"]
    return alert


def erase(service, id):
    service.delete(f"/labels/{id}").raise_for_status()
    return service.settled()


def test_it_survives_rebuilds_that_keep_the_bad_labels_and_ends_with_one_that_does_not(start, database_url):
    service = start(database_url)
    baseline = spoil(service)["baseline_version"]
    service.post("/withdrawals", json={"officer": "other"}).raise_for_status()
    alert = service.settled()["alert"]
    assert (alert["baseline_version"], alert["can_roll_back"]) == (baseline, True)
    for id in "0-0", "1-0":
        metrics = erase(service, id)
        alert = metrics["alert"]
        assert (alert["version"], alert["baseline_version"]) == (metrics["latest_version"], baseline)
        assert not alert["can_roll_back"]
    assert service.post(f"/models/{baseline}/rollback").status_code == 404
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    assert service.settled()["alert"] is None
    service.label(wrong(400, 4))
    assert service.settled()["alert"]["can_roll_back"]


@pytest.mark.parametrize("candidate", [False, True])
def test_it_ends_with_an_operators_own_rebuild_or_promotion(start, candidate):
    service = start()
    spoil(service)
    service.post("/rebuild", json={"candidate": candidate}).raise_for_status()
    if candidate:
        wait_for(lambda: service.get("/candidate").json()["verdict"])
        assert service.metrics()["alert"]
        service.post("/candidate/promote").raise_for_status()
        assert service.metrics()["alert"] is None
    assert service.settled()["alert"] is None
    service.label(labels(10, seed=5))
    assert service.settled()["alert"] is None


def test_a_rolled_back_baseline_is_followed_by_its_relearned_successor(start, database_url):
    service = start(database_url)
    first = spoil(service)
    service.post(f"/models/{first['baseline_version']}/rollback").raise_for_status()
    metrics = erase(service, "0-0")
    successor = metrics["model_version"]
    assert successor != first["baseline_version"]
    assert (metrics["alert"]["baseline_version"], metrics["alert"]["can_roll_back"]) == (successor, True)

    def evaluated_baseline():
        with service.database.reading() as connection:
            return connection.scalar(select(evaluations.c.figures))["alert"]["baseline_version"]

    wait_for(lambda: evaluated_baseline() == successor)
    service.post("/models/resume").raise_for_status()
    alert = erase(service, "0-1")["alert"]  # Which leaves only the answers of the successor.
    assert (alert["baseline_version"], alert["can_roll_back"]) == (successor, False)
    assert alert["baseline_f1"] == first["baseline_f1"]


def test_an_evaluation_does_not_bring_back_a_baseline_that_was_cleared_meanwhile(start, monkeypatch):
    service = start()
    spoil(service)
    evaluate = Evaluator._evaluate

    def overtaken(*arguments):
        monkeypatch.undo()
        with service.database.writing() as connection:
            connection.execute(evaluations.update().values(baseline_version=None))
        return evaluate(*arguments)

    monkeypatch.setattr(Evaluator, "_evaluate", overtaken)
    service.label(wrong(10, 4))
    assert service.settled()["alert"] is None
