import time

import numpy as np
import pytest

from app.errors import Conflict, Invalid
from app.jobs import POLL_SECONDS
from cl_engine import EngineError, Example, Learner, Settings
from cl_engine.training import Training
from tests.corpus import PROBES, labels
from tests.servers import wait_for
from tests.stores import damage, unused_chunks


def let_the_trainer_look():
    time.sleep(4 * POLL_SECONDS)


def test_every_tenth_label_makes_an_update(start, database_url):
    service, rows = start(database_url), labels(25)
    service.label(rows[:9])
    let_the_trainer_look()
    assert service.metrics()["updates"] == 0
    service.label(rows[9:10])
    assert service.settled()["updates"] == 1
    assert service.post("/predict", json={"text": "roses"}).json()["model_version"] == 1
    service.label(rows[10:])
    metrics = service.settled()
    assert (metrics["updates"], metrics["labels"]) == (2, {"total": 25, "pending": 5, "trained": 20, "held_out": 0})
    assert service.settled(flush=True)["updates"] == 3
    service.post("/update").raise_for_status()
    let_the_trainer_look()
    assert service.metrics()["updates"] == 3


def test_the_service_learns_what_the_library_learns(start):
    service, learner = start(), Learner(Settings.of("fast"))
    service.label(labels(60))
    learner.learn(Example(**row) for row in labels(60))
    service.settled()
    assert service.scores(PROBES) == [prediction.scores for prediction in learner.predict(PROBES)]


def test_held_out_labels_and_corrections_count_toward_the_ten(start):
    service = start()
    service.label(labels(10, seed=1, split="test"))
    metrics = service.settled()
    assert (metrics["updates"], metrics["macro_f1"], metrics["matrix"]) == (1, None, [])
    assert service.scores(["roses"]) == [{}]
    service.label(labels(10))
    service.label([row | {"label": "music"} for row in labels(10)])
    metrics = service.settled()
    assert (metrics["updates"], metrics["buffer"]["size"], metrics["labels"]["trained"]) == (3, 10, 10)


def test_one_class_and_odd_texts_never_stall_the_queue(start):
    service = start()
    odd = ["???", "the a", "🙂", "\u200b", "\ufffd", "x" * 20_000, "a\nb\n", "null", "0", "ﷺ" * 20_000]
    service.label([{"text": text, "label": "only"} for text in odd])
    assert service.settled()["labels"]["pending"] == 0
    assert service.scores(odd) == [{"only": 1.0}] * len(odd)


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_a_restart_changes_neither_scores_nor_further_learning(start, database_url, preset, tiny_encoder):
    settings = {"encoder": tiny_encoder, "buffer.size": 30}
    first, second = labels(55, period="a"), labels(65, ("railway", "garden"), seed=1, period="b")
    service, steady = start(database_url, preset, settings), start(None, preset, settings)
    for each in service, steady:
        each.label(first)
        each.settled()
    before = service.scores(PROBES)
    service.close()
    service = start(database_url, None)
    assert service.scores(PROBES) == before
    for each in service, steady:
        each.label(second)
    assert service.settled()["matrix"] == steady.settled()["matrix"]
    assert service.scores(PROBES) == steady.scores(PROBES)


def test_other_settings_need_a_rebuild(start, sqlite_url, tiny_encoder):
    service = start(sqlite_url)
    service.label(labels(1))
    with pytest.raises(Conflict, match="replaydesk rebuild --preset balanced"):
        start(sqlite_url, "balanced", {"encoder": tiny_encoder})
    with pytest.raises(Conflict, match=r"replaydesk rebuild --set replay\.size=5"):
        start(sqlite_url, "fast", {"replay.size": 5})


def test_a_failed_start_leaves_the_preset_open(start, sqlite_url, tmp_path):
    with pytest.raises(EngineError, match="lacks"):
        start(sqlite_url, "balanced", {"encoder": tmp_path})
    assert start(sqlite_url, "fast").metrics()["preset"] == "fast"


