"""label_studio/ holds what a real Label Studio sent and exported, as benchmarks/label_studio.py records it."""

import copy
import json
from pathlib import Path

import pytest
from sqlalchemy import select

from app.database.tables import metadata
from app.files.options import ReadOptions
from app.files.reading import read_labels
from tests.corpus import labels
from tests.servers import Client

RECORDED = Path(__file__).with_name("label_studio")
REQUESTS = [json.loads(line) for line in (RECORDED / "requests.jsonl").read_bytes().splitlines()]
CREATED = next(it["body"] for it in REQUESTS if (it["body"] or {}).get("action") == "ANNOTATION_CREATED")
CONFIGURATION = CREATED["project"]["label_config"]


def deliver(service, action="ANNOTATION_CREATED", choices=("Garden",), text="roses", **annotation):
    body = copy.deepcopy(CREATED) | {"action": action}
    body["task"]["data"]["comment"] = text
    body["annotation"]["result"][0]["value"]["choices"] = choices
    body["annotation"] |= annotation
    return hook(service, body)


def hook(service, body):
    return service.post("/label-studio/webhook", json=body).raise_for_status().json()


def suggested(service, *texts, configuration=CONFIGURATION):
    body = {"tasks": [{"data": {"comment": text}} for text in texts], "label_config": configuration}
    results = service.post("/label-studio/predict", json=body).raise_for_status().json()["results"]
    return [each["result"][0]["value"]["choices"][0] if each != [] else None for each in results]


def everything_stored(service):
    with service.database.reading() as connection:
        return str([connection.execute(select(table)).all() for table in metadata.tables.values()])


def test_the_recorded_requests_train_the_model_and_agree_with_the_exports(start, database_url, caplog):
    service = start(database_url)
    key, answers = service.new_key("system"), []
    with Client(service.url, key) as bearer:
        for sent in REQUESTS:
            basic = {"auth": ("replaydesk", key)} if sent["scheme"] == "Basic" else {}
            answer = (service if basic else bearer).request(sent["method"], sent["path"], json=sent["body"], **basic)
            answers.append(answer.raise_for_status().json())
            metrics = bearer.settled()
        cases = bearer.get("/labels").json()["items"]
    predictions = [each for answer in answers for each in answer.get("results", [])]
    assert predictions[0] == []
    choice = {"from_name": "topic", "to_name": "shown", "type": "choices", "value": {"choices": ["Garden"]}}
    assert predictions[-1] == {"model_version": "1", "score": pytest.approx(0.75, abs=0.25), "result": [choice]}
    assert answers[-5:].count({"queued": 2}) == 1 and metrics["model_version"] == 1
    assert all(outcome in answers for outcome in ({"ignored": 1}, {"corrected": 1}, {"withdrawn": 1}))
    assert "removed-access_token" in str(REQUESTS)
    assert "removed-" not in everything_stored(service) + caplog.text

    taken = {(it["id"], it["text"], it["label"], it["officer"], it["occurred_at"]) for it in cases}
    assert len(taken) == 11
    for name in "export.json", "export-min.json", "export.csv":
        options = ReadOptions(label_column=None if name == "export.json" else "topic")
        rows = read_labels((RECORDED / name).read_bytes(), name, options).rows
        assert {(r.id, r.text, r.label, r.officer, f"{r.occurred_at:%FT%T.%fZ}") for r in rows} == taken


def test_basic_credentials_hold_only_here_and_roles_still_count(start, caplog):
    service = start(trainer=False)
    client, officer = service.new_key("client"), service.new_key("officer", "a.k")
    assert service.get("/label-studio/health", auth=("", client)).json() == {"status": "UP"}
    assert service.post("/predict", json={"text": "roses"}, auth=("", client)).status_code == 401
    for header in b"", b"Basic", b"Basic !", b"Basic a", b"Basic \xe4", b"Basic /w==":
        assert service.get("/label-studio/health", headers={"Authorization": header}).status_code == 401
    assert service.post("/label-studio/webhook", json=CREATED).status_code == 401
    assert "'/label-studio/webhook' was refused. You are not signed in. Send a key" in caplog.text
    assert service.post("/label-studio/webhook", json=CREATED, auth=("", client)).status_code == 403
    assert service.post("/label-studio/webhook", json=CREATED, auth=("", officer)).is_success
    with Client(service.url, officer) as reader:
        assert reader.get("/labels").json()["items"][0]["officer"] == "a.k"


