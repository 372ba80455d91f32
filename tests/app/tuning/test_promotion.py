"""From a request to a served encoder, and what may stand in the way."""

import numpy as np
import pytest
from sqlalchemy import select

from app.access.roles import COMMAND_LINE
from app.database.tables import cases, doubts, lineages, prequential, tuning_cases
from app.training.requests import order_rebuild, set_paused
from app.training.run import Run
from app.versions.answers import Answers
from app.versions.loading import Loader
from cl_engine import EngineError, Learner
from cl_engine.errors import SettingsError
from tests.app.tuning.steps import ENDLESS, KEPT_OUT, ROWS, SEEN, TEXTS, accuracy, ask, listed, remains, tuning
from tests.corpus import FORM, answered, labels, negated
from tests.forked import run
from tests.servers import wait_for


def test_a_tuning_learns_what_the_frozen_encoder_cannot(labelled, start, database_url):
    service = labelled(database_url)
    replica = start(database_url, None, trainer=False)
    assert accuracy(service) < 0.65
    assert service.get("/tunings").json() == {"enabled": True, "labels": 300, "next_at": 1000, "items": []}
    assert ask(service) == ask(service) == 1
    done = tuning(service, 1, status="promoted")
    assert (done["in_use"], done["cases"], done["trial"]["kept_out"]) == (True, len(SEEN), len(KEPT_OUT))
    assert done["trial"]["f1"] > 0.9 > done["trial"]["rival_f1"]
    assert service.settled()["macro_f1"] > 0.95
    wait_for(lambda: accuracy(replica) > 0.95 and replica.scores(TEXTS) == service.scores(TEXTS))
    actions = [each["action"] for each in service.get("/audit").json()["items"] if "tuning" in each["action"]]
    assert sorted(actions) == ["asked for a tuning", "promoted a tuning"]


def public_ids(service, table):
    with service.database.reading() as connection:
        return set(connection.scalars(select(cases.c.public_id).join(table)))


def test_only_unseen_cases_are_evidence_and_learning_goes_on(tuned):
    service = tuned()
    assert public_ids(service, tuning_cases) == {row["id"] for row in SEEN}
    later = labels(30, ("railway",), seed=5, split="train", occurred_at="2025-03-02T10:00:00Z")
    service.label(later)
    [period] = service.settled()["periods"]
    unseen = {row["id"] for row in KEPT_OUT + later} - {row["id"] for row in ROWS[:10]}
    assert (public_ids(service, prequential), period["prequential_support"]) == (unseen, len(unseen))
    wait_for(lambda: service.post("/predict", json={"text": "ticket delay"}).json()["label"] == "railway")
    assert service.get("/model-card").json()["model"]["tuned_on"] == len(SEEN)


def test_doubts_come_from_the_published_encoder(tuned):
    """The tuned one knows every label, and would doubt none."""
    service = tuned()
    service.settled()
    with service.database.writing() as connection:
        connection.execute(doubts.delete())
    service.post("/rebuild").raise_for_status()
    doubtful = wait_for(lambda: service.get("/labels?order=doubtful&limit=1000").json()["items"])
    assert len(doubtful) > 30


def test_the_next_tuning_starts_when_the_labels_have_grown(tuned):
    service = tuned(run_tuner=True)
    service.label(negated(149, seed=2, split="train"))
    service.settled()
    assert (service.get("/tunings").json()["next_at"], len(listed(service))) == (450, 1)
    service.label(negated(1, seed=3, split="train"))
    second = tuning(service, 2, lambda found: found["status"] in {"promoted", "lost"})
    assert second["trial"]["rival_f1"] > 0.9  # Its rival was the first tuning.
    assert service.get("/tunings").json()["next_at"] == 675


def test_labels_that_take_the_place_of_erased_ones_count_as_growth(tuned):
    service = tuned()
    for row in KEPT_OUT[:20]:
        service.delete(f"/labels/{row['id']}").raise_for_status()
    service.label(negated(20, seed=2, split="train"))
    assert service.get("/tunings").json() | {"items": []} == {
        "enabled": True,
        "labels": 300,
        "next_at": 420,
        "items": [],
    }


