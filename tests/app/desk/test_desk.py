from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from app.database.tables import events, now, reports
from tests.app.desk.tab import Tab
from tests.corpus import labels
from tests.servers import Client, wait_for

CLASSES = "garden", "kitchen", "railway"


def send(service, texts):
    items = [{"id": f"r{number}", "text": text} for number, text in enumerate(texts)]
    service.post("/reports", json={"items": items}).raise_for_status()


def trained(service):
    service.label(labels(60, CLASSES))
    service.settled()
    return service


def last_label(service):
    with service.database.reading() as connection:
        return connection.execute(select(events.c["suggested", "blind"]).order_by(events.c.number.desc())).first()


def let_claims_run_out(service):
    with service.database.writing() as connection:
        connection.execute(reports.update().values(claimed_until=now() - timedelta(seconds=1)))


def test_officers_on_two_servers_never_share_a_report(start, database_url):
    servers = [start(database_url, trainer=False) for _ in range(2)]
    send(servers[0], [f"text {number}" for number in range(24)])

    def work(number):
        tab, seen = Tab(servers[number % 2], f"tab {number}"), []
        while report := tab.next():
            seen.append(report["id"])
            tab.decide(report, "garden").raise_for_status()
        return seen

    with ThreadPoolExecutor(6) as pool:
        seen = [id for own in pool.map(work, range(6)) for id in own]
    assert sorted(seen) == sorted(f"r{number}" for number in range(24))
    assert servers[1].metrics()["labels"]["total"] == 24


def test_an_abandoned_report_returns_and_its_first_officer_cannot_decide_it(start, database_url):
    service = start(database_url)
    send(service, ["roses"])
    first, second = Tab(service, "first"), Tab(service, "second")
    report = first.next()
    assert second.next() is None and second.decide(report, "garden").status_code == 409
    let_claims_run_out(service)
    assert first.keeps(report, active=True)
    assert second.next() is None
    let_claims_run_out(service)
    assert first.keeps(report, active=False)
    assert second.next()["id"] == "r0"
    assert not first.keeps(report, active=True)
    assert first.decide(report, "garden").json()["code"] == "report_taken"
    service.post("/desk/leave", json={"seat": second.call("next").json()["seat"]}).raise_for_status()
    assert first.next()["id"] == "r0"


def test_a_claim_and_its_label_are_the_keys_own(start):
    service = start()
    send(service, ["roses"])
    ann, bob = (Tab(Client(service.url, service.new_key("officer", name)), "same") for name in ("ann", "bob"))
    report = ann.next()
    assert bob.decide(report, "garden").status_code == 409
    assert bob.undo(report, ann.decide(report, "garden")).status_code == 409
    assert bob.client.get("/labels/r0").json()["officer"] == "ann"


def test_a_skipped_report_is_free_for_others(start):
    service = start()
    send(service, ["a", "b", "c"])
    mine, theirs = Tab(service, "mine"), Tab(service, "theirs")
    skipped = mine.next()
    assert mine.next(skipped=[skipped["number"]])["id"] == "r1"
    assert theirs.next()["id"] == "r0"
    assert mine.next(again=skipped["number"])["id"] == "r1"


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_the_orders_follow_the_model_as_it_changes(start, preset, tiny_encoder):
    service = trained(start(None, preset, {"encoder": tiny_encoder}))
    texts = [row["text"] for row in labels(24, (*CLASSES, "music"), seed=5)]
    send(service, texts)
    tab = Tab(service, "tab")

    def first_five(**wish):
        seen = []
        for _ in range(5):
            seen.append(tab.next(**wish, skipped=[report["number"] for report in seen]))
        return [report["text"] for report in seen]

    def expected(key):
        scores = dict(zip(texts, service.scores(texts), strict=True))
        return sorted(texts, key=lambda text: key(scores[text]))[:5]

    wait_for(lambda: tab.overview()["ranked"] == 24)
    assert first_five(order="oldest") == first_five(order="likely", label="unknown") == texts[:5]
    assert first_five(order="uncertain") == expected(lambda scores: max(scores.values()))
    assert first_five(order="likely", label="kitchen") == expected(lambda scores: -scores["kitchen"])
    service.label(labels(40, ("music", "garden"), seed=1))
    service.settled()
    wait_for(lambda: first_five(order="likely", label="music") == expected(lambda scores: -scores["music"]))


def test_the_label_records_what_was_shown_though_the_model_moved_on(start):
    service = trained(start(settings={"blind_share": 0}))
    send(service, ["violin chorus roses"])
    tab = Tab(service, "tab")
    report = tab.next()
    assert report["suggestion"]["label"] == "garden" and tab.overview()["pending"] == 0
    service.label(labels(60, ("music", "kitchen"), seed=1))
    service.settled()
    assert service.post("/predict", json={"text": report["text"]}).json()["label"] == "music"
    tab.decide(report, "kitchen").raise_for_status()
    assert last_label(service) == ("garden", False)


def test_a_blind_report_shows_no_label_and_counts_once(start, database_url):
    service = trained(start(database_url, settings={"blind_share": 1}))
    send(service, [labels(1)[0]["text"]])
    tab = Tab(service, "tab")
    report = tab.next()
    assert report["blind"] and report["decided_before"]
    assert not any(name in str(report) for name in CLASSES)
    decided = tab.decide(report, "kitchen")
    assert last_label(service) == ("garden", True)

    tab.undo(report, decided).raise_for_status()
    assert service.get("/labels/r0").json()["status"] == "withdrawn"
    assert Tab(service, "other").next() is None
    again = tab.next(again=report["number"])
    assert again == report | {"event": again["event"]}
    tab.decide(again, "railway").raise_for_status()
    assert last_label(service) == (None, False)
    assert service.get("/labels/r0").json()["label"] == "railway"


