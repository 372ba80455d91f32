"""Which reports are automatic, and what their senders learn."""

import random

import pytest

from tests.app.automation.office import WANTED, choose, hard, outcome, report, state, statuses, taught
from tests.corpus import FORM, answered, labels
from tests.servers import Client, wait_for


def test_only_sure_reports_that_ask_for_it_are_automatic_and_none_becomes_a_label(start, database_url):
    service = taught(start(database_url))
    before = service.metrics()
    assert state(service)["precision"] == {}
    assert report(service, labels(1, seed=1)) == [{"id": "1-0", "status": "queued"}]

    chosen = choose(service)
    assert report(service, labels(1, seed=2), automate=False) == [{"id": "2-0", "status": "queued"}]
    rows = labels(20, seed=3) + hard(20, seed=3)
    predictions = service.post("/predict", json={"texts": [row["text"] for row in rows]}).json()["predictions"]
    receipts = report(service, rows)
    for row, receipt, predicted in zip(rows, receipts, predictions, strict=True):
        passes = predicted["confidence"] >= chosen["classes"][predicted["label"]]["threshold"]
        assert receipt == {
            "id": row["id"],
            **({"status": "automatic", "label": predicted["label"]} if passes else {"status": "queued"}),
        }
    assert [each.get("label") for each in receipts[:20]] == [row["label"] for row in rows[:20]]
    queued = sum(each["status"] == "queued" for each in receipts)
    assert queued > 10
    assert service.get("/reports").json()["total"] == queued + 2
    assert service.settled(flush=True)["labels"] == before["labels"]
    assert service.get("/labels/3-0").status_code == 404
    recent = state(service)["recent"]
    assert (recent["reports"], recent["automatic"], recent["share"]) == (42, 40 - queued, (40 - queued) / 42)


def test_a_choice_holds_on_every_server_once_it_is_answered_and_is_audited(start, database_url):
    first = taught(start(database_url))
    second = start(database_url, trainer=False)
    choose(first, precision={" GARDEN": 0.9})
    choose(first, precision={"garden": 0.9})
    assert [each["status"] for each in report(second, labels(2, seed=1))] == ["automatic", "queued"]
    choose(first, precision={})
    assert statuses(second, labels(2, seed=2)) == {"queued"}
    off, on, earlier = first.get("/audit").json()["items"][:3]
    assert [each["action"] for each in (off, on, earlier)] == [
        "turned automatic decisions off",
        "set automatic decisions",
        "labelled",
    ]
    assert '"garden":0.9' in on["subject"]


def test_a_bad_choice_is_refused_and_changes_nothing(start):
    service = taught(start(), 20)
    choose(service)
    for body, word in [
        ({"precision": {"gardens": 0.9}}, "garden, kitchen"),
        ({"precision": {"garden": 90}}, "less than 1"),
        ({"precision": {"garden": 0.9, "Garden": 0.8}}, "two precisions"),
        ({"precision": WANTED, "audit_share": 0}, "audit_share"),
        ({"precision": WANTED, "audit": 0.1}, "audit"),
        ({"audit_share": 0.1}, "precision"),
    ]:
        response = service.put("/automation", json=body)
        assert response.status_code == 422
        assert word in response.text.replace("kitchen, garden", "garden, kitchen")
    found = state(service)
    assert (found["precision"], found["classes"]["garden"]["state"]) == (WANTED, "too_little_evidence")
    assert statuses(service, labels(4, seed=1)) == {"queued"}


def test_a_text_unlike_all_that_were_learned_is_uncertain_and_never_automatic(start):
    service = start()
    service.label(labels(600, ("garden",) * 19 + ("kitchen",)) + [row | {"label": "garden"} for row in hard(100)])
    service.settled()
    least = choose(service, precision={"garden": 0.6})["classes"]["garden"]["threshold"]
    texts = [
        "Сегодня хорошая погода.",
        "今天天气很好",
        "blorvik snaffuzzle quonth",
        "🙂🙂",
        "composting hedges blooming orchards",
        "the Сегодня хорошая погода",
    ]
    predictions = service.post("/predict", json={"texts": texts}).json()["predictions"]
    assert any(each["label"] == "garden" and each["confidence"] >= least for each in predictions)
    assert all(each["uncertain"] for each in predictions)
    assert statuses(service, [{"id": text, "text": text} for text in texts]) == {"queued"}
    assert not service.post("/predict", json={"text": "roses and tulips"}).json()["uncertain"]


def test_barring_a_class_makes_its_texts_no_surer(start):
    service = taught(start())
    service.label(random.Random(0).sample(labels(300, ("garden", "kitchen", "railway"), seed=5), 300))
    service.settled()
    form = {"questions": [{"key": "label", "kind": "one", "classes": list(WANTED)}]}
    service.put("/form", json=form).raise_for_status()
    least = {name: each["threshold"] for name, each in choose(service)["classes"].items()}
    rows = [row | {"text": f"{row['text']} roses"} for row in labels(60, ("railway",), seed=1)]
    assert any(
        scores[name] >= least[name] for scores in service.scores([row["text"] for row in rows]) for name in least
    )
    assert statuses(service, rows) == {"queued"}