def test_only_the_projects_choices_are_suggested_and_in_its_spelling(start):
    service = start(settings={"max_items": 40, "max_text_length": 200})
    rows = labels(30, ("garden", "kitchen", "railway"))
    service.label(rows)
    service.settled()
    texts = [row["text"] for row in rows[:3]]
    assert suggested(service, " ", None, ["a"], "x" * 201, *texts) == [None] * 4 + ["Garden", "Kitchen", None]
    assert (suggested(service), suggested(service, "")) == ([], [None])
    service.post("/classes/rename", json={"name": "garden", "to": "plants"}).raise_for_status()
    assert suggested(service, texts[0]) == ["Garden"]
    both = CONFIGURATION.replace("</Choices>", '<Choice value="plants"/><Choice value="GARDEN"/></Choices>')
    assert suggested(service, texts[0], configuration=both) == ["plants"]
    too_many = service.post("/label-studio/predict", json={"tasks": [{}] * 41, "label_config": CONFIGURATION})
    assert too_many.status_code == 422 and "max_items" in too_many.text


def test_what_can_never_be_accepted_is_answered_logged_and_not_kept(start, database_url, caplog):
    service = start(database_url, settings={"classes": "garden,kitchen"}, trainer=False)
    assert deliver(service) == {"queued": 1}
    secret = "a private remark"
    for changes, cause in [
        ({}, "already belongs to another text"),
        ({"id": 90, "choices": ["music"]}, "is not allowed. Use: garden"),
        ({"id": 91, "choices": ["garden", "kitchen"]}, "a single choice"),
        ({"id": 92, "choices": [["garden", "roses"]]}, "label is not valid. Input should be"),
        ({"id": 93, "text": secret * 2000}, "max_text_length"),
        ({"id": 94, "text": {"nested": secret}}, "text is blank"),
        ({"id": 95, "created_at": secret}, "occurred_at"),
        ({"id": None}, "no id"),
    ]:
        assert deliver(service, **{"text": secret} | changes) == {"refused": 1}
        assert cause in caplog.text
    assert hook(service, {"action": "ANNOTATION_CREATED"}) == {"refused": 1} and "Send payload" in caplog.text
    assert hook(service, CREATED | {"project": {"label_config": "<View/>"}}) == {"refused": 1}
    assert hook(service, {"action": "SOMETHING_NEW", "task": 1, "project": []}) == {}
    assert secret not in caplog.text + everything_stored(service)
    assert [case["text"] for case in service.get("/labels").json()["items"]] == ["roses"]


def test_one_bad_annotation_spares_the_rest_of_its_delivery(start):
    service = start(trainer=False)
    annotations = [CREATED["annotation"] | {"id": number} for number in (1, 2, 3)]
    tasks = [{"data": {"comment": text}} for text in ("roses", "", 1984)]
    body = CREATED | {"action": "ANNOTATIONS_CREATED", "annotation": annotations, "task": tasks}
    assert hook(service, body) == {"queued": 2, "refused": 1}
    assert [case["text"] for case in service.get("/labels").json()["items"]] == ["roses", "1984"]
    assert hook(service, {"action": "ANNOTATION_DELETED", "annotation": {"id": 1}}) == {"withdrawn": 1}
    deleted = hook(service, {"action": "ANNOTATIONS_DELETED", "annotations": annotations})
    assert deleted == {"withdrawn": 1, "ignored": 2}


@pytest.mark.parametrize("change", [{"was_cancelled": True}, {"result": []}, {"choices": ["Garden", "Kitchen"]}])
def test_an_update_that_leaves_no_single_choice_withdraws_the_label(start, change):
    service = start(trainer=False)
    assert (deliver(service), deliver(service)) == ({"queued": 1}, {"duplicate": 1})
    deliver(service, "ANNOTATION_UPDATED", **change)
    assert service.get("/labels").json()["total"] == 0
    assert deliver(service, "ANNOTATION_UPDATED") == {"queued": 1}


def test_a_configuration_that_cannot_work_is_refused_at_setup_and_logged(start, caplog):
    answer = start(trainer=False).post("/label-studio/setup", json={"schema": "<View/>", "access_token": "theirs"})
    assert answer.status_code == 422 and answer.json()["detail"] in caplog.text
    assert "theirs" not in answer.text + caplog.text


def test_without_the_database_suggestions_go_on_and_the_webhook_says_503(start, postgres):
    service = start(postgres.new_database(), settings={"perspective.TOXICITY": "garden"})
    rows = labels(10)
    service.label(rows)
    service.settled()
    postgres.stop()
    try:
        assert suggested(service, rows[0]["text"]) == ["Garden"]
        assert service.post("/label-studio/webhook", json=CREATED).status_code == 503
        verdict = {"comment": {"text": "roses"}, "attributeScores": {"TOXICITY": {"summaryScore": {"value": 1}}}}
        answer = service.post("/v1alpha1/comments:suggestscore", json=verdict)
        assert (answer.json()["error"]["status"], answer.headers["Retry-After"]) == ("UNAVAILABLE", "2")
    finally:
        postgres.start()


def test_tasks_without_any_usable_text_do_not_trouble_an_encoder(start, tiny_encoder):
    service = start(preset="balanced", settings={"encoder": tiny_encoder})
    service.label(labels(10))
    service.settled()
    assert suggested(service, "", None) == [None, None]
