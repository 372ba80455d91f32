"""A form's questions are learned, served and scored side by side."""

import csv
import io
import random

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from cl_engine import Example, Learner
from cl_engine.features.encoder import Encoder
from tests.corpus import DAYS, FORM, answered, labels
from tests.servers import wait_for

TEXTS = [row["text"] for row in answered(20, seed=99)]
KEYS = "topic", "days", "mood"


def predicted(service, texts=TEXTS):
    return [each["answers"] for each in service.post("/predict", json={"texts": texts}).json()["predictions"]]


def of(service, key):
    return service.get("/metrics", params={"question": key}).json()


def noisy(rows, seed=0):
    """A quarter get another row's answers."""
    rng = random.Random(seed)
    return [row | {"answers": rng.choice(rows)["answers"]} if rng.random() < 0.25 else row for row in rows]


def test_every_question_is_predicted_whether_or_not_it_applies(with_form):
    service = with_form()
    assert predicted(service, ["roses"])[0] == {
        "topic": {"label": None, "confidence": None, "scores": {}, "uncertain": True, "applies": True},
        "days": {"labels": [], "scores": {}, "applies": True},
        "mood": {"label": None, "confidence": None, "scores": {}, "uncertain": True, "applies": False},
    }
    service.label(answered(300, split="train"))
    service.settled()
    garden, kitchen = predicted(service, ["roses tulips friday sunday dreadful", "oven butter flour"])
    assert (garden["topic"]["label"], set(garden["days"]["labels"])) == ("garden", {"friday", "sunday"})
    assert (garden["mood"]["label"], garden["mood"]["applies"]) == ("cross", True)
    assert (kitchen["days"]["labels"], kitchen["mood"]["applies"]) == ([], False)
    assert set(kitchen["mood"]["scores"]) == {"glad", "cross"}

    reply = service.post("/predict", json={"text": "roses tulips dreadful", "explain": True}).json()
    assert (reply["label"], reply["words"]) == ("garden", reply["answers"]["topic"]["words"])
    assert reply["answers"]["mood"]["words"][0]["word"] == "dreadful"
    assert reply["similar"][0]["answers"]["topic"] == reply["similar"][0]["label"] == "garden"


def test_the_service_learns_what_the_library_learns(with_form):
    service, learner, rows = with_form(), Learner("fast"), answered(100, period="a")
    changes = [row | {"answers": {"days": ["sunday"]}} for row in rows if row["answers"]["days"] != ["sunday"]][:10]
    service.label([row | {"split": "train"} for row in rows + changes])
    learner.learn(Example(**row) for row in rows + changes)
    service.settled()
    for served, own in zip(predicted(service), learner.predict(TEXTS), strict=True):
        for key in KEYS:
            assert served[key]["scores"] == pytest.approx(own.answers[key].scores, abs=1e-4)


