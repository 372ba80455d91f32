import pytest

from app.database.tables import now, sources
from app.labels import log
from app.labels.choices import Choice
from app.model_card.card import hub_name
from app.versions.source_alert import Finding
from cl_engine import Settings
from cl_engine.settings import ENCODER
from tests.app.automation.office import choose, report, swapped, taught
from tests.app.metrics.judging import DRAW_ALL, judged_twice
from tests.app.metrics.test_alert import spoil
from tests.app.sources.office import upload
from tests.corpus import answered, labels

GENERAL = {"text_only", "learns_mistakes", "other_texts"}


def card(service):
    return service.get("/model-card").raise_for_status().json()


def limits(part):
    return {each["code"]: each["text"] for each in part["limits"] if each["code"] not in GENERAL}


def test_an_empty_service_has_a_card(start):
    service = start(trainer=False)
    found = card(service)
    assert (found["model"]["version"], found["scored_version"], found["data"]["learned"]) == (0, 0, 0)
    assert {each["code"] for each in found["limits"]} == GENERAL | {"untrained", "not_learning"}
    assert "has learned nothing yet" in service.get("/model-card", headers={"Accept": "text/html"}).text


def test_it_counts_what_the_served_version_knows_and_says_which_one_is_scored(start, database_url):
    service = start(database_url)
    lines = (f"{row['text']},{row['label']},train,2020-05-01\n" for row in labels(20, seed=5))
    file = "text,label,split,date\n" + "".join(lines)
    service.post("/import", files={"file": ("old.csv", file)}).raise_for_status()
    service.label(labels(30, split="train", occurred_at="2021-02-03", officer="named-officer"))
    service.label(labels(8, seed=1, split="test"))
    service.label(labels(10, ("railway",), seed=2, split="train", occurred_at="2021-02-03"))
    metrics = service.settled(flush=True)
    service.label(labels(3, seed=3, split="train"))  # They wait for the next update.
    first = card(service)
    assert first["model"]["version"] == first["scored_version"] == metrics["model_version"]
    data, [question] = first["data"], first["questions"]
    assert [data[field] for field in ("learned", "given_directly", "imported", "held_out")] == [60, 40, 20, 8]
    assert (data["earliest"][:10], data["latest"][:10]) == ("2020-05-01", "2021-02-03")
    assert data["periods"] == [{"period": "2020-05", "learned": 20}, {"period": "2021-02", "learned": 40}]
    assert question["classes"] == {
        "garden": {"learned": 25, "held_out": 4},
        "kitchen": {"learned": 25, "held_out": 4},
        "railway": {"learned": 10, "held_out": 0},
    }
    assert question["scores"]["classes"] == metrics["classes"]
    assert limits(first) == {}
    assert set(limits(question)) == {"few_labels", "no_held_out", "few_held_out", "agreement_unmeasured"}
    assert limits(question)["no_held_out"].endswith("for: 'railway'.")
    assert "named-officer" not in str(first)

    service.label(swapped(labels(1)) + labels(20, ("music",), seed=4, split="train"))
    latest = service.settled(flush=True)["latest_version"]
    assert card(service)["questions"][0]["classes"]["garden"]["learned"] == 25 + 2 - 1
    service.post(f"/models/{first['model']['version']}/rollback").raise_for_status()
    found = card(service)
    assert (found["model"], found["data"], found["scored_version"]) == (first["model"], data, latest)
    assert found["questions"][0]["classes"] == question["classes"]
    assert set(limits(found)) == {"rolled_back", "scores_of_other_version"}
    page = service.get("/model-card", headers={"Accept": "text/html"}).text
    assert f"Scores of version {latest} " in page and f"What version {first['model']['version']} learned" in page


def test_a_relearned_rollback_lacks_the_erased_case_and_the_labels_that_had_waited(start):
    service = start()
    service.label(labels(25))
    service.post("/rebuild").raise_for_status()
    version = service.settled()["model_version"]
    service.post(f"/models/{version}/rollback").raise_for_status()
    assert card(service)["data"]["learned"] == 20
    service.delete("/labels/0-0").raise_for_status()
    assert service.settled()["model_version"] == card(service)["model"]["version"] != version
    assert card(service)["data"]["learned"] == 19


def test_each_question_has_its_part_with_classes_as_they_are_after_merges(with_form):
    service, rows = with_form(), answered(40)
    service.label(rows)
    service.post("/classes/merge", json={"question": "days", "name": "friday", "into": "monday"}).raise_for_status()
    service.settled(flush=True)
    topic, days, mood = card(service)["questions"]
    assert [each["learned"] for each in (topic, days, mood)] == [40, 40, 20]
    weekdays = sum(bool({"monday", "friday"} & set(row["answers"]["days"])) for row in rows)
    assert set(days["classes"]) == {"monday", "sunday"} and days["classes"]["monday"]["learned"] == weekdays
    assert "unscored" in limits(mood)


