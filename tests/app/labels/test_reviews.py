"""Second opinions, their conflicts, and the confirmation of doubtful labels."""

import pytest

from app.database.tables import doubts
from tests.app.desk.steps import send
from tests.app.desk.tab import Tab
from tests.app.files.loading import load
from tests.corpus import answered, labels
from tests.servers import Client


@pytest.fixture
def office(start, database_url):
    """The service with an administrator's key, and three officers' clients."""
    service = start(database_url, trainer=False)
    service.headers["Authorization"] = f"Bearer {service.new_key('admin')}"
    return service, *(Client(service.url, service.new_key("officer", name)) for name in ("Anna", "Bert", "Cem"))


def waiting(client, **search):
    return [each["id"] for each in client.get("/reviews", params=search).raise_for_status().json()["items"]]


def in_state(service, state):
    return [each["id"] for each in service.get("/labels", params={"review": state}).json()["items"]]


def opinions(service, id):
    case = service.get(f"/labels/{id}").json()
    return [(each["officer"], each["label"], each["origin"]) for each in case["opinions"] if not each["withdrawn"]]


def judge(client, id, label, **fields):
    return client.post(f"/labels/{id}/opinions", json={"label": label, **fields})


def test_every_opinion_is_kept_and_the_first_stands_until_the_conflict_is_settled(office):
    service, anna, bert, cem = office
    anna.label(labels(2))
    for id in "0-0", "0-1", "0-1":
        anna.post(f"/labels/{id}/review").raise_for_status()
    assert (waiting(anna), waiting(bert)) == ([], ["0-0", "0-1"])
    assert "garden" not in bert.get("/reviews").text
    assert judge(bert, "0-0", "Garden").json()["review"] == "agreed"
    assert [judge(bert, "0-1", "garden").json()["review"] for _ in range(2)] == ["conflict"] * 2
    assert opinions(service, "0-0") == [("Anna", "garden", "requested"), ("Bert", "garden", "requested")]
    assert (in_state(service, "conflict"), waiting(cem)) == (["0-1"], [])
    assert (service.get("/labels/0-1").json()["label"], service.metrics()["labels"]["pending"]) == ("kitchen", 2)
    assert (
        judge(cem, "0-1", "garden").json()["code"] == cem.post("/labels/0-1/review").json()["code"] == "conflict_open"
    )

    assert service.post("/labels/0-1/settle", json={"label": "garden", "event": 1}).json()["code"] == "case_outdated"
    for _ in range(2):
        case = service.post("/labels/0-1/settle", json={"label": "garden", "event": 2}).raise_for_status().json()
    assert (case["label"], case["review"], case["review_details"]["settled_by"]) == ("garden", "settled", "admin")
    assert [event["kind"] for event in case["history"]] == ["label", "correction"]
    assert opinions(service, "0-1") == [("Anna", "kitchen", "requested"), ("Bert", "garden", "requested")]
    assert service.post("/labels/0-0/settle", json={"label": "music"}).json()["code"] == "no_conflict"


def test_nobody_gets_a_case_that_they_decided_corrected_judged_or_passed_on(office):
    service, anna, bert, cem = office
    system, [row] = Client(service.url, service.new_key("system")), labels(1)
    system.label([row | {"officer": "ANNA"}])
    bert.label([row | {"label": "kitchen"}])
    cem.post("/labels/0-0/review").raise_for_status()
    for client in anna, bert, cem:
        assert waiting(client) == []
        assert Tab(client, "a", reviews=True).next() is None
        assert judge(client, "0-0", "garden", officer="Dora").json()["code"] == "own_case"
    assert (waiting(system, officer="anna"), waiting(system, officer="Dora")) == ([], ["0-0"])
    judge(system, "0-0", "kitchen", officer="Dora").raise_for_status()
    service.post("/labels/0-0/review").raise_for_status()
    assert (waiting(system, officer="Dora"), waiting(system, officer="Emil")) == ([], ["0-0"])


def test_without_keys_the_desk_is_not_given_its_own_decisions(start):
    service = start(settings={"second_opinion_share": 1}, trainer=False)
    service.label([*labels(1), *labels(1, seed=1, officer="Anna")])
    assert (in_state(service, "waiting"), waiting(service)) == (["0-0", "1-0"], ["1-0"])


def test_a_share_of_new_cases_is_drawn_but_no_import_and_no_correction(start):
    service, rows = start(settings={"second_opinion_share": 0.25}, trainer=False), labels(400, officer="Anna")
    service.label(rows)
    drawn = service.get("/reviews").json()["total"]
    assert 55 < drawn < 150
    service.label([row | {"label": "music"} for row in rows])
    file = "text,label\n" + "".join(f"soil {number},garden\n" for number in range(50))
    service.post("/import", files={"file": ("old.csv", file)}).raise_for_status()
    assert service.get("/reviews").json()["total"] == drawn
    id = waiting(service)[0]
    service.post(f"/labels/{id}/review").raise_for_status()
    judge(service, id, "music", officer="Bert").raise_for_status()
    assert opinions(service, id) == [("Anna", "music", "random"), ("Bert", "music", "random")]


