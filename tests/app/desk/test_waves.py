import pytest

from app.text import digest
from tests.app.automation.office import choose, outcome, report, taught
from tests.app.desk.steps import send
from tests.app.desk.tab import Tab
from tests.app.webhooks.steps import deliveries
from tests.corpus import PROBES, labels
from tests.receiver import Receiver
from tests.servers import Client, wait_for

TEXT = "the roses in the orchard bloom again after the weeds went on the compost"
OTHER = {"id": "other", "text": "simmer the onions in butter and add some pepper"}


def wave(count, prefix="w"):
    """Half are exact copies."""
    variants = [f"@reader{number} {TEXT} #{number}" if number % 2 else TEXT for number in range(count)]
    return [{"id": f"{prefix}{number}", "text": text} for number, text in enumerate(variants)]


def numbers(shown):
    return [number for variant in shown["wave"] for number in variant["numbers"]]


def decide_wave(service, rows, label="garden"):
    send(service, rows)
    tab = Tab(service, "a")
    shown = tab.next()
    return tab, shown, tab.decide(shown, label, copies=numbers(shown)).raise_for_status()


def cases(service, **search):
    return {case["id"]: case for case in service.get("/labels", params={"limit": 1000, **search}).json()["items"]}


def test_each_copy_gets_its_outcome_and_the_model_learns_the_text_once(start, database_url):
    service, alone = start(database_url), start()
    for each in service, alone:
        each.label(labels(15))
    rows = [row | {"link": f"https://forum.example/{row['id']}"} for row in wave(30)]
    with Receiver() as receiver:
        receiver.register(service)
        tab, shown, decided = decide_wave(service, [*rows, OTHER])
        wait_for(lambda: len(deliveries(service)) == 30)
    assert [(each["is_same"], len(each["numbers"])) for each in shown["wave"]] == [(True, 14), *[(False, 1)] * 15]
    assert decided.json()["copies"] == 29
    assert tab.decide(shown, "garden", copies=numbers(shown)).json() == decided.json()
    assert {outcome(service, row["id"])["label"] for row in rows} == {"garden"}
    copy = cases(service)["w7"]
    assert (copy["copy_of"], copy["link"], copy["text"]) == ("w0", "https://forum.example/w7", rows[7]["text"])
    assert service.get("/labels/w0").json()["copies"] == 29
    assert tab.next()["id"] == "other"

    alone.label([{"id": "w0", "text": TEXT, "label": "garden"}])
    for each in service, alone:
        each.label(labels(14, seed=1))
    for _ in "as it learned", "after a rebuild":
        ours, theirs = service.settled(), alone.settled()
        assert service.scores(PROBES) == alone.scores(PROBES)
        assert [ours[name] for name in ("updates", "buffer", "periods")] == [3, theirs["buffer"], theirs["periods"]]
        for each in service, alone:
            each.post("/rebuild").raise_for_status()


def test_one_undo_takes_the_whole_wave_back(start, database_url):
    service = start(database_url, trainer=False)
    tab, shown, decided = decide_wave(service, wave(12))
    for _ in range(2):
        tab.undo(shown, decided).raise_for_status()
    assert (cases(service), tab.overview()["waiting"]) == ({}, 12)

    again = tab.next(again=shown["number"])
    assert sorted(numbers(again)) == sorted(numbers(shown))
    tab.decide(again, "kitchen", copies=again["wave"][0]["numbers"]).raise_for_status()
    assert {id: case["label"] for id, case in cases(service).items()} == {f"w{n}": "kitchen" for n in range(0, 12, 2)}
    tab.decide(tab.next(), "garden").raise_for_status()
    assert "copy_of" not in cases(service)["w1"]


