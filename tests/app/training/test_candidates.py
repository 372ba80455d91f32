"""A candidate from its request to its promotion, and what the rest of the service does meanwhile."""

from itertools import count

import pytest
from sklearn.metrics import f1_score
from sqlalchemy import func, select

from app.access.roles import COMMAND_LINE
from app.database.tables import comparisons, lineages, versions
from app.errors import Conflict
from app.labels.withdrawal import withdraw_case
from app.training.candidates import order_candidate
from app.versions.settings import adopt_settings
from tests.corpus import PROBES, TOPICS, labels
from tests.forked import run
from tests.servers import Client, wait_for
from tests.trial import HELD_OUT, LOG, NAIVE, TRAINED


@pytest.fixture
def service(start, database_url):
    """With a candidate that has been found worse."""
    service = start(database_url)
    service.label(LOG)
    service.settled()
    service.order_candidate(settings=NAIVE)
    service.compared()
    return service


def differences(service, **paging):
    return service.get("/candidate/differences", params=paging).raise_for_status().json()


def answers(service, rows):
    predicted = service.post("/predict", json={"texts": [row["text"] for row in rows]}).json()["predictions"]
    return [each["label"] for each in predicted]


def new_service(start, rows):
    fresh = start(settings=NAIVE)
    fresh.label(rows)
    fresh.settled()
    return fresh


def test_a_promoted_candidate_equals_a_new_service_and_goes_on_learning(service, start):
    before, fresh = service.metrics()["latest_version"], new_service(start, LOG)
    promoted = service.post("/candidate/promote").raise_for_status().json()
    assert service.scores(PROBES) == fresh.scores(PROBES)
    assert promoted["model_version"] == promoted["latest_version"] == promoted["items"][0]["version"] > before
    way_back, restart = promoted["notes"]
    assert way_back == f"It replaces version {before}, which had strategy=replay, update_every=10."
    assert "refuses to start" in restart
    subject = f"{before} → {promoted['latest_version']}, strategy=replay → naive, update_every=10 → 5"
    assert service.get("/audit").json()["items"][0]["subject"] == subject
    with pytest.raises(Conflict, match="learned with strategy=naive"):
        adopt_settings(service.database, None, {"strategy": "replay"})
    assert service.get("/candidate").status_code == 404
    for each in service, fresh:
        each.label(labels(25, seed=4, period="autumn"))
    ours, theirs = service.settled(), fresh.settled()
    for figure in "macro_f1", "matrix", "periods", "updates", "update_every", "labels":
        assert ours[figure] == theirs[figure]
    assert service.scores(PROBES) == fresh.scores(PROBES)


def test_nothing_else_shows_a_candidate(service, start):
    alone, later = start(), labels(20, seed=4, period="autumn")
    alone.label(LOG + later)
    service.label(later)
    candidate, ours, theirs = service.compared(), service.settled(), alone.settled()
    for figure in "macro_f1", "matrix", "periods", "updates", "update_every", "labels", "buffer":
        assert ours[figure] == theirs[figure]
    assert service.scores(PROBES) == alone.scores(PROBES)
    listed = service.get("/models").json()
    assert listed["latest_version"] == candidate["active_version"]
    assert candidate["version"] not in [each["version"] for each in listed["items"]]
    assert service.post(f"/models/{candidate['version']}/rollback").status_code == 404


def test_the_figures_agree_with_scikit_learn_and_the_differences_with_predictions(service, start):
    found, truth = service.compared(), [row["label"] for row in HELD_OUT]
    active, candidate = answers(service, HELD_OUT), answers(new_service(start, LOG), HELD_OUT)
    for name, given in ("f1", candidate), ("active_f1", active):
        assert found[name] == pytest.approx(f1_score(truth, given, average="macro"))
        assert found[f"{name}_interval"][0] < found[name] < found[f"{name}_interval"][1]
        by_class = f1_score(truth, given, average=None, labels=list(TOPICS))
        assert [found["classes"][topic][name] for topic in TOPICS] == pytest.approx(by_class)
    assert found["active_f1"] == service.metrics()["macro_f1"]
    assert found["difference"] == pytest.approx(found["f1"] - found["active_f1"])
    assert (found["verdict"], found["held_out"], found["progress"]) == ("worse", 80, 1)
    assert (found["settings"], found["active_settings"]) == (NAIVE, {"strategy": "replay", "update_every": 10})

    expected = [
        {"id": row["id"], "text": row["text"], "label": row["label"], "candidate": own, "active": theirs}
        for row, own, theirs in zip(HELD_OUT, candidate, active, strict=True)
        if own != theirs
    ][::-1]
    assert found["differing"] == len(expected) > 5
    assert differences(service) == {"items": expected, "total": len(expected)}
    assert differences(service, limit=3, offset=2) == {"items": expected[2:5], "total": len(expected)}


