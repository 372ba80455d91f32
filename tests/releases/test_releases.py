"""What each earlier release stored opens whole, predicts the same, and can be learned on."""

import gzip
import json
from pathlib import Path

import pytest

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from cl_engine import Example, Learner
from tests.corpus import labels, negated

FOLDER = Path(__file__).parent


def _name(file):
    return file.parent.name


@pytest.fixture(params=sorted(FOLDER.glob("*/expected.json")), ids=_name)
def release(request, tmp_path):
    """What is expected, with the release's files unpacked in `tmp_path`."""
    for packed in request.param.parent.glob("*.gz"):
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    expected = json.loads(request.param.with_name("expected.json").read_text())
    return expected | {"local": {"encoder": str(request.param.with_name("encoder"))}}


def same_scores(expected):
    return [pytest.approx(scores, abs=1e-4) for scores in expected]


def served_answers(service, texts):
    """For each text and question of the form, the classes chosen and the scores."""
    predictions = service.post("/predict", json={"texts": texts}).json()["predictions"]
    answers = (answer for each in predictions for answer in each.get("answers", {}).values())
    return [[each["labels"] if "labels" in each else [each["label"]], each["scores"]] for each in answers]


def learned_answers(learner, texts):
    return [[answer.labels, answer.scores] for each in learner.predict(texts) for answer in each.answers.values()]


def same_answers(expected):
    return [[labels, *same_scores([scores])] for labels, scores in expected]


def known_part(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(then, dict):
        return {name: known_part(now[name], value) for name, value in then.items()}
    return [known_part(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


@pytest.fixture(params=["in place", "restored into SQLite", "restored into PostgreSQL"])
def url(request, release, tmp_path, sqlite_url):
    """The release's database, or a new one that was filled from a backup in the release's schema."""
    original = f"sqlite:///{tmp_path}/replaydesk.sqlite"
    if request.param == "in place":
        return original
    back_up(open_database(locate(tmp_path, original), upgrade=False), tmp_path / "backup")
    url = sqlite_url if "SQLite" in request.param else request.getfixturevalue("postgres").new_database()
    restore(tmp_path / "backup", open_database(locate(tmp_path, url)))
    return url


def test_its_database(release, start, url):
    service = start(url, None, release["local"])
    service.headers["Authorization"] = f"Bearer {release['key']}"
    assert service.scores(release["texts"]) == same_scores(release["scores"])
    assert served_answers(service, release["texts"]) == same_answers(release.get("answers", []))
    for path, then in release["reads"].items():
        assert known_part(service.get(path).json(), then) == then
    then = {name: release["metrics"][name] for name in ("updates", "labels", "buffer", "macro_f1", "periods", "matrix")}
    assert known_part(service.settled(), then) == then
    assert service.post("/reports", json={"id": "waiting", "text": "a late train"}).json()["status"] == "duplicate"

    service.label(labels(10, seed=7, period="2025-02"))
    metrics = service.settled()
    assert (metrics["updates"], metrics["buffer"]["size"]) == (then["updates"] + 1, then["buffer"]["size"] + 10)
    assert metrics["trainer"]["notice"] is None


def test_its_saved_learners(release, tmp_path):
    for name, scores in release["learners"].items():
        learner = Learner.load(tmp_path / f"{name}.safetensors", release["local"])
        assert [answer.scores for answer in learner.predict(release["texts"])] == same_scores(scores)
        answers = release.get("learners_answers", {}).get(name, [])
        assert learned_answers(learner, release["texts"]) == same_answers(answers)
        rows = labels(10, ("railway",), seed=7)
        learner.learn(Example(row["text"], answers={"topic": "railway"}) if answers else Example(**row) for row in rows)
        assert learner.classes == ("garden", "kitchen", "railway")


@pytest.mark.parametrize("release", sorted(FOLDER.glob("*/tuned.safetensors.gz")), ids=_name, indirect=True)
def test_its_tuned_learner_still_has_the_texts_to_tune_again(release, tmp_path):
    learner = Learner.load(tmp_path / "tuned.safetensors", release["local"])
    learner.tune()  # Refused with fewer than 50 texts.
    unseen = negated(50, seed=9)
    assert [each.label for each in learner.predict([row["text"] for row in unseen])] == [row["label"] for row in unseen]


@pytest.mark.parametrize("release", sorted(FOLDER.glob("*/served.safetensors.gz")), ids=_name, indirect=True)
def test_its_model_that_was_saved_from_the_service(release, tmp_path):
    learner = Learner.load(tmp_path / "served.safetensors", release["local"])
    assert [answer.scores for answer in learner.predict(release["texts"])] == same_scores(release["scores"])
    learner.learn(Example(row["text"], answers={"topic": "railway"}) for row in labels(10, ("railway",), seed=7))
    assert "railway" in learner.classes