def test_labels_that_wait_for_a_rare_update_do_not_hold_it_up(labelled):
    service = labelled(changes=ENDLESS | {"update_every": 170}, rows=ROWS)
    assert service.metrics()["labels"]["trained"] == 170
    tuning(service, ask(service), status="running")


def test_versions_from_before_and_after_it_are_scored_side_by_side(tuned):
    """As the alert does with its baseline."""
    service = tuned()
    with service.database.reading() as connection:
        ids = np.array(connection.scalars(select(cases.c.id).filter_by(split="train")).all())
        heads = connection.scalars(select(lineages.c.head_version).order_by(lineages.c.id)).all()
    answers = Answers(service.database, Loader(service.database, {}))
    before, after = (answers.of(head, ids)[1] for head in heads)
    assert (len(before), len(after), (before == after).all()) == (340, 340, False)


def test_one_that_is_no_better_is_not_served(tuned):
    """The same cases give the same encoder again, whose vectors must go on being cached."""
    service = tuned(run_tuner=True)
    before = service.settled()["model_version"]
    tuning(service, ask(service), status="lost")
    wait_for(lambda: remains(service.database, 2)[:2] == (0, 0))
    assert (service.settled()["model_version"], listed(service)[0]["in_use"]) == (before, True)
    assert remains(service.database, 1) == (1, len(SEEN), 340)
    service.label(negated(10, seed=2))
    wait_for(lambda: remains(service.database, 1)[2] == 350)


def test_it_waits_for_a_candidate_a_pause_and_a_rollback(labelled):
    service = labelled()
    version = service.metrics()["model_version"]
    service.order_candidate(settings={"seed": 1})
    service.compared()
    service.post(f"/models/{version}/rollback").raise_for_status()
    service.post("/learning/pause").raise_for_status()
    ask(service)
    ends = {"candidate": "DELETE /candidate", "pause": "POST /learning/resume", "rollback": "POST /models/resume"}
    for obstacle, end in ends.items():
        tuning(service, 1, status="waiting", waits_for=obstacle)
        assert service.post("/tunings").json()["code"] == "tuning_waits"
        assert (service.settled()["latest_version"], accuracy(service) < 0.65) == (version, True)
        service.request(*end.split()).raise_for_status()
    tuning(service, 1, status="promoted")
    wait_for(lambda: accuracy(service) > 0.95)


def test_rebuilds_and_candidates_keep_the_encoder_until_tuning_is_switched_off(tuned):
    service = tuned()
    service.post("/rebuild", json={"settings": {"seed": 1}}).raise_for_status()
    assert service.settled()["macro_f1"] > 0.95
    service.order_candidate(settings={"seed": 2})
    assert service.compared()["f1"] > 0.95
    service.post("/candidate/promote").raise_for_status()
    assert (service.settled()["macro_f1"] > 0.95, listed(service)[0]["in_use"]) == (True, True)

    earlier = service.metrics()["model_version"]
    service.post("/admin/tuning", json={"on": False}).raise_for_status()
    metrics = service.settled()
    assert (metrics["preset"], metrics["macro_f1"] < 0.7, listed(service)[0]["in_use"]) == ("balanced", True, False)
    service.post(f"/models/{earlier}/rollback").raise_for_status()
    assert accuracy(service) > 0.95


def test_an_encoder_goes_with_the_last_version_that_needs_it(tuned):
    service = tuned(keep_versions=2)
    service.post("/rebuild", json={"preset": "fast"}).raise_for_status()
    for seed in range(2, 5):
        service.label(negated(10, seed=seed, split="train", occurred_at="2025-03-02T10:00:00Z"))
        service.settled()
    wait_for(lambda: remains(service.database, 1) == (0, 0, 0))
    with service.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM vectors").scalar() == 0


