"""Writing the form, and what may change once it has answers."""

import json

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.errors import ServiceError
from tests.app.form.test_answers import WHOLE, answers_of, send
from tests.corpus import FORM

TOPIC, DAYS, MOOD = FORM["questions"]
PLAIN = {"questions": [{"key": "label", "kind": "one"}]}


def put(service, *questions):
    return service.put("/form", json={"questions": questions})


def one(key, **fields):
    return {"key": key, "kind": "one", **fields}


def test_a_form_reads_back_as_it_was_written_and_is_audited_once(start, database_url):
    service = start(database_url, trainer=False)
    assert service.get("/form").json() == PLAIN
    questions = [TOPIC, DAYS | {"classes": ["a", {"name": "b", "description": "The other"}], "retired": True}, MOOD]
    for _ in range(2):
        assert put(service, *questions).json() == service.get("/form").json() == {"questions": questions}
    assert [each["action"] for each in service.get("/audit").json()["items"]] == ["changed the form"]
    service.put("/form", json=PLAIN).raise_for_status()
    assert "answers" not in service.post("/predict", json={"text": "roses"}).json()


def test_a_form_that_does_not_fit_is_named_and_changes_nothing(start):
    service = start(trainer=False)
    for questions, code, named in [
        ([], "question_count", "20"),
        ([one(f"q{number}") for number in range(21)], "question_count", "21"),
        ([one("a"), one("A")], "key_repeated", "A"),
        ([one("a"), one("b", was="a")], "key_repeated", "a"),
        ([one("a b")], "bad_key", "a b"),
        ([{"key": "a", "kind": "some"}], "bad_value", "questions.0.kind"),
        ([one("a", colour="red")], "unknown_field", "questions.0.colour"),
        ([one("a", title="x" * 201)], "too_long", "questions.0.title"),
        ([one("a", retired=True)], "first_retired", "a"),
        ([one("a", classes=["x", "X "])], "class_repeated", "X"),
        ([one("a", classes=[" "])], "blank", "questions.0.classes.0"),
        ([one("a", classes=list(map(str, range(201))))], "too_many_listed", "201"),
        ([one("a", when={"b": ["x"]}), one("b", when={"a": ["x"]})], "condition_not_earlier", "cycle"),
        ([one("a"), one("b", when={"b": ["x"]})], "condition_not_earlier", "b"),
        ([one("a"), one("b", when={"c": ["x"]})], "condition_unknown", "c"),
        ([one("a"), one("b", when={"a": []})], "condition_empty", "a"),
        ([one("a"), one("b", retired=True), one("c", when={"b": ["x"]})], "condition_retired", "b"),
        ([one("a", classes=["x"]), one("b", when={"a": ["y"]})], "class_not_allowed", "questions.1.when.a"),
    ]:
        refusal = put(service, *questions)
        assert (refusal.status_code, refusal.json()["code"]) == (422, code)
        assert named in refusal.json()["detail"]
    assert (service.get("/form").json(), service.get("/audit").json()["items"]) == (PLAIN, [])


def test_a_question_with_answers_is_kept_and_one_without_is_free(with_form):
    service = with_form(trainer=False)
    put(service, DAYS | {"kind": "one"}, TOPIC).raise_for_status()
    put(service, TOPIC, DAYS, MOOD).raise_for_status()
    send(service, {"topic": "kitchen", "days": []}, officer="hasty")
    for questions, code in [
        ([TOPIC, MOOD], "question_has_answers"),
        ([TOPIC, DAYS | {"kind": "one"}], "kind_fixed"),
        ([DAYS, TOPIC], "first_fixed"),
    ]:
        refusal = put(service, *questions)
        assert (refusal.status_code, refusal.json()["code"]) == (409, code)
    put(service, TOPIC, DAYS).raise_for_status()
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    put(service, one("other")).raise_for_status()
    assert [each["answers"] for each in service.get("/labels/a").json()["history"]] == [{}, {}]