def test_the_model_does_not_overrule_a_person_on_the_same_text(start):
    service = taught(start())
    choose(service)
    disputed, _, agreed = labels(3, seed=1)
    service.label([disputed | {"label": "kitchen"}, agreed])
    again = [row | {"id": f"again-{row['id']}"} for row in (disputed, agreed)]
    assert [each["status"] for each in report(service, again)] == ["queued", "automatic"]


def test_a_sender_and_no_other_client_learns_the_outcome_also_from_a_repeat(start, database_url):
    service = taught(start(database_url))
    choose(service)
    sender, other, officer = (
        Client(service.url, service.new_key(*each)) for each in [("client", "a"), ("client", "b"), ("officer",)]
    )
    sure, unsure = labels(1, seed=1)[0] | {"id": "a/b ü"}, {"id": "unsure", "text": "blorvik"}
    assert [each["status"] for each in report(sender, [sure, sure, unsure])] == ["automatic", "duplicate", "queued"]
    found = outcome(sender, sure["id"])
    assert (found["status"], found["label"], found["automatic"]["appealed_at"]) == ("automatic", "garden", None)
    assert found == outcome(officer, sure["id"])
    assert sure["text"] not in str(found)
    assert [outcome(sender, "unsure")[field] for field in ("status", "label", "automatic")] == ["queued", None, None]

    officer.label([unsure | {"label": "kitchen"}])
    assert [outcome(sender, "unsure")[field] for field in ("status", "label")] == ["decided", "kitchen"]
    assert [(each["status"], each["label"]) for each in report(sender, [sure, unsure])] == [
        ("duplicate", "garden"),
        ("duplicate", "kitchen"),
    ]
    for receipts in report(other, [sure, unsure]), report(sender, [sure, unsure], automate=False)[1:]:
        assert all(each.keys() == {"id", "status"} for each in receipts)
    assert {other.get("/reports/unsure").status_code, other.post(f"/reports/{sure['id']}/review").status_code} == {404}
    assert sender.post("/reports/unsure/review").json()["code"] == "decided_by_a_person"


def test_a_refused_request_decides_nothing(start):
    service = taught(start())
    choose(service)
    [row] = labels(1, seed=1)
    for bad in {"text": " "}, {"id": "0-0", "text": "another text"}:
        items = [{"id": row["id"], "text": row["text"], "automate": True}, bad | {"automate": True}]
        assert service.post("/reports", json={"items": items}).status_code in {409, 422}
    assert service.get(f"/reports/{row['id']}").status_code == 404


def test_a_file_of_reports_is_automatic_only_if_it_asks(start):
    service = taught(start())
    choose(service)

    def upload(seed, **fields):
        lines = "".join(f"{row['id']},{row['text']},2025-03-01\n" for row in labels(2, seed=seed))
        file = {"file": ("reports.csv", f"id,text,date\n{lines}")}
        return service.post("/reports/file", files=file, data=fields).raise_for_status().json()["items"]

    assert upload(1) == [{"id": f"1-{number}", "status": "queued"} for number in range(2)]
    for status in "automatic", "duplicate":
        assert [(each["status"], each["label"]) for each in upload(2, automate="true")] == [
            (status, "garden"),
            (status, "kitchen"),
        ]
    assert outcome(service, "2-0")["received_at"].startswith("2025-03-01")
    assert state(service)["recent"]["share"] == 0.5


@pytest.mark.parametrize("first", ["topic", "days"])
def test_with_a_form_the_first_question_is_decided(with_form, first):
    topic, days, _ = FORM["questions"]
    service = with_form(form={"questions": [topic, days] if first == "topic" else [days, topic]})
    rows = answered(440)
    for row in rows:
        row["answers"].pop("mood", None)
    service.label(rows[:400])
    service.settled()
    name = "garden" if first == "topic" else "monday"
    choose(service, precision={name: 0.9})
    automatic = [
        row
        for row, receipt in zip(rows[400:], report(service, rows[400:]), strict=True)
        if receipt.get("label") == name
    ]
    assert len(automatic) >= 3
    assert all(name in row["answers"][first] for row in automatic)
    assert outcome(service, automatic[0]["id"])["answers"] == {first: name if first == "topic" else [name]}


def test_a_choice_follows_a_renamed_class_and_ends_with_a_merged_one(start):
    service = taught(start())
    choose(service)
    report(service, labels(2, seed=1))
    service.post("/classes/rename", json={"name": "garden", "to": "yard"}).raise_for_status()
    assert report(service, labels(1, seed=2))[0]["label"] == outcome(service, "1-0")["label"] == "yard"
    service.post("/classes/merge", json={"name": "kitchen", "into": "yard"}).raise_for_status()
    assert (state(service)["precision"], outcome(service, "1-1")["label"]) == ({"yard": 0.9}, "yard")
    wait_for(lambda: state(service)["classes"]["yard"]["threshold"] is None)  # One class is no evidence.


def test_the_preview_shows_what_a_choice_then_does(start):
    service = taught(start())
    report(service, labels(7, seed=1))
    preview = service.get("/admin/automation").json()
    curves = {each["name"]: each["points"] for each in preview["classes"]}
    assert (preview["last_week"], set(curves)) == (7, set(WANTED))
    for name, chosen in choose(service)["classes"].items():
        [point] = (each for each in curves[name] if each["wanted_precision"] == 0.9)
        assert point.items() <= chosen.items()
        shares = [each["share"] for each in curves[name]]
        assert shares == sorted(shares, reverse=True)
        assert shares[0] > point["share"] > shares[-1] == 0