def test_the_desk_shows_the_second_officer_neither_the_answer_nor_a_suggestion(start, database_url):
    service = start(database_url)
    service.label(labels(20))
    service.settled()
    send(service, [{"id": "r", "text": "roses and tulips", "context": "a thread"}])
    anna, bert = (Client(service.url, service.new_key("officer", name)) for name in ("Anna", "Bert"))
    first, second = Tab(anna, "a"), Tab(bert, "b", reviews=True)
    first.decide(first.next(), "garden", note="NOTE", second_opinion=True).raise_for_status()
    assert (first.overview()["reviews"], Tab(bert, "b").overview()["reviews"]) == (0, 1)

    shown = second.next()
    assert (shown["id"], shown["context"], shown["blind"]) == ("r", "a thread", True)
    assert [word for word in ("garden", "kitchen", "NOTE", "Anna") if word in str(shown)] == []
    given = second.decide(shown, "kitchen").raise_for_status()
    assert second.decide(shown, "kitchen").json() == given.json()
    assert (in_state(bert, "conflict"), second.next()) == (["r"], None)
    assert Tab(anna, "a", reviews=True).undo(shown, given).status_code == 409
    for _ in range(2):
        second.undo(shown, given).raise_for_status()
    second.decide(second.next(), "garden").raise_for_status()
    assert in_state(bert, "agreed") == ["r"]
    assert opinions(bert, "r") == [("Anna", "garden", "requested"), ("Bert", "garden", "requested")]


def test_a_withdrawal_takes_opinions_and_their_conflicts_with_it(office):
    service, anna, bert, cem = office
    anna.label(labels(1))
    bert.label(labels(1, seed=1))
    judge(bert, "0-0", "kitchen").raise_for_status()
    judge(cem, "1-0", "kitchen").raise_for_status()
    assert in_state(service, "conflict") == ["0-0", "1-0"]
    assert service.post("/withdrawals", json={"officer": "Bert"}).json() == {"labels": 1, "opinions": 2}
    assert (in_state(service, "conflict"), waiting(cem)) == ([], ["0-0"])
    assert (opinions(service, "0-0"), opinions(service, "1-0")) == ([("Anna", "garden", "requested")], [])
    assert anna.post("/labels/1-0/review").json()["code"] == "case_withdrawn"


def test_with_a_form_only_questions_that_both_answer_can_conflict(with_form):
    service, rows = with_form(trainer=False), answered(2, officer="Anna")
    service.label([row | {"answers": {"topic": "garden", "days": ["monday", "friday"]}} for row in rows])

    def state(id, **answers):
        return service.post(f"/labels/{id}/opinions", json={"answers": answers, "officer": "Bert"}).json()

    service.label([{"id": "days", "text": "on monday", "answers": {"days": ["monday"]}, "officer": "Anna"}])
    assert state("days", topic="garden")["code"] == "nothing_to_compare"
    assert state("0-0", topic="kitchen", mood="glad")["code"] == "does_not_apply"
    assert state("0-0", topic="garden", days=["friday", "monday"], mood="glad")["review"] == "agreed"
    assert state("0-1", topic="garden", days=[])["review"] == "conflict"
    settled = service.post("/labels/0-1/settle", json={"answers": {"days": ["monday"]}}).json()
    assert (settled["answers"], settled["opinions"][1]["answers"]["days"]) == (
        {"topic": "garden", "days": ["monday"]},
        [],
    )


def test_a_doubtful_label_leaves_the_list_when_it_is_confirmed_or_changed(office):
    service, anna, *_ = office
    anna.label(rows := labels(5))
    with service.database.writing() as connection:
        judged = [{"case_id": id, "probability": each} for id, each in enumerate([0.5, 0.1, 0.9, 0.2], 1)]
        connection.execute(doubts.insert().values(question_id=1, class_ids="2"), judged)

    def listed():
        page = anna.get("/labels?order=doubtful").json()
        return [each["id"] for each in page["items"]], page["total"], page["unjudged"]

    assert listed() == (["0-1", "0-3", "0-0", "0-2"], 4, 1)
    [first] = anna.get("/labels?order=doubtful&label=garden&limit=1").json()["items"]
    assert (first["id"], first["doubt"]) == ("0-0", {"probability": 0.5, "answer": "kitchen"})
    assert anna.post("/labels/0-1/confirm", json={"event": 1}).status_code == 409
    for _ in range(2):
        anna.post("/labels/0-1/confirm").raise_for_status()
    anna.label([rows[3] | {"label": "garden"}])
    assert listed() == (["0-0", "0-2"], 2, 2)
    assert [each["officer"] for each in anna.get("/labels/0-1").json()["confirmations"]] == ["Anna"]
    anna.label([rows[1] | {"label": "garden"}])
    assert "confirmations" not in anna.get("/labels/0-1").json()
    assert anna.get("/labels?order=doubtful&after=0").status_code == 422


