"""What labels with `answers` do to a case."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from app.access.roles import COMMAND_LINE
from app.database.opening import locate, open_database
from app.database.tables import choices, prequential, tallies, texts
from app.errors import Invalid
from app.labels.class_changes import summarise_classes
from app.labels.form_changes import replace_form
from app.labels.form_schema import FormSpec
from app.labels.history import Search, search_cases
from app.labels.intake import submit
from app.labels.schemas import Label
from app.labels.withdrawal import Withdrawal, withdraw_labels
from app.settings import LabelRules
from tests.corpus import FORM, answered

WHOLE = {"topic": "garden", "days": ["monday"], "mood": "glad"}


def send(service, answers, id="a", **fields):
    return service.post("/label", json={"id": id, "text": f"text {id}", "answers": answers, **fields})


def answers_of(service, id="a"):
    return service.get(f"/labels/{id}").json()["answers"]


def test_unanswered_none_and_not_applicable_are_three_things(with_form):
    service = with_form(trainer=False)
    assert send(service, WHOLE, officer="first").json()["status"] == "queued"
    assert send(service, {"days": []}, officer="second").json()["status"] == "corrected"
    assert answers_of(service) == WHOLE | {"days": []}
    send(service, {"days": None, "mood": "cross"})
    assert answers_of(service) == {"topic": "garden", "mood": "cross"}
    receipt = send(service, {"topic": "kitchen"}).json()
    assert (answers_of(service), receipt["pending"]) == ({"topic": "kitchen"}, 4)

    history = service.get("/labels/a", params={"question": "mood"}).json()["history"]
    assert [each["label"] for each in history] == ["glad", "glad", "cross", None]
    assert [each["given"] for each in history] == [list(WHOLE), ["days"], ["days", "mood"], ["topic"]]


def test_a_repeat_changes_nothing_whatever_its_order_or_spelling(with_form):
    service = with_form(trainer=False)
    send(service, {"topic": "kitchen", "days": ["monday", "friday", "Monday"]})
    for repeat in {"days": ["FRIDAY", "monday"]}, {"topic": "kitchen", "mood": None}:
        assert send(service, repeat).json()["status"] == "duplicate"
    assert (
        service.post("/label", json={"id": "a", "text": "text a", "label": "Kitchen"}).json()["status"] == "duplicate"
    )
    assert answers_of(service)["days"] == ["monday", "friday"]


def test_a_case_without_its_last_answer_is_withdrawn_and_its_report_waits_again(with_form):
    service = with_form(trainer=False)
    service.post("/reports", json={"id": "a", "text": "text a"}).raise_for_status()
    send(service, {"topic": "garden", "mood": "glad"})
    statuses = [send(service, {"topic": None}, officer="hasty").json()["status"] for _ in range(2)]
    assert (statuses, service.get("/labels/a").json()["status"]) == (["corrected", "duplicate"], "withdrawn")
    assert (service.get("/labels").json()["total"], service.get("/reports").json()["total"]) == (0, 1)
    assert service.post("/withdrawals", json={"officer": "hasty"}).json() == {"labels": 1}
    assert (answers_of(service), service.get("/reports").json()["total"]) == ({"topic": "garden", "mood": "glad"}, 0)


def test_what_does_not_fit_is_named_and_nothing_of_its_request_is_stored(with_form):
    service = with_form(trainer=False, settings={"max_classes": 3})
    for fields, code, named in [
        ({"answers": {"colour": "red"}}, "unknown_question", "colour"),
        ({"answers": {"topic": ["garden"]}}, "one_class_wanted", "topic"),
        ({"answers": {"days": "monday"}}, "list_wanted", "days"),
        ({"answers": {"topic": "kitchen", "mood": "glad"}}, "does_not_apply", "mood"),
        ({"answers": {"mood": "glad"}}, "does_not_apply", "mood"),
        ({"answers": {"topic": "garden", "mood": "sad"}}, "class_not_allowed", "answers.mood"),
        ({"answers": {"days": list("abcd")}}, "too_many_classes", "answers.days"),
        ({"answers": {"days": [" "]}}, "blank", "answers.days"),
        ({"answers": {"days": ["a" * 101]}}, "too_long", "answers.days"),
        ({"answers": {"days": [1]}}, "bad_value", "answers.days"),
        ({"answers": {"days": ["a"] * 1001}}, "bad_value", "answers.days"),
        ({"answers": dict.fromkeys(map(str, range(21)), "a")}, "bad_value", "answers"),
        ({"answers": {}}, "no_answer", "answers"),
        ({"answers": {"topic": None}}, "no_answer", "answers"),
        ({"answers": {"days": []}, "label": "garden"}, "label_and_answers", "answers"),
        ({}, "missing_field", "label"),
    ]:
        sound = {"text": "sound", "answers": {"topic": "music"}}
        refusal = service.post("/label", json={"items": [sound, {"text": "unsound", **fields}]})
        assert (refusal.status_code, refusal.json()["code"], refusal.json()["values"]["index"]) == (422, code, 1)
        assert named in refusal.json()["detail"]
    assert service.get("/classes").json()["items"] == []
    with service.database.reading() as connection:
        assert not connection.scalar(select(func.count()).select_from(texts))


def test_labels_and_classes_are_listed_renamed_and_merged_within_a_question(with_form, database_url):
    service = with_form(database_url, trainer=False)
    for id, days in ("a", ["garden", "friday"]), ("b", ["friday"]), ("c", []):
        send(service, {"days": days}, id)
    send(service, {"topic": "garden"}, "d")

    def listed(**params):
        found = service.get("/labels", params=params).json()
        assert found["total"] == len(found["items"])
        return [(case["id"], case["label"]) for case in found["items"]]

    def classes(**params):
        return {each["name"]: each["cases"] for each in service.get("/classes", params=params).json()["items"]}

    assert listed() == [("a", None), ("b", None), ("c", None), ("d", "garden")]
    assert listed(question="days") == [("a", "garden"), ("b", "friday"), ("c", None)]
    assert listed(question="days", label="friday") == [("a", "garden"), ("b", "friday")]
    assert listed(label="garden") == listed(question="topic") == [("d", "garden")]
    service.post("/classes/rename?question=days", json={"name": "garden", "to": "someday"}).raise_for_status()
    assert (classes(), classes(question="days")) == ({"garden": 1}, {"someday": 1, "friday": 2})
    assert service.post("/classes/merge", json={"name": "garden", "into": "friday"}).status_code == 404
    service.post("/classes/merge?question=days", json={"name": "someday", "into": "friday"}).raise_for_status()
    assert (classes(question="days"), answers_of(service)) == ({"friday": 2}, {"days": ["friday"]})
    assert listed(question="days", label="friday") == [("a", "friday"), ("b", "friday")]
    for path in "/labels", "/classes":
        assert service.get(path, params={"question": "colour"}).json()["code"] == "unknown_question"


def test_an_erasure_leaves_no_answer_behind(with_form):
    service, rows = with_form(), answered(20)
    service.label(rows)
    service.settled()
    for row in rows:
        service.delete(f"/labels/{row['id']}").raise_for_status()
    service.settled()
    with service.database.reading() as connection:
        assert [connection.execute(select(table)).all() for table in (choices, tallies, prequential)] == [[], [], []]


def test_a_pause_does_not_keep_a_withdrawn_answer_that_a_later_label_carried_along(with_form):
    service, rows = with_form(), answered(20, split="train")
    service.label(rows)
    service.label([row | {"answers": {"topic": "music"}, "officer": "hasty"} for row in rows[:5]])
    service.label([row | {"answers": {"days": ["tuesday"]}} for row in rows[:5]])
    service.settled()
    assert "music" in service.scores(["roses"])[0]
    service.post("/learning/pause").raise_for_status()
    service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
    service.settled()
    assert set(service.scores(["roses"])[0]) == {"garden", "kitchen"}


def test_a_withdrawal_does_not_judge_earlier_answers_by_a_later_form(with_form):
    topic, days, mood = FORM["questions"]
    service, always = with_form(trainer=False), {"questions": [topic, days, mood | {"when": None}]}

    def add_and_withdraw(id):
        send(service, {"days": ["sunday"]}, id, officer="hasty").raise_for_status()
        service.post("/withdrawals", json={"officer": "hasty"}).raise_for_status()
        return answers_of(service, id)

    send(service, WHOLE, "dropped")
    send(service, {"topic": "kitchen"}, "dropped")
    service.put("/form", json=always).raise_for_status()
    for _ in range(2):
        assert add_and_withdraw("dropped") == {"topic": "kitchen", "days": ["monday"]}
    send(service, WHOLE, "kept")
    send(service, {"topic": "kitchen"}, "kept")
    service.put("/form", json=FORM).raise_for_status()
    assert add_and_withdraw("kept") == WHOLE | {"topic": "kitchen"}


def test_a_label_keeps_its_officer_when_another_question_is_answered(with_form, database_url):
    service = with_form(database_url, trainer=False)
    send(service, {"topic": "garden"}, officer="first", suggested="kitchen")
    before = service.get("/labels/a").json()
    send(service, {"days": []}, officer="second")
    [case], [days] = (service.get("/labels", params=each).json()["items"] for each in ({}, {"question": "days"}))
    assert [case[name] for name in ("officer", "suggested", "decided_at")] == ["first", "kitchen", before["decided_at"]]
    assert (days["officer"], days["suggested"], days["event"]) == ("second", None, case["event"])


def test_whoever_follows_one_question_hears_of_an_erasure(with_form):
    service = with_form(trainer=False)
    send(service, WHOLE)
    first = service.get("/labels", params={"question": "days", "after": 0}).json()
    assert [case["label"] for case in first["items"]] == ["monday"]
    service.delete("/labels/a").raise_for_status()
    later = service.get("/labels", params={"question": "days", "after": first["after"]}).json()
    assert [case["status"] for case in later["items"]] == ["erased"]


some_answers = st.fixed_dictionaries(
    {},
    optional={
        "topic": st.sampled_from(["garden", "garden", "kitchen", None]),
        "days": st.none() | st.lists(st.sampled_from("xyz"), max_size=2, unique=True).map(sorted),
        "mood": st.sampled_from(["glad", "cross", None]),
    },
)
officers = st.sampled_from(["early", "late", "night"])


def said(history):
    answers = {key: answer for _, changes in history for key, answer in changes.items()}
    return {key: answer for key, answer in answers.items() if answer is not None}


def standing(history):
    """A mood that no longer applies is taken back by the last label."""
    if said(history).get("topic") != "garden" and "mood" in said(history):
        history[-1][1]["mood"] = None
    return said(history)


def test_a_withdrawal_leaves_each_question_the_last_word_that_stands(database_url):
    database, rules = open_database(locate(Path(), database_url)), LabelRules()
    with database.writing() as connection:
        replace_form(connection, COMMAND_LINE, FormSpec(**FORM), rules)
    sending = st.tuples(officers, st.sampled_from("ab"), some_answers)

    def send_one(connection, history, officer, id, changes):
        before = standing(history)
        with suppress(Invalid), connection.begin_nested():
            label = Label(id=id, text=id, answers=changes, officer=officer)
            if submit(connection, COMMAND_LINE, [label], rules)[0].status != "duplicate":
                history.append(
                    (officer, {key: each for key, each in changes.items() if each is not None or key in before})
                )
                standing(history)

    @settings(max_examples=60, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(st.tuples(st.lists(sending, min_size=2, max_size=6), officers), min_size=1, max_size=3))
    def check(rounds):
        histories = {"a": [], "b": []}
        with database.writing() as connection:
            for sent, withdrawn in rounds:
                for officer, id, changes in sent:
                    send_one(connection, histories[id], officer, id, changes)
                withdraw_labels(connection, COMMAND_LINE, Withdrawal(officer=withdrawn))
                histories = {id: [each for each in own if each[0] != withdrawn] for id, own in histories.items()}
                for own in histories.values():
                    if said(own).keys() == {"mood"}:
                        own.append(("the withdrawal", {}))
                expected = {id: answers for id, own in histories.items() if (answers := standing(own))}
                assert {case.id: case.answers for case in search_cases(connection, Search()).items} == expected
                counted = {each.name: each.cases for each in summarise_classes(connection, rules, "days").items}
                assert +Counter(counted) == Counter(day for each in expected.values() for day in each.get("days", ()))
            connection.rollback()

    check()
    database.close()


@pytest.mark.parametrize("path", ["/labels", "/labels/a"])
def test_without_a_form_nothing_speaks_of_answers(start, path):
    service = start(trainer=False)
    assert send(service, {"label": "garden"}).status_code == 202
    assert "garden" in service.get(path).text and "answers" not in service.get(path).text
    assert "answers" not in service.post("/predict", json={"text": "roses", "explain": True}).text