def test_all_questions_of_a_form_are_tuned_at_once(labelled):
    service = labelled(changes={"tuning.passes": 40}, rows=[])
    service.put("/form", json={"questions": [*FORM["questions"], {"key": "about", "kind": "many"}]}).raise_for_status()
    asked = [{"id": row["id"], "text": row["text"], "answers": {"about": [row["label"]]}} for row in ROWS]
    service.label([row | {"split": "train"} for row in answered(20, seed=4) + asked])
    tuning(service, ask(service), status="promoted")

    def answers():
        predictions = service.post("/predict", json={"texts": [row["text"] for row in KEPT_OUT]}).json()["predictions"]
        return [each["answers"]["about"]["labels"] for each in predictions]

    wait_for(lambda: answers() == [[row["label"]] for row in KEPT_OUT])


def test_a_diverging_tuning_changes_nothing_and_is_not_repeated(labelled):
    service = labelled(changes={"tuning.rate": 1e9, "tuning.least": 300}, rows=ROWS)
    before = service.scores(TEXTS)
    assert "diverged" in tuning(service, 1, status="failed")["reason"]
    wait_for(lambda: remains(service.database, 1) == (0, 0, 0))
    assert (service.scores(TEXTS), service.get("/tunings").json()["next_at"]) == (before, 450)


def test_an_encoder_that_the_trainer_cannot_learn_with_holds_up_nothing(labelled, monkeypatch):
    service, load = labelled(), Run._load

    def fail_with_a_tuning(self, lineage):
        if lineage.tuning_id:
            raise MemoryError
        return load(self, lineage)

    monkeypatch.setattr(Run, "_load", fail_with_a_tuning)
    assert "MemoryError" in tuning(service, ask(service), status="failed")["reason"]
    service.delete(f"/labels/{KEPT_OUT[0]['id']}").raise_for_status()
    assert service.settled()["trainer"]["error"] is None


def test_an_order_that_cannot_run_does_not_take_the_winner_with_it(labelled, monkeypatch):
    service, load = labelled(), Run._load

    def fail_with_that_seed(self, lineage):
        if lineage.settings.seed == 7:
            raise SettingsError("unreadable_encoder", "It cannot run.")
        return load(self, lineage)

    service.post("/learning/pause").raise_for_status()
    tuning(service, ask(service), status="waiting")
    monkeypatch.setattr(Run, "_load", fail_with_that_seed)
    with service.database.writing() as connection:  # At once, so that one lineage brings both.
        order_rebuild(connection, COMMAND_LINE, None, {"seed": 7}, by_date=False)
        set_paused(connection, COMMAND_LINE, False)
    tuning(service, 1, status="promoted")
    assert service.settled()["trainer"]["rebuild_error"]


def test_cancelling_and_other_settings_end_a_tuning(labelled):
    service = labelled(changes=ENDLESS)
    tuning(service, ask(service), lambda found: found["saved_step"])
    assert [service.delete(f"/tunings/{id}").status_code for id in (1, 1, 2)] == [204, 204, 404]
    wait_for(lambda: remains(service.database, 1) == (0, 0, 0))
    ask(service)
    service.post("/rebuild", json={"preset": "fast"}).raise_for_status()
    assert "preset or the encoder has changed" in tuning(service, 2, status="revoked")["reason"]
    assert service.delete("/tunings/2").json()["code"] == "tuning_ended"


def test_requests_that_cannot_be_met_are_refused(labelled, start):
    service = start()
    assert service.post("/tunings").json()["code"] == "tuning_is_off"
    assert service.get("/tunings").json() == {"enabled": False, "labels": 0, "next_at": None, "items": []}
    assert labelled(rows=ROWS[:49]).post("/tunings").json()["code"] == "too_few_labels_to_tune"


def test_a_saved_model_brings_its_encoder(tuned, tmp_path):
    service = tuned()
    run("model", "save", tmp_path / "model", "--database-url", service.database_url)
    learner = Learner.load(tmp_path / "model")
    assert [each.scores for each in learner.predict(TEXTS)] == list(map(pytest.approx, service.scores(TEXTS)))
    with pytest.raises(EngineError, match="is tuned by that service"):
        learner.tune()