def test_strategies_for_experiments_are_refused(start):
    with pytest.raises(Invalid, match="replaydesk experiment"):
        start(settings={"strategy": "cumulative"})


def test_pruning_keeps_the_recent_versions_and_each_periods_last(start, database_url):
    service = start(database_url, settings={"keep_versions": 2})
    for seed, period in enumerate("aabbbbb"):
        service.label(labels(10, seed=seed, period=period))
        service.settled()
    kept = service.get("/models").json()["items"]
    assert [(each["version"], each["ends_periods"]) for each in kept] == [(7, []), (6, []), (2, ["a"])]
    assert not unused_chunks(service.database)


def test_a_periods_end_that_is_stored_anew_leaves_none_of_its_old_chunks(start, database_url):
    service = start(database_url, settings={"keep_versions": 20})
    for seed, period in enumerate("aaaabbbbc"):
        service.label(labels(10, seed=seed, period=period))
        service.settled()
        assert not unused_chunks(service.database)


def test_a_rollback_serves_the_old_version_while_learning_goes_on(start, database_url):
    service = start(database_url, settings={"keep_versions": 2})
    service.label(labels(10))
    service.settled()
    old = service.scores(PROBES)
    assert service.post("/models/9/rollback").status_code == 404
    service.post("/models/1/rollback").raise_for_status()
    for seed in 1, 2, 3:
        service.label(labels(10, seed=seed))
        metrics = service.settled()
    assert (metrics["model_version"], metrics["latest_version"]) == (1, 4)
    assert service.scores(PROBES) == old
    service.post("/models/resume").raise_for_status()
    assert service.post("/predict", json={"text": "roses"}).json()["model_version"] == 4


def test_a_pause_holds_labels_back_even_through_a_rebuild(start):
    service, steady = start(), start()
    service.label(labels(20))
    service.settled()
    service.post("/learning/pause").raise_for_status()
    service.label(labels(20, seed=1))
    assert service.post("/update").status_code == 409
    service.post("/rebuild").raise_for_status()
    wait_for(lambda: not service.metrics()["trainer"]["rebuilding"])
    let_the_trainer_look()
    assert service.metrics()["labels"] == {"total": 40, "pending": 20, "trained": 20, "held_out": 0}
    service.post("/learning/resume").raise_for_status()
    steady.label(labels(20) + labels(20, seed=1))
    assert service.settled()["updates"] == steady.settled()["updates"] == 4
    assert service.scores(PROBES) == steady.scores(PROBES)


def test_an_update_that_gives_nan_is_not_published_but_shown_and_retried(start, monkeypatch):
    service, steady, update = start(), start(), Training.update
    steady.label(labels(20))
    service.label(labels(20)[:10])
    steady.settled(), service.settled()

    def poisoned(training, examples):
        predicted = update(training, examples)
        training.classifier.first.model.state()["regression"]["weights"][:] = np.nan
        return predicted

    with monkeypatch.context() as patch:
        patch.setattr(Training, "update", poisoned)
        service.label(labels(20)[10:])
        assert "finite" in wait_for(lambda: service.metrics()["trainer"]["error"])
        assert service.metrics()["latest_version"] == 1
    assert service.settled()["trainer"]["error"] is None
    assert service.scores(PROBES) == steady.scores(PROBES)


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_damaged_checkpoint_is_relearned_from_the_log(start, database_url, rebuilt):
    service = start(database_url)
    for seed in range(3):
        service.label(labels(10, seed=seed))
        service.settled()
    if rebuilt:
        service.post("/rebuild").raise_for_status()
    damaged, scores = service.settled()["latest_version"], service.scores(PROBES)
    damage(service.database, damaged)
    service.close()

    service = start(database_url)
    wait_for(lambda: service.metrics()["model_version"] > damaged)
    assert f"version {damaged} was damaged" in service.settled()["trainer"]["notice"]
    assert service.scores(PROBES) == scores