def test_the_encoder_runs_once_a_text(with_form, tiny_encoder, monkeypatch):
    encoded, encode = [], Encoder.__call__
    monkeypatch.setattr(Encoder, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    service, rows = with_form(None, "balanced", {"encoder": tiny_encoder}), answered(30)
    service.label(rows)
    service.settled()
    predicted(service)
    assert sorted(encoded) == sorted([row["text"] for row in rows] + TEXTS)


def test_scores_are_scikit_learns_for_both_kinds(with_form, database_url):
    service = with_form(database_url)
    held_out = noisy(answered(60, seed=1, split="test", period="a") + answered(60, seed=2, split="test", period="b"))
    held_out[0]["answers"] = {"days": []}
    service.label(noisy(answered(100, split="train", period="a")) + held_out)
    service.label(noisy(answered(100, seed=3, split="train", period="b")))
    summaries = service.settled()["questions"]
    for key, summary in zip(KEYS, summaries, strict=True):
        metrics, rows = of(service, key), [row for row in held_out if key in row["answers"]]
        said = [each[key] for each in predicted(service, [row["text"] for row in rows])]
        truth, said = [row["answers"][key] for row in rows], [each.get("labels", each.get("label")) for each in said]
        names = sorted(DAYS if key == "days" else set(truth))
        if key == "days":
            truth, said = (MultiLabelBinarizer(classes=names).fit_transform(each) for each in (truth, said))
        truth, said = np.array(truth), np.array(said)
        assert 0.4 < metrics["macro_f1"] == pytest.approx(f1_score(truth, said, average="macro"))
        assert metrics["accuracy"] == pytest.approx(accuracy_score(truth, said))
        by_class = [
            [metrics["classes"][name][field] for name in names] for field in ("precision", "recall", "f1", "support")
        ]
        np.testing.assert_allclose(by_class, precision_recall_fscore_support(truth, said))
        in_b = [row["period"] == "b" for row in rows]
        assert metrics["matrix"][1][1] == pytest.approx(f1_score(truth[in_b], said[in_b], average="macro"))
        assert metrics["labels"]["held_out"] == len(rows)
        assert metrics["labels"]["trained"] == metrics["buffer"]["size"]
        assert (summary["macro_f1"], summary["answers"]) == (metrics["macro_f1"], metrics["labels"]["total"])
        assert metrics["periods"][1]["prequential_f1"] > 0.4

        sheet = service.get("/metrics/transparency.csv", params={"question": key}).content.decode("utf-8-sig")
        *_, whole = csv.DictReader(io.StringIO(sheet))
        expected = metrics["macro_f1"], metrics["accuracy"]
        assert (float(whole["f1"]), float(whole["accuracy"])) == pytest.approx(expected, abs=1e-4)
    assert service.get("/metrics", params={"question": "colour"}).status_code == 404


def test_a_new_question_learns_at_once_and_leaves_the_first_as_it_was(start):
    service, plain = start(), start()
    earlier, later = answered(60, period="a") + answered(20, seed=1, period="a", split="test"), answered(80, seed=2)
    for each in service, plain:
        each.label([row | {"answers": None, "label": row["answers"]["topic"]} for row in earlier])
        each.settled()
    first, *others = FORM["questions"]
    service.put("/form", json={"questions": [first | {"was": "label"}, *others]}).raise_for_status()
    assert (of(service, "days")["macro_f1"], of(service, "label")["macro_f1"]) == (None, plain.metrics()["macro_f1"])
    service.label(later)
    plain.label([row | {"answers": None, "label": row["answers"]["topic"]} for row in later])
    service.label([row | {"answers": {"days": row["answers"]["days"]}} for row in earlier])
    assert service.settled()["trainer"]["rebuild_progress"] is None
    plain.settled()
    assert service.scores(TEXTS) == plain.scores(TEXTS)
    days = of(service, "days")
    assert days["macro_f1"] > 0.8
    assert (days["matrix"][0], days["forgetting"]) == ([None], None)  # The first period ended before the question came.


def test_a_class_that_came_later_is_not_taught_by_older_answers_even_in_a_rebuild(with_form):
    service, old = with_form(), answered(60, split="train")
    old = [row | {"text": f"{row['text']} holiday"} for row in old]
    new = answered(60, seed=1, split="train")
    for row in new[::3]:
        row["text"] += " holiday"
        row["answers"]["days"].append("holiday")
    service.label(old + new)
    service.label([row | {"answers": {"topic": "railway"}} for row in old])  # A rebuild now learns these last.
    service.post("/rebuild").raise_for_status()
    service.settled()
    assert "holiday" in predicted(service, ["platform ticket holiday"])[0]["days"]["labels"]


def test_older_answers_are_not_scored_as_no_for_a_class_that_was_listed_later(with_form, database_url):
    def listing(*classes):
        return {"questions": [{"key": "days", "kind": "many", "classes": classes}]}

    def rows(seed, split, *, is_listed):
        for place, row in enumerate(answered(90, seed=seed, split=split)):
            extra = ["holiday"] * (place % 2)
            days = row["answers"]["days"] + extra * is_listed
            yield row | {"text": " ".join([row["text"], *extra]), "answers": {"days": days}}

    service = with_form(database_url, form=listing(*DAYS))
    service.label(list(rows(0, "test", is_listed=False)))
    service.put("/form", json=listing(*DAYS, "holiday")).raise_for_status()
    service.label(
        [*rows(1, "train", is_listed=True), *rows(2, "train", is_listed=True), *rows(3, "test", is_listed=True)]
    )
    metrics = service.settled()
    assert metrics["classes"]["holiday"]["support"] == 45
    assert metrics["classes"]["holiday"]["precision"] > 0.9 < metrics["accuracy"]


def test_a_class_that_is_no_longer_listed_is_not_predicted(with_form):
    service, (topic, days, mood) = with_form(), FORM["questions"]
    service.label(answered(80))
    service.settled()
    narrow = [topic | {"classes": ["garden", "music"]}, days | {"classes": ["friday"]}, mood | {"classes": ["calm"]}]
    service.put("/form", json={"questions": narrow}).raise_for_status()
    [answers] = predicted(service, ["oven butter flour monday friday"])
    assert (answers["topic"]["scores"], answers["days"]["labels"]) == ({"garden": 1}, ["friday"])
    assert (answers["mood"]["label"], answers["mood"]["applies"]) == (None, True)


@pytest.mark.parametrize("change", ["withdrawal", "erasure", "merge"])
def test_after_a_change_to_the_past_the_model_is_a_new_services(with_form, change):
    service, rows = with_form(), answered(120)
    service.label(rows)
    if change == "withdrawal":
        service.label([row | {"answers": {"topic": "music", "days": None}, "officer": "hasty"} for row in rows[-20:]])
        service.settled()
        service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    elif change == "erasure":
        service.settled()
        service.delete(f"/labels/{rows.pop(0)['id']}").raise_for_status()
    else:
        service.settled()
        service.post("/classes/merge", json={"question": "days", "name": "friday", "into": "monday"}).raise_for_status()
        assert set(predicted(service)[0]["days"]["scores"]) == {"monday", "sunday"}
    service.settled(flush=True)
    now = service.get("/labels", params={"limit": 1000}).json()["items"]
    fresh = with_form()
    fresh.label([{name: case[name] for name in ("id", "text", "answers", "split")} for case in now])
    fresh.settled(flush=True)
    if change == "withdrawal":
        assert [case["answers"] for case in now] == [row["answers"] for row in rows]
    for key in KEYS:
        assert of(service, key)["labels"] == of(fresh, key)["labels"]
        for own, theirs in zip(predicted(service), predicted(fresh), strict=True):
            assert own[key]["scores"] == pytest.approx(theirs[key]["scores"], abs=1e-4)


def test_a_rollback_a_restart_and_a_backup_keep_every_question(with_form, start, database_url, tmp_path):
    service = with_form()
    service.label(answered(40))
    version, then = service.settled()["model_version"], predicted(service)
    service.label(answered(40, seed=1))
    service.settled()
    latest = predicted(service)
    service.post(f"/models/{version}/rollback").raise_for_status()
    assert predicted(service) == then != latest
    service.post("/models/resume").raise_for_status()

    back_up(service.database, tmp_path / "backup")
    restore(tmp_path / "backup", open_database(locate(tmp_path, database_url)))
    restored = start(database_url)
    for path in "/form", "/labels":
        assert restored.get(path).json() == service.get(path).json()
    for each in service, restored:
        each.put("/form", json={"questions": [*FORM["questions"], {"key": "new", "kind": "many"}]}).raise_for_status()
        each.label([row | {"answers": row["answers"] | {"new": ["a"]}} for row in answered(20, seed=2)])
        each.settled()
    assert predicted(restored) == predicted(service)


def test_a_candidate_is_compared_on_each_question(with_form):
    service = with_form()
    service.label(noisy(answered(150, split="train")) + noisy(answered(60, seed=1, split="test")))
    service.settled()
    changes = {"linear.bayes": 0, "linear.rate": 0.001}
    service.post("/rebuild", json={"candidate": True, "settings": changes}).raise_for_status()
    wait_for(lambda: service.get("/candidate").json()["current"])
    days = service.get("/candidate", params={"question": "days"}).json()
    assert (days["verdict"], days["active_f1"]) == ("worse", pytest.approx(of(service, "days")["macro_f1"]))
    assert list(days["questions"]) == list(KEYS) and set(days["classes"]) == set(DAYS)
    differences = service.get("/candidate/differences", params={"question": "days"}).json()
    assert differences["total"] == days["differing"] > 0
    for each in differences["items"]:
        assert set(each["lists"]["candidate"]) != set(each["lists"]["active"])
        assert all(each[name] == next(iter(classes), None) for name, classes in each["lists"].items())
    service.post("/candidate/promote").raise_for_status()
    service.settled()
    assert of(service, "days")["macro_f1"] == pytest.approx(days["f1"])


def test_an_alert_is_for_the_question_that_fell(with_form):
    service = with_form()
    service.label(answered(100, split="train") + answered(60, seed=1, split="test"))
    service.settled()
    wrong = answered(400, seed=2, split="train")
    service.label([row | {"answers": {"days": sorted(set(DAYS) - set(row["answers"]["days"]))}} for row in wrong])
    assert [bool(each["alert"]) for each in service.settled()["questions"]] == [False, True, False]
    assert of(service, "days")["alert"]["can_roll_back"]


def test_retention_keeps_each_questions_scores(with_form):
    service, old = with_form(), {"occurred_at": "2001-01-01T00:00:00Z"}
    service.label(noisy(answered(60, split="train", **old) + answered(40, seed=1, split="test", **old)))
    service.settled()
    before = {key: of(service, key)["periods"][0] for key in KEYS}
    service.put("/retention", json={"days": 30}).raise_for_status()
    service.post("/retention/run").raise_for_status()
    service.settled()
    for key in KEYS:
        metrics = of(service, key)
        [kept] = metrics["historical_periods"]
        assert metrics["labels"]["total"] == 0
        for name in "f1", "accuracy", "support", "labels", "classes", "prequential_f1":
            assert kept[name] == before[key][name]


def test_a_first_question_of_the_kind_many_still_has_a_label(with_form):
    service = with_form(form={"questions": [{"key": "tags", "kind": "many"}]})
    service.label([*labels(40), {"id": "none", "text": "hm", "answers": {"tags": []}}])
    service.label([{"id": "two", "text": "roses in the oven", "answers": {"tags": ["kitchen", "garden"]}}])
    assert [service.get(f"/labels/{id}").json()["label"] for id in ("0-0", "none", "two")] == [
        "garden",
        None,
        "kitchen",
    ]
    assert service.get("/labels/0-0").json()["answers"] == {"tags": ["garden"]}
    service.settled(flush=True)
    reply = service.post("/predict", json={"text": "oven butter flour"}).json()
    assert (reply["label"], reply["confidence"]) == ("kitchen", reply["answers"]["tags"]["scores"]["kitchen"])


def test_settings_that_cannot_learn_a_question_are_refused(with_form, start):
    balanced = {"buffer.balance": "class"}
    refusal = with_form().post("/rebuild", json={"settings": balanced})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "kind_not_learnable")
    service = start(settings=balanced)
    assert service.put("/form", json=FORM).json()["code"] == "kind_not_learnable"
    assert service.get("/form").json() == {"questions": [{"key": "label", "kind": "one"}]}