def test_copies_follow_a_correction_until_they_get_their_own(start, database_url):
    service, rows = start(database_url, trainer=False), wave(4)
    decide_wave(service, rows)
    service.label([rows[1] | {"label": "music"}])
    service.label([rows[0] | {"label": "kitchen", "officer": "careless"}, *labels(2)])

    def state():
        return [(case["label"], case.get("copy_of")) for id, case in sorted(cases(service, q="orchard bloom").items())]

    assert state() == [("kitchen", None), ("music", None), ("kitchen", "w0"), ("kitchen", "w0")]
    assert service.metrics()["labels"]["pending"] == 5
    assert service.post("/withdrawals", json={"officer": "careless"}).json() == {"labels": 3}
    assert state() == [("garden", None), ("music", None), ("garden", "w0"), ("garden", "w0")]
    service.delete("/labels/w0").raise_for_status()
    assert [outcome(service, f"w{number}")["label"] for number in range(4)] == [None, "music", "garden", "garden"]


def test_a_withdrawal_spares_another_officers_equal_correction_of_the_wave(start):
    service, rows = start(trainer=False), wave(3)
    decide_wave(service, rows)
    service.label(
        [rows[1] | {"label": "music", "officer": "careless"}, rows[2] | {"label": "music", "officer": "Bert"}]
    )
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    assert [outcome(service, row["id"])["label"] for row in rows] == ["garden", "garden", "music"]


def test_a_correction_reaches_the_copies_of_a_copy(start):
    service, rows = start(trainer=False), wave(3)
    decide_wave(service, rows)
    for row in rows[1:]:
        service.label([row | {"label": "music", "officer": "Bert"}])
    until = cases(service)["w2"]["decided_at"]
    assert service.post("/withdrawals", json={"officer": "Bert", "until": until}).json() == {"labels": 1}
    service.label([rows[0] | {"label": "kitchen"}])
    assert [(case["label"], case.get("copy_of")) for _, case in sorted(cases(service).items())] == [
        ("kitchen", None),
        ("kitchen", "w0"),
        ("kitchen", "w1"),
    ]


def test_a_copy_that_is_corrected_is_learned_with_all_its_answers(with_form):
    service, rows = with_form(), wave(2)
    send(service, rows)
    tab = Tab(service, "a")
    shown = tab.next()
    tab.decide(shown, "", answers={"topic": "kitchen", "days": ["monday"]}, copies=numbers(shown)).raise_for_status()
    assert service.settled(flush=True)["buffer"]["size"] == 1
    service.label([rows[1] | {"answers": {"days": ["friday"]}}])
    assert service.settled(flush=True)["buffer"]["size"] == 2


def test_copies_never_fall_on_both_sides_of_the_split(start):
    service = start(settings={"holdout": 0.5})
    service.label(labels(100))
    decide_wave(service, wave(20))
    tab = Tab(service, "a")
    wait_for(lambda: service.post("/predict", json={"text": f"{TEXT}!", "explain": True}).text.count(TEXT))
    send(service, [{"id": f"late{number}", "text": f"{TEXT} {number}{number}"} for number in range(12)])
    while shown := tab.next():
        tab.decide(shown, "garden").raise_for_status()
    found = cases(service, q="went on the compost")
    assert (len(found), len({case["split"] for case in found.values()})) == (32, 1)


def test_a_copy_that_has_gone_to_another_officer_or_was_erased_is_left_out(start, database_url):
    service = start(database_url, trainer=False)
    send(service, wave(5))
    first, second = Tab(service, "a"), Tab(service, "b")
    shown = first.next()
    assert len(numbers(second.next())) == 3
    service.delete("/reports/w2").raise_for_status()
    assert first.decide(shown, "garden", copies=[*numbers(shown), shown["number"]]).json()["copies"] == 2
    assert set(cases(service)) == {"w0", "w3", "w4"}


def test_audits_join_no_wave(start):
    service = taught(start())
    choose(service, audit_share=1)
    text = labels(1, seed=7)[0]["text"]
    report(service, [{"id": f"a{number}", "text": text} for number in range(3)])
    report(service, [{"id": "plain", "text": text}], automate=False)
    shown = Tab(service, "a").next()
    assert (shown["id"], numbers(shown)) == ("a0", [4])
    assert Tab(service, "a").decide(shown, "garden", copies=[2, 3, 4]).json()["copies"] == 1