def test_whoever_has_confirmed_a_label_or_written_a_note_on_it_has_seen_it(office):
    service, anna, bert, cem = office
    anna.label(rows := labels(2))
    bert.post("/labels/0-0/confirm").raise_for_status()
    cem.label([rows[1] | {"note": "I agree"}])
    for row in rows:
        service.post(f"/labels/{row['id']}/review").raise_for_status()
    assert (waiting(bert), waiting(cem)) == (["0-1"], ["0-0"])


def test_a_decision_that_has_a_second_opinion_cannot_be_undone(office):
    service, anna, bert, _ = office
    send(service, labels(1))
    tab = Tab(anna, "a")
    decided = tab.decide(shown := tab.next(), "garden")
    judge(bert, "0-0", "kitchen").raise_for_status()
    assert tab.undo(shown, decided).json()["code"] == "has_second_opinion"


def test_it_can_once_that_opinion_is_taken_back(office):
    service, anna, bert, _ = office
    send(service, labels(1))
    first, second = Tab(anna, "a"), Tab(bert, "b", reviews=True)
    decided = first.decide(shown := first.next(), "garden", second_opinion=True)
    second.undo(handed := second.next(), second.decide(handed, "kitchen")).raise_for_status()
    first.undo(shown, decided).raise_for_status()
    assert service.get("/reports/0-0").json()["status"] == "queued"


def test_a_case_lacks_its_answer_again_once_it_has_its_second_opinion(with_form):
    service = with_form(form={"questions": [{"key": key, "kind": "one"} for key in ("topic", "mood")]}, trainer=False)
    service.label(labels(2, officer="Anna"))
    service.post("/labels/0-0/review").raise_for_status()
    tab = Tab(service, "a", question=service.get("/desk/form").json()["questions"][1]["id"])
    assert tab.overview()["waiting"] == 1
    judge(service, "0-0", "garden", officer="Bert").raise_for_status()
    assert tab.overview()["waiting"] == 2


def test_a_correction_from_a_file_or_through_a_wave_can_begin_a_conflict(office):
    service, anna, bert, _ = office
    send(service, [{"id": id, "text": "roses and tulips"} for id in "ab"])
    tab = Tab(anna, "a")
    tab.decide(tab.next(), "garden", copies=[2]).raise_for_status()
    for id in "ab":
        judge(bert, id, "garden").raise_for_status()
    load(service, "id,text,label\na,roses and tulips,music\n", new_classes=True)
    assert in_state(service, "conflict") == ["a", "b"]


def test_the_desk_does_not_give_a_waiting_label_away_beside_the_same_text(office):
    service, anna, bert, _ = office
    send(service, [{"id": id, "text": "roses and tulips"} for id in "abc"])
    first, second = Tab(anna, "a"), Tab(bert, "b")
    first.decide(first.next(), "garden", copies=[2], second_opinion=True).raise_for_status()
    assert second.next()["precedents"]["same_text"] == []
    assert bert.get("/labels/b").json()["original_waits"]
    judge(bert, "a", "garden").raise_for_status()
    assert [(each["label"], each["cases"]) for each in second.next()["precedents"]["same_text"]] == [("garden", 2)]


def test_a_merge_ends_a_conflict_and_a_correction_against_both_officers_begins_one(office):
    service, anna, bert, cem = office
    anna.label(rows := labels(2))
    for row in rows:
        judge(bert, row["id"], "garden").raise_for_status()
    assert in_state(service, "conflict") == ["0-1"]
    service.post("/classes/merge", json={"name": "kitchen", "into": "garden"}).raise_for_status()
    cem.label([rows[0] | {"label": "music"}])
    assert (in_state(service, "conflict"), in_state(service, "agreed")) == (["0-0"], ["0-1"])


def test_a_label_that_rests_on_a_withdrawn_annotator_alone_becomes_a_conflict(start):
    service = start(trainer=False)
    line = '{"id": "a", "text": "roses", "annotations": [{"user": "Eve", "label": "kitchen"}]}'
    service.post("/import", files={"file": ("votes.jsonl", line)}).raise_for_status()
    service.post("/withdrawals", json={"officer": "Eve"}).raise_for_status()
    assert in_state(service, "conflict") == ["a"]
    assert [service.get(f"/labels?import_id={id}").json()["total"] for id in (1, 2)] == [1, 0]