def test_the_same_settings_give_the_same_model_and_a_better_one_is_called_so(service):
    service.post("/candidate/promote").raise_for_status()
    service.order_candidate()
    same = service.compared()
    assert (same["verdict"], same["difference_interval"], same["differing"]) == ("same", [0, 0], 0)
    assert same["meaning"] == "The two models answered all 80 held-out cases alike."
    [note] = service.post("/candidate/promote").json()["notes"]
    assert "the same settings" in note
    service.order_candidate(settings={"strategy": "replay"})
    assert service.compared()["verdict"] == "better"


@pytest.mark.parametrize(
    ("rows", "held_out", "words"),
    [([], 0, "no held-out"), (HELD_OUT[:10], 0, "no held-out"), (HELD_OUT[:10] + TRAINED, 10, "Only 10")],
    ids=["no labels", "nothing to train on", "few"],
)
def test_few_cases_give_a_verdict_that_says_so(start, rows, held_out, words):
    service = start()
    service.label(rows)
    service.order_candidate(settings=NAIVE)
    found = service.compared()
    assert (found["verdict"], found["held_out"], found["difference_interval"]) == ("same", held_out, None)
    assert words in found["meaning"]
    service.post("/candidate/promote").raise_for_status()
    service.label(labels(10, seed=5))
    assert service.settled()["labels"]["pending"] == 0


def test_one_that_has_learned_nothing_is_worse_and_is_not_promoted_until_it_has(start):
    service = start()
    service.label(LOG)
    service.order_candidate(settings={"update_every": 5000})
    found = service.compared()
    assert found["verdict"] == "worse" and "has learned nothing yet" in found["meaning"]
    assert service.post("/candidate/promote").json()["code"] == "candidate_empty"
    service.post("/update").raise_for_status()
    assert service.compared()["held_out"] == 80
    service.post("/candidate/promote").raise_for_status()


def test_one_that_answers_is_better_than_a_model_that_has_learned_nothing(start):
    service = start(settings={"update_every": 80})
    service.label(HELD_OUT + TRAINED[:20])  # The active model's only update is of held-out labels.
    service.order_candidate(settings={"update_every": 10})
    assert service.compared()["verdict"] == "better"


def test_the_request_s_number_outlasts_starting_over_and_guards_against_another_candidate(service):
    old = service.compared()["rebuild"]
    service.delete("/candidate", params={"rebuild": old}).raise_for_status()
    asked = service.post("/rebuild", json={"candidate": True, "by_date": True}).json()
    service.delete("/labels/1-0").raise_for_status()
    found = service.compared()
    assert (found["rebuild"], found["by_date"]) == (asked["rebuild"], True)
    for method, path in ("POST", "/candidate/promote"), ("DELETE", "/candidate"):
        refused = service.request(method, path, params={"rebuild": old})
        assert (refused.status_code, refused.json()["code"]) == (409, "other_candidate")
    service.post("/candidate/promote", params=asked).raise_for_status()


def test_a_rebuild_with_the_values_in_the_note_undoes_a_promotion(start):
    service = start(settings={"update_every": 5})
    service.label(LOG)
    service.settled()
    scores = service.scores(PROBES)
    service.order_candidate(preset="balanced", settings=NAIVE | {"features": "ngrams"})
    service.compared()
    note = service.post("/candidate/promote").json()["notes"][0]
    assert note.endswith("which had preset=fast, update_every=5.") and service.scores(PROBES) != scores
    service.post("/rebuild", json={"preset": "fast", "settings": {"update_every": 5}}).raise_for_status()
    service.settled()
    assert service.scores(PROBES) == scores