def test_a_renamed_question_keeps_its_answers_and_its_old_key(with_form):
    service = with_form(trainer=False)
    send(service, WHOLE)
    renamed = [TOPIC | {"key": "subject", "was": "topic"}, DAYS, MOOD]
    for _ in range(2):
        assert put(service, *renamed).json()["questions"][2]["when"] == {"subject": ["garden"]}
    assert send(service, WHOLE).json()["status"] == "duplicate"
    assert list(answers_of(service)) == ["subject", "days", "mood"]
    assert service.get("/metrics", params={"question": "topic"}).json()["question"] == "subject"
    assert send(service, {"topic": "garden", "subject": "garden"}).json()["code"] == "answered_twice"
    assert put(service, one("subject"), DAYS, one("mood"), one("topic")).json()["code"] == "key_repeated"


def test_a_retired_question_keeps_its_answers_and_takes_no_new_ones(with_form):
    service = with_form(trainer=False)
    send(service, WHOLE)
    put(service, TOPIC, DAYS | {"retired": True}, MOOD).raise_for_status()
    assert send(service, {"days": ["friday"]}).json()["code"] == "question_retired"
    assert send(service, WHOLE | {"mood": "cross"}).json()["status"] == "corrected"
    assert answers_of(service)["days"] == ["monday"]
    assert service.post("/predict", json={"text": "roses"}).json()["answers"]["days"]["applies"] is False


def test_narrowing_a_list_or_a_condition_loses_no_answer(with_form):
    service = with_form(trainer=False)
    send(service, WHOLE)
    put(service, TOPIC, DAYS | {"classes": ["friday"]}, MOOD | {"when": {"topic": ["music"]}}).raise_for_status()
    assert send(service, {"days": ["monday"]}, "b").json()["code"] == "class_not_allowed"
    assert send(service, WHOLE).json()["status"] == "duplicate"
    send(service, {"days": ["monday", "friday"]}).raise_for_status()
    assert answers_of(service) == WHOLE | {"days": ["monday", "friday"]}


def test_lists_and_conditions_follow_renamed_and_merged_classes(with_form):
    service = with_form(trainer=False)
    send(service, {"topic": "kitchen"})
    service.post("/classes/merge", json={"name": "garden", "into": "kitchen"}).raise_for_status()
    service.post("/classes/rename?question=mood", json={"name": "glad", "to": "happy"}).raise_for_status()
    expected = MOOD | {"classes": ["happy", "cross"], "when": {"topic": ["kitchen"]}}
    assert (
        service.get("/form").json()["questions"][2]
        == put(service, TOPIC, DAYS, MOOD).json()["questions"][2]
        == expected
    )
    send(service, {"mood": "glad"}).raise_for_status()


def test_the_setting_classes_is_for_the_first_question_unless_the_form_lists_some(with_form):
    service = with_form(trainer=False, settings={"classes": "garden,kitchen"})
    assert send(service, {"topic": "music"}).json()["code"] == "class_not_allowed"
    send(service, {"days": ["music"]}).raise_for_status()
    put(service, TOPIC | {"classes": ["music"]}, DAYS).raise_for_status()
    send(service, {"topic": "music"}).raise_for_status()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_commands_apply_and_show_a_form(tmp_path, encoding):
    form, file, store = (
        {"questions": [one("größe", title="Größe?"), DAYS]},
        tmp_path / "form",
        ["--data-dir", str(tmp_path)],
    )
    file.write_text(json.dumps(form, ensure_ascii=False), encoding)
    assert "größe, days" in CliRunner().invoke(cli, ["form", "apply", str(file), *store]).output
    assert json.loads(CliRunner().invoke(cli, ["form", "show", *store]).output) == form


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"questions": [}', "line 1, column 16"),
        (b"[]", "questions"),
        (b'{"questions": [{"key": "gr\xf6"}]}', "UTF-8"),
        (b'{"questions": [{"key": "a"}]}', "questions.0.kind"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "form").write_bytes(content)
    error = CliRunner().invoke(cli, ["form", "apply", str(tmp_path / "form"), "--data-dir", str(tmp_path)]).exception
    assert isinstance(error, ServiceError) and cause in str(error)
