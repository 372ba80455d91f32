"""`replaydesk model save`: the library gives the served scores, under the real names."""

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.errors import ServiceError
from cl_engine import Example, Learner, checkpoint
from tests.corpus import FORM, PROBES, answered, labels
from tests.forked import run

THREE = "garden", "kitchen", "railway"
TOPIC, DAYS, MOOD = FORM["questions"]
TEXTS = [*PROBES, *(row["text"] for row in answered(30, seed=9))]


@pytest.fixture
def save(tmp_path):
    def save(service, *flags):
        arguments = "model", "save", tmp_path / "model", "--database-url", service.database_url, *flags
        CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        return Learner.load(tmp_path / "model")

    return save


def taught(service, rows):
    service.label(rows)
    service.settled()
    return service


def pinned(service):
    """So that the version stays as it is through a rebuild."""
    service.post(f"/models/{service.metrics()['latest_version']}/rollback").raise_for_status()


def assert_as_served(learner, service, keys=()):
    service.service.serving.refresh()
    replies = service.post("/predict", json={"texts": TEXTS}).json()["predictions"]
    for own, reply in zip(learner.predict(TEXTS), replies, strict=True):
        assert list(own.answers) == list(keys)
        assert (own.label, own.scores) == (reply["label"], pytest.approx(reply["scores"], abs=1e-12))
        for key, answer in own.answers.items():
            expected = reply["answers"][key]
            assert answer.scores == pytest.approx(expected["scores"], abs=1e-12)
            assert answer.labels == expected.get("labels", [expected.get("label")])


def test_a_process_saves_the_served_model_without_its_cases(start, database_url, tmp_path):
    service = taught(start(database_url), labels(60, THREE, period="secret"))
    service.post("/classes/rename", json={"name": "garden", "to": "2"}).raise_for_status()
    assert "No erasure can reach it" in run("model", "save", tmp_path / "model", "--database-url", database_url).stdout
    learner, data = Learner.load(tmp_path / "model"), (tmp_path / "model").read_bytes()
    assert_as_served(learner, service)
    state = checkpoint.unpack(data)
    assert (state["format"], state["items"]["ids"], "tokens" in state["items"]) == (1, [], False)
    assert b"secret" not in data
    entry = service.get("/audit").json()["items"][0]
    assert (entry["action"], entry["subject"]) == ("saved a version", str(service.metrics()["latest_version"]))

    learner.learn([Example(row["text"], "music") for row in labels(20, ["music"])])
    assert learner.classes == ("2", "kitchen", "railway", "music")
    assert [each.label for each in learner.predict(["violin chorus", "roses tulips seeds"])] == ["music", "2"]


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_with_its_buffer_it_goes_on_learning_as_the_service_does(with_form, save, tmp_path, tiny_encoder, preset):
    service = with_form(None, preset, {"encoder": tiny_encoder} if preset == "balanced" else {})
    rows, more = answered(40, period="a"), answered(20, seed=1, period="a")
    learner = save(taught(service, rows), "--with-buffer")
    assert checkpoint.unpack((tmp_path / "model").read_bytes())["heads"]["0"]["items"]["ids"] == [r["id"] for r in rows]
    assert service.get("/audit").json()["items"][0]["action"] == "saved a version with its buffer"
    learner.learn([Example(row["text"], answers=row["answers"], period="a") for row in more])
    assert_as_served(learner, taught(service, more), ["topic", "days", "mood"])


def test_an_earlier_version_can_be_saved(start, save):
    service = taught(start(), labels(20))
    version, scores = service.metrics()["latest_version"], service.scores(PROBES)
    learner = save(taught(service, labels(30, THREE, seed=1)), "--version", version)
    assert [each.scores for each in learner.predict(PROBES)] == scores


def test_classes_that_were_merged_since_pool_their_scores(with_form, save):
    rows = [{"text": row["text"], "answers": {"topic": "railway"}} for row in labels(10, ["railway"], seed=3)]
    service = taught(with_form(), answered(60) + rows)
    pinned(service)
    service.post("/classes/merge", json={"name": "railway", "into": "kitchen"}).raise_for_status()
    service.post("/classes/merge", json={"name": "friday", "into": "monday", "question": "days"}).raise_for_status()
    learner = save(service)
    assert_as_served(learner, service, ["topic", "days", "mood"])
    learner.learn([Example("timetable", answers={"topic": "kitchen", "days": ["monday"]})])
    assert learner.classes == ("garden", "kitchen")


def test_a_barred_class_stays_out_until_it_is_taught(start, save, tmp_path):
    service = taught(start(), labels(60, THREE))
    question = {"key": "label", "kind": "one", "classes": ["garden", "railway"]}
    service.put("/form", json={"questions": [question]}).raise_for_status()
    save(service).save(tmp_path / "again")
    learner = Learner.load(tmp_path / "again")
    assert_as_served(learner, service)
    learner.learn([Example("roses", "garden")])
    assert learner.classes == ("garden", "railway")
    learner.learn([Example("oven", "kitchen")])
    assert learner.predict(["oven butter"])[0].label == "kitchen"


def test_questions_have_todays_keys_and_order_and_retired_ones_are_left_out(with_form, save):
    service = taught(with_form(), answered(60))
    questions = [TOPIC, MOOD | {"key": "label", "was": "mood"}, DAYS | {"classes": ["monday", "friday"]}]
    service.put("/form", json={"questions": questions}).raise_for_status()
    assert_as_served(save(service, "--with-buffer"), service, ["topic", "label", "days"])
    service.put("/form", json={"questions": [*questions[:2], DAYS | {"retired": True}]}).raise_for_status()
    assert_as_served(save(service, "--with-buffer"), service, ["topic", "label"])


def test_the_first_question_leads_though_another_was_answered_before_it(with_form, save, tmp_path):
    service = with_form(form={"questions": [TOPIC, {"key": "tone", "kind": "one"}]})
    rows = labels(40, THREE)
    taught(service, [{"text": row["text"], "answers": {"tone": row["label"]}} for row in rows[:20]])
    taught(service, [{"text": row["text"], "answers": {"topic": row["label"]}} for row in rows[20:]])
    save(service).save(tmp_path / "again")
    assert_as_served(Learner.load(tmp_path / "again"), service, ["topic", "tone"])


def test_a_version_that_knows_an_erased_case_is_not_saved(start, save, tmp_path):
    trained = taught(start(), labels(20))
    trained.close()
    service = start(trained.database_url, trainer=False)
    service.delete("/labels/0-3").raise_for_status()
    with pytest.raises(ServiceError, match="still knows a case that was erased"):
        save(service)
    assert not (tmp_path / "model").exists()
    start(service.database_url).settled()
    assert save(service).classes == ("garden", "kitchen")


def test_nothing_is_saved_before_anything_is_learned(start, save):
    with pytest.raises(ServiceError, match="learned nothing yet"):
        save(start())


def test_only_its_owner_reads_it_and_it_never_replaces_the_database(start, save, tmp_path):
    service = taught(start(), labels(20))
    save(service)
    assert (tmp_path / "model").stat().st_mode & 0o077 == 0
    refused = run(
        "model", "save", service.database.engine.url.database, "--database-url", service.database_url, check=False
    )
    assert "is the database itself" in refused.stderr
    assert service.metrics()["labels"]["total"] == 20