def test_the_latest_version_is_marked_below_a_relearned_rollback(start):
    service = start()
    service.label(LOG)
    service.post(f"/models/{service.settled()['model_version']}/rollback").raise_for_status()
    service.delete("/labels/1-0").raise_for_status()
    latest = service.settled()["latest_version"]
    marked = [(each["version"], each["serving"]) for each in service.get("/models").json()["items"] if each["latest"]]
    assert marked == [(latest, False)]


def test_only_cases_that_both_have_reached_are_compared(service):
    service.label(labels(5, seed=4, split="test"))
    found = service.compared()
    assert (found["held_out"], found["pending"], found["active_pending"]) == (80, 0, 5)
    service.post("/update").raise_for_status()
    assert service.compared()["held_out"] == 85


def test_a_verdict_comes_while_labels_keep_coming(start, database_url):
    service, seeds = start(database_url), count(10)
    service.label(LOG)
    service.order_candidate(settings=NAIVE)

    def verdict():
        service.label(labels(10, ("railway", "music"), seed=next(seeds), split="train", period="summer"))
        found = service.get("/candidate").json()
        return found["verdict"] and found

    assert wait_for(verdict)["held_out"] == len(HELD_OUT)


def test_it_is_there_from_the_request_on_and_a_second_is_refused(start, database_url):
    api = start(database_url, trainer=False)
    api.label(LOG)
    for method, path in ("GET", ""), ("GET", "/differences"), ("POST", "/promote"), ("DELETE", ""):
        assert api.request(method, f"/candidate{path}").json()["code"] == "no_candidate"
    assert api.post("/rebuild", json={"candidate": True, "settings": {"replay.sise": 3}}).status_code == 422
    api.order_candidate(settings=NAIVE)
    found = api.get("/candidate").json()
    assert (found["verdict"], found["progress"], found["current"], found["f1"]) == (None, 0, False, None)
    assert not api.metrics()["trainer"]["rebuilding"]
    assert api.post("/rebuild", json={"candidate": True}).json()["code"] == "candidate_exists"
    assert api.post("/candidate/promote").json()["code"] == "candidate_behind"
    assert api.get("/candidate").json() == found


def test_a_dropped_candidate_leaves_nothing(service):
    scores = service.scores(PROBES)
    assert service.delete("/candidate").status_code == 204
    assert service.get("/candidate").status_code == 404

    def rows():
        counted = lineages.c.id, versions.c.lineage_id.distinct(), comparisons.c.version
        with service.database.reading() as connection:
            return [connection.scalar(select(func.count(column))) for column in counted]

    wait_for(lambda: rows() == [1, 1, 0])
    assert service.scores(PROBES) == scores


@pytest.mark.parametrize("change", ["erasure", "withdrawal", "merge"])
def test_a_change_to_the_past_makes_it_start_over(service, start, change):
    differing = differences(service)["items"][0]["id"]
    service.close()
    api = start(service.database_url, trainer=False)
    if change == "erasure":
        for id in differing, "1-0":
            api.delete(f"/labels/{id}").raise_for_status()
        remaining = [row for row in LOG if row["id"] not in {differing, "1-0"}]
    elif change == "withdrawal":
        api.post("/withdrawals", json={"officer": "ana"}).raise_for_status()
        remaining = [row for row in LOG if "officer" not in row]
    else:
        api.post("/classes/merge", json={"name": "kitchen", "into": "garden"}).raise_for_status()
        remaining = [row | {"label": row["label"].replace("kitchen", "garden")} for row in LOG]
    found = api.get("/candidate").json()
    assert (found["verdict"], found["progress"], found["classes"]) == (None, 0, {})
    assert differences(api) == {"items": [], "total": 0}
    assert api.post("/candidate/promote").status_code == 409

    service = start(service.database_url)
    found = service.compared()
    assert set(found["classes"]) == {row["label"] for row in remaining}
    assert found["active_f1"] == service.settled()["macro_f1"]
    service.post("/candidate/promote").raise_for_status()
    assert service.scores(PROBES) == new_service(start, remaining).scores(PROBES)


