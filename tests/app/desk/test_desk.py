"""The desk's calls, as its script makes them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from app.database.tables import events, now, reports
from tests.corpus import labels
from tests.servers import Client, wait_for

CLASSES = "garden", "kitchen", "railway"


class Tab:
    def __init__(self, client, name):
        self.client, self.name = client, name

    def call(self, verb, **body):
        return self.client.post(f"/desk/{verb}", json={"tab": self.name, **body})

    def next(self, **wish):
        return self.call("next", **wish).raise_for_status().json()["report"]

    def decide(self, report, label):
        return self.call("decide", number=report["number"], label=label)

    def standing(self):
        return self.call("pulse").json()["standing"]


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
            assert tab.decide(report, "garden").json()["status"] == "queued"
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
    assert first.call("pulse", number=report["number"], active=True).json()["held"]
    assert second.next() is None
    let_claims_run_out(service)
    assert first.call("pulse", number=report["number"], active=False).json()["held"]
    assert second.next()["id"] == "r0"
    assert not first.call("pulse", number=report["number"], active=True).json()["held"]
    assert first.decide(report, "garden").status_code == 409
    second.call("leave")
    assert first.next()["id"] == "r0"


def test_a_claim_and_its_label_are_the_keys_own(start):
    service = start()
    send(service, ["roses"])
    ann, bob = (Tab(Client(service.url, service.new_key("officer", name)), "same") for name in ("ann", "bob"))
    report = ann.next()
    assert bob.decide(report, "garden").status_code == 409
    ann.decide(report, "garden").raise_for_status()
    assert bob.call("undo", number=report["number"]).status_code == 409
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

    wait_for(lambda: tab.standing()["ranked"] == 24)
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
    assert report["suggestion"]["label"] == "garden" and tab.standing()["pending"] == 0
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
    tab.decide(report, "kitchen").raise_for_status()
    assert last_label(service) == ("garden", True)

    tab.call("undo", number=report["number"]).raise_for_status()
    assert service.get("/labels/r0").json()["status"] == "withdrawn"
    assert Tab(service, "other").next() is None
    assert tab.next(again=report["number"]) == report
    tab.decide(report, "railway").raise_for_status()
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
    tab.decide(corrected, "garden")
    service.label([{"id": "r0", "text": "a", "label": "kitchen"}])
    assert tab.call("undo", number=corrected["number"]).status_code == 409
    undone = tab.next()
    tab.decide(undone, "garden")
    tab.call("undo", number=undone["number"]).raise_for_status()
    service.delete("/labels/r1").raise_for_status()
    assert tab.decide(undone, "garden").status_code == 409 and tab.next() is None


def test_labels_from_elsewhere_are_never_overwritten(start, database_url):
    service = start(database_url)
    send(service, ["a", "b", "c"])
    tab = Tab(service, "tab")
    shown = tab.next()
    service.label([{"id": f"r{number}", "text": text, "label": "kitchen"} for number, text in enumerate("abz")])
    assert tab.decide(shown, "garden").status_code == 409
    last = tab.next()
    assert last["text"] == "c" and tab.standing()["waiting"] == 1
    tab.decide(last, "garden").raise_for_status()
    found = {case["text"]: case["label"] for case in service.get("/labels").json()["items"]}
    assert found == {"a": "kitchen", "b": "kitchen", "z": "kitchen", "c": "garden"}