def test_asking_again_does_not_change_whether_a_report_is_blind(start):
    service = trained(start(settings={"blind_share": 0.5}))
    send(service, [f"roses {number}" for number in range(24)])
    tab = Tab(service, "tab")
    first, second = ([tab.next(again=number)["blind"] for number in range(1, 25)] for _ in range(2))
    assert first == second and set(first) == {True, False}


def test_with_no_model_nothing_is_held_back(start):
    service = start(settings={"blind_share": 1})
    send(service, ["roses"])
    tab = Tab(service, "tab")
    tab.decide(tab.next(), "garden").raise_for_status()
    assert last_label(service) == (None, False)


def test_undo_spares_a_correction_and_erasure_reaches_an_undone_report(start):
    service = start()
    send(service, ["a", "b"])
    tab = Tab(service, "tab")
    corrected = tab.next()
    decided = tab.decide(corrected, "garden")
    service.label([{"id": "r0", "text": "a", "label": "kitchen"}])
    assert tab.undo(corrected, decided).json()["values"] == {"label": "kitchen"}
    undone = tab.next()
    tab.undo(undone, tab.decide(undone, "garden")).raise_for_status()
    service.delete("/labels/r1").raise_for_status()
    assert tab.decide(undone, "garden").json()["code"] == "report_erased" and tab.next() is None


def test_labels_from_elsewhere_are_never_overwritten(start, database_url):
    service = start(database_url)
    send(service, ["a", "b", "c"])
    tab = Tab(service, "tab")
    shown = tab.next()
    service.label([{"id": f"r{number}", "text": text, "label": "kitchen"} for number, text in enumerate("abz")])
    assert tab.overview()["waiting"] == 1
    assert tab.decide(shown, "garden").json()["code"] == "case_changed"
    last = tab.next()
    assert last["text"] == "c" and tab.overview()["waiting"] == 1
    tab.decide(last, "garden").raise_for_status()
    found = {case["text"]: case["label"] for case in service.get("/labels").json()["items"]}
    assert found == {"a": "kitchen", "b": "kitchen", "z": "kitchen", "c": "garden"}


def history(service, id):
    return [step["label"] for step in service.get(f"/labels/{id}").json()["history"]]


def test_a_request_that_comes_again_or_late_changes_nothing(start, database_url):
    service = start(database_url, trainer=False)
    send(service, ["a", "b"])
    tab = Tab(service, "tab")
    report = tab.next()
    first = tab.decide(report, "garden")
    assert tab.decide(report, "garden").json() == first.json()
    assert tab.decide(report, "kitchen").json()["code"] == "case_changed"
    assert [tab.undo(report, first).status_code for _ in range(2)] == [204, 204]
    tab.decide(report, "garden")
    assert history(service, "r0") == ["garden", None]

    again = tab.next(again=report["number"])
    tab.next(skipped=[report["number"]])  # An earlier request, which arrives only now.
    tab.decide(again, "kitchen").raise_for_status()
    tab.undo(report, first)
    tab.decide(report, "garden")
    assert history(service, "r0") == ["garden", None, "kitchen"]


def test_a_correction_is_made_once_and_never_over_a_newer_one(start, database_url):
    service = start(database_url, trainer=False)
    service.label([{"id": "a", "text": "roses", "label": "garden"}])
    ann, bob, admin = (Client(service.url, service.new_key("admin", name)) for name in ("ann", "bob", "admin"))

    def correct(officer, event, label):
        return officer.post("/desk/correct", json={"id": "a", "event": event, "label": label})

    assert [correct(ann, 1, "kitchen").status_code for _ in range(2)] == [204, 204]
    assert correct(bob, 1, "railway").json()["detail"] == "'ann' gave this case the label 'kitchen' meanwhile."
    correct(bob, 2, "railway").raise_for_status()
    correct(ann, 1, "kitchen")
    assert history(admin, "a") == ["garden", "kitchen", "railway"]
    admin.delete("/labels/a").raise_for_status()
    for event in 3, 4:
        assert correct(ann, event, "garden").json()["code"] == "case_erased_meanwhile"


@pytest.mark.parametrize("at_the_desk", [True, False])
def test_a_reports_legal_hold_passes_to_its_case(start, at_the_desk):
    service = start(trainer=False)
    send(service, ["roses"])
    with service.database.writing() as connection:
        connection.execute(reports.update().values(legal_hold=True))
    if at_the_desk:
        tab = Tab(service, "tab")
        tab.decide(tab.next(), "garden").raise_for_status()
    else:
        service.label([{"id": "r0", "text": "roses", "label": "garden"}])
    assert service.delete("/labels/r0").status_code == 409


def test_deciding_again_keeps_a_date_that_was_mended(start):
    service = start(trainer=False)
    send(service, ["roses"])
    tab = Tab(service, "tab")
    report = tab.next()
    decided = tab.decide(report, "garden")
    service.patch("/labels/r0", json={"occurred_at": "2024-01-05"}).raise_for_status()
    tab.undo(report, decided).raise_for_status()
    tab.decide(tab.next(), "kitchen").raise_for_status()
    assert service.get("/labels/r0").json()["period"] == "2024-01"