def test_an_erasure_is_pending_until_the_candidate_has_let_go_of_the_case(service, monkeypatch):
    old = service.compared()["version"]

    def kept():
        with service.database.reading() as connection:
            return connection.scalar(select(func.count()).where(versions.c.version == old))

    with monkeypatch.context() as held_up:
        held_up.setattr("app.versions.lineages.Lineage.must_start_over", lambda *_: False)
        service.delete("/labels/1-0").raise_for_status()
        wait_for(lambda: (now := service.metrics())["evaluated_version"] > old and not now["trainer"]["rebuilding"])
        assert (service.metrics()["erasures_pending"], kept()) == (1, 1)
    service.settled()
    assert kept() == 0


def test_the_differences_follow_renames_and_undone_labels(service):
    first = differences(service)["items"][0]
    service.post("/classes/rename", json={"name": first["active"], "to": "<b>other</b>"}).raise_for_status()
    assert differences(service)["items"][0]["active"] == "<b>other</b>"
    assert "<b>other</b>" in service.compared()["classes"]
    with service.database.writing() as connection:
        withdraw_case(connection, COMMAND_LINE, first["id"])
    assert first["id"] not in [each["id"] for each in differences(service)["items"]]


@pytest.mark.parametrize("ordered", ["before the pause", "during the pause"])
def test_a_pause_holds_the_candidate_too(service, start, ordered):
    later = labels(20, seed=4, period="autumn")
    service.post("/learning/pause").raise_for_status()
    service.label(later)
    if ordered == "during the pause":
        service.delete("/candidate").raise_for_status()
        service.order_candidate(settings=NAIVE)
    found = service.compared()
    assert (found["verdict"], found["pending"], found["active_pending"]) == ("worse", 20, 20)
    service.post("/learning/resume").raise_for_status()
    assert service.compared()["pending"] == 0
    service.post("/candidate/promote").raise_for_status()
    assert service.scores(PROBES) == new_service(start, LOG + later).scores(PROBES)


def test_a_rollback_goes_on_standing(service, start):
    version, scores = service.metrics()["model_version"], service.scores(PROBES)
    service.post(f"/models/{version}/rollback").raise_for_status()
    promoted = service.post("/candidate/promote").raise_for_status().json()
    assert (promoted["rolled_back"], promoted["model_version"]) == (True, version)
    assert f"Version {version} is still served" in promoted["notes"][1]
    assert service.scores(PROBES) == scores
    service.post("/models/resume").raise_for_status()
    assert service.scores(PROBES) == new_service(start, LOG).scores(PROBES)


def test_it_outlasts_a_restart_and_a_backup(service, start, tmp_path):
    found, later = service.compared(), labels(20, seed=4, period="autumn")
    service.close()
    run("backup", tmp_path / "backup", "--database-url", service.database_url)
    run("restore", tmp_path / "backup", "--data-dir", tmp_path / "restored")
    expected = new_service(start, LOG + later).scores(PROBES)
    for url in service.database_url, f"sqlite:///{tmp_path}/restored/replaydesk.sqlite":
        again = start(url)
        assert again.get("/candidate").json() == found
        again.label(later)
        again.compared()
        again.post("/candidate/promote").raise_for_status()
        assert again.scores(PROBES) == expected


def test_one_that_cannot_run_says_why_and_holds_up_nothing(start, database_url):
    service = start(database_url)
    service.label(LOG)
    service.order_candidate(preset="thesis-mlp")
    assert "embeddings" in wait_for(lambda: service.get("/candidate").json()["error"])
    service.delete("/labels/1-0").raise_for_status()
    trainer = service.settled()["trainer"]
    assert (trainer["error"], trainer["rebuild_error"]) == (None, None)
    assert service.get("/candidate").json()["verdict"] is None
    wait_for(lambda: service.post("/candidate/promote").json()["code"] == "candidate_failing")
    service.delete("/candidate").raise_for_status()


def test_paths_on_the_server_are_not_shown(start, tiny_encoder):
    service = start(trainer=False)
    with service.database.writing() as connection:
        order_candidate(connection, COMMAND_LINE, None, {"encoder": str(tiny_encoder)}, by_date=False)
    answer = Client(service.url, service.new_key("monitor")).get("/candidate")
    assert answer.json()["settings"] == {"encoder": None}
    assert str(tiny_encoder) not in answer.text