def test_copies_are_counted_apart(start):
    service = start()
    service.label(labels(12))
    with service.database.writing() as connection:
        log.append(connection, [log.Event("copy", id, {1: Choice((1,))}, copy_of="0-0") for id in (3, 5)])
    service.settled(flush=True)
    assert [card(service)["data"][field] for field in ("learned", "copies")] == [10, 2]


def test_limits_follow_from_the_scores_and_from_the_officers_ways(start):
    service = start(settings=DRAW_ALL)
    judged_twice(service, labels(24), dict.fromkeys(range(0, 16, 2), "kitchen"))
    service.label([row | {"suggested": row["label"]} for row in labels(120, seed=1, split="train")])
    service.label(labels(50, seed=2, split="test"))
    service.settled(flush=True)
    assert set(limits(card(service)["questions"][0])) == {"agreement_low", "never_blind"}
    service.label(swapped(labels(80, seed=3, split="test")))
    service.settled(flush=True)
    assert {"weak_classes", "wide_intervals"} < set(limits(card(service)["questions"][0]))


def test_imported_labels_and_opinions_are_not_passed_off_as_the_offices_own(start):
    service = start(settings=DRAW_ALL)
    upload(service, [{"text": row["text"], "annotations": [{"label": row["label"]}] * 2} for row in labels(60)])
    service.settled(flush=True)
    found, page = card(service), service.get("/model-card", headers={"Accept": "text/html"}).text
    assert set(limits(found)) == {"only_imported"}
    assert {"agreement_unmeasured", "agreement_imported"} < set(limits(found["questions"][0]))
    assert "Agreement between annotators" in page and "between officers" not in page and "without a date" in page
    judged_twice(service, labels(10, seed=1, split="train"), {})
    service.settled(flush=True)
    [question] = (found := card(service))["questions"]
    assert (limits(found), question["agreement"]["cases"], question["agreement"]["imported"]) == ({}, 70, 60)
    assert [code for code in limits(question) if "agreement" in code] == ["agreement_imported"]


def test_opinions_of_one_class_are_measured_but_have_no_alpha(start):
    service = start(settings=DRAW_ALL)
    judged_twice(service, labels(10, ("garden",), split="train"), {})
    service.settled(flush=True)
    assert [code for code in limits(card(service)["questions"][0]) if "agreement" in code] == ["agreement_one_answer"]


def test_alerts_a_pause_and_what_is_pending_are_limits(start):
    service = start()
    spoil(service)
    assert "f1_fell" in limits(card(service)["questions"][0])
    service.post("/learning/pause").raise_for_status()
    service.close()
    service = start(service.database_url, trainer=False)
    service.delete("/labels/0-0").raise_for_status()
    service.post("/withdrawals", json={"officer": "other"}).raise_for_status()
    finding = Finding(
        question_id=1, labels=50, contradictions=50, expected=1, first_event=91, since=now(), counted=(91, 140)
    )
    with service.database.writing() as connection:
        raised = {"officer": "hasty", "evidence": finding.model_dump(mode="json"), "raised_at": now()}
        connection.execute(sources.insert().values(raised))
    found = card(service)
    assert set(limits(found)) == {"paused", "erasures_pending", "withdrawal_pending", "source_alert"}
    assert "hasty" not in str(found)
    for role, named in ("admin", "hasty"), ("monitor", None):
        service.headers["Authorization"] = f"Bearer {service.new_key(role)}"
        assert service.metrics()["source_alert"]["officer"] == named


def test_automation_is_described_once_it_is_chosen(start):
    service = taught(start())
    assert card(service)["automation"] is None
    choose(service)
    report(service, labels(20, seed=7))
    found = card(service)
    assert found["automation"] == service.get("/automation").json() and "not_audited" in limits(found)
    assert "Audited precision" in service.get("/model-card", headers={"Accept": "text/html"}).text


@pytest.mark.parametrize("encoder", ["/srv/models/encoder", "./encoder", "~/encoder", "encoder", "models/encoder"])
def test_a_local_encoder_is_not_named(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models/encoder").mkdir(parents=True)
    assert hub_name(Settings.of("balanced", {"encoder": encoder})) is None
    assert (hub_name(Settings.of("balanced")), hub_name(Settings.of("fast"))) == (ENCODER, None)