@pytest.mark.parametrize("order", [{"order": "oldest"}, {"order": "uncertain"}, {"order": "likely", "label": "garden"}])
def test_urgent_reports_come_first_in_every_order(start, order):
    service = start()
    service.label(labels(40))
    service.settled()
    rows = labels(30, seed=1)
    send(service, [row | {"urgent": place in {11, 25}} for place, row in enumerate(rows)])
    send(service, [rows[20] | {"urgent": True}, rows[25]])
    tab, urgent = Tab(Client(service.url), "a"), {"1-11", "1-20", "1-25"}
    wait_for(lambda: tab.overview()["ranked"] == 30)
    skipped = []
    for _ in range(4):
        skipped.append(tab.next(**order, skipped=[each["number"] for each in skipped]))
    assert [each["id"] in urgent and each["urgent"] for each in skipped] == [True, True, True, False]
    assert {each["id"] for each in service.get("/reports?limit=3").json()["items"]} == urgent


def test_an_urgent_report_is_never_automatic(start):
    service = taught(start())
    choose(service)
    item = {"text": labels(1, seed=7)[0]["text"], "automate": True}
    items = service.post("/reports", json={"items": [item, item | {"urgent": True}]}).json()["items"]
    assert [each["status"] for each in items] == ["automatic", "queued"]


def test_a_shared_header_makes_no_wave_and_passes_no_split_on(start):
    service = start(settings={"holdout": 0.5})
    header = "Reported through the web form of the office, with the consent of the person who filled it in. " + TEXT
    rows = [row | {"text": f"{header * 3} {digest(row['text'])}"} for row in labels(130)]
    service.label(rows[:100])
    wait_for(lambda: service.post("/predict", json={"text": rows[99]["text"] + "!", "explain": True}).json()["similar"])
    send(service, rows[100:])
    tab, offered = Tab(service, "a"), 0
    while shown := tab.next():
        offered += len(numbers(shown))
        tab.decide(shown, "garden").raise_for_status()
    assert (offered, len(cases(service, split="test")) > 8) == (0, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_wave_that_a_case_system_corrects_case_by_case_is_not_learned_many_times(start, order):
    service, rows = start(trainer=False), wave(20)
    decide_wave(service, rows)
    corrections = [row | {"label": "garden" if row["id"] == "w5" else "kitchen"} for row in rows[::order]]
    service.label(corrections[:10])
    service.label(corrections[10:])
    own = {id for id, case in cases(service).items() if "copy_of" not in case}
    assert own == ({"w0", "w5"} if order == 1 else {"w0", "w19"})
    assert len(cases(service, label="kitchen")) == (19 if order == 1 else 20)


@pytest.mark.parametrize("then", ["corrected", "undone"])
def test_a_copy_whose_own_correction_is_withdrawn_follows_its_original_as_that_is_now(start, database_url, then):
    service, rows = start(database_url, trainer=False), wave(3)
    tab, shown, decided = decide_wave(service, rows)
    service.label([rows[1] | {"label": "music", "officer": "careless"}])
    if then == "corrected":
        service.label([rows[0] | {"label": "kitchen"}])
    else:
        tab.undo(shown, decided).raise_for_status()
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    expected = ("decided", "kitchen") if then == "corrected" else ("queued", None)
    assert {(each["status"], each["label"]) for each in (outcome(service, row["id"]) for row in rows)} == {expected}


def test_an_answer_that_is_added_to_a_wave_and_undone_leaves_no_trace_in_the_form(with_form):
    service = with_form(
        form={"questions": [{"key": "topic", "kind": "one"}, {"key": "mood", "kind": "one"}]}, trainer=False
    )
    decide_wave(service, wave(3))
    tab = Tab(service, "a", question=service.get("/desk/form").json()["questions"][1]["id"])
    shown = tab.next()
    added = tab.decide(shown, "", answers={"mood": "glad"}).raise_for_status()
    assert (len(cases(service, question="mood")), tab.next()) == (3, None)
    tab.undo(shown, added).raise_for_status()
    service.put("/form", json={"questions": [{"key": "topic", "kind": "one"}]}).raise_for_status()
