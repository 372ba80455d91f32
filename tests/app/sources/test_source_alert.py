"""The alert about a source, and its remedy, in a running service."""

from datetime import timedelta
from itertools import cycle

import pytest

from app.training import sources
from tests.app.automation.office import choose, swapped
from tests.app.sources.office import WATCHING, give, inverted, kept, remedy, taught, upload, watched
from tests.app.webhooks.steps import deliveries, report
from tests.corpus import DAYS, PROBES, answered, labels
from tests.receiver import Receiver
from tests.servers import Client, wait_for


def audit_log(service):
    return service.get("/audit").json()["items"]


def test_the_remedy_leaves_the_model_of_a_service_that_never_got_those_labels(start, database_url):
    service = start(database_url, settings=WATCHING)
    honest, bad, later = labels(240, officer="eve"), inverted(60), labels(40, seed=2, officer="ada")
    report(service, bad[:7])
    give(service, honest, 120)
    alert = give(service, bad + later, 20)
    assert (alert["question"], alert["import_id"], alert["can_roll_back"]) == ("label", None, True)
    assert alert["contradictions"] > 10 > alert["expected"]
    assert alert["baseline_version"] in kept(service)

    before = service.metrics(), audit_log(service)
    preview = remedy(service, alert, dry_run=True).json()
    assert (service.metrics(), audit_log(service)) == before
    assert preview["reports"] == 7
    assert 60 <= preview["labels"] < 90
    assert (preview["rolled_back"], preview["model_version"]) == (True, alert["baseline_version"])

    assert remedy(service, alert).json() == preview
    assert remedy(service, alert).json()["code"] == "unknown_source_alert"
    metrics = service.settled(flush=True)
    assert (metrics["source_alert"], metrics["rolled_back"]) == (None, False)
    twin = start()
    twin.label(honest[: 300 - preview["labels"]] + later)
    assert twin.settled(flush=True)["macro_f1"] == metrics["macro_f1"]
    assert twin.scores(PROBES) == service.scores(PROBES)


def test_the_last_good_version_is_served_until_the_rebuild_ends(start, sqlite_url):
    service = taught(start(sqlite_url, settings=WATCHING))
    good = service.scores(PROBES)
    alert = give(service, inverted(100))
    service.close()
    service = start(sqlite_url, trainer=False)
    assert service.scores(PROBES) != good
    remedy(service, alert).raise_for_status()
    assert service.metrics()["resuming"]
    assert service.scores(PROBES) == good


def test_by_default_an_import_is_watched_and_an_officer_is_not(start, database_url):
    service = taught(start(database_url, settings={"keep_versions": 2}))
    assert give(service, inverted(50) + labels(100, seed=4), 150) is None
    upload(service, labels(105, seed=2))
    assert service.settled(flush=True)["source_alert"] is None
    assert (watched(service), len(kept(service))) == ([], 2)
    good = service.metrics()["latest_version"]
    import_id = upload(service, inverted(200, seed=3))
    alert = service.settled()["source_alert"]
    assert (alert["import_id"], alert["officer"], alert["baseline_version"]) == (import_id, None, good)
    assert remedy(service, alert).json()["labels"] == 200
    assert [each["withdrawn"] for each in service.get("/imports").json()["items"]] == [True, False]


def test_an_import_into_a_young_model_is_not_watched(start):
    service = start()
    give(service, labels(100), 100)
    upload(service, inverted(200))
    assert service.settled()["source_alert"] is None


def test_only_an_administrator_learns_the_name(start):
    with Receiver() as receiver:
        service = taught(start(settings=WATCHING))
        receiver.register(service)
        alert = give(service, inverted(50))
        assert (alert["officer"], bool(alert["since"])) == ("eve", True)
        [message] = wait_for(lambda: deliveries(service, state="delivered"))
        assert message["payload"]["type"] == "source_alert.raised"
        assert message["payload"]["data"].items() < alert.items()
        assert "replaydesk_source_alert 1.0" in service.get("/metrics/prometheus").text
        assert not {"officer", "since"} & message["payload"]["data"].keys()
        assert [each["subject"] for each in audit_log(service) if each["actor"] == "trainer"] == [str(alert["id"])]
        with Client(service.url, service.new_key("officer")) as officer:
            assert officer.metrics()["source_alert"] == alert | {"officer": None, "since": None}
        service.close()


def test_it_outlasts_a_rebuild_an_erasure_and_a_restart(start, database_url):
    service = taught(start(database_url, settings=WATCHING))
    alert = give(service, inverted(50))
    assert choose(service)["stopped"] == "source_alert"
    service.post("/rebuild").raise_for_status()
    assert service.settled()["source_alert"] == alert
    service.delete("/labels/0-0").raise_for_status()
    service.settled()
    service.close()
    service = start(database_url, settings=WATCHING)
    assert give(service, inverted(50, seed=2)) == alert | {"can_roll_back": False}
    done = remedy(service, alert).json()
    assert (done["rolled_back"], done["labels"]) == (False, 100)


def test_it_ends_when_the_labels_are_withdrawn_by_hand(start):
    service = taught(start(settings=WATCHING))
    alert = give(service, inverted(50))
    service.post("/withdrawals", json={"officer": "eve"}).raise_for_status()
    assert service.metrics()["source_alert"] is None
    assert remedy(service, alert).status_code == 404
    service.settled()
    assert give(service, inverted(50, "mallory", seed=2))["officer"] == "mallory"


def test_a_dismissal_keeps_the_labels_and_frees_the_version(start):
    service = taught(start(settings=WATCHING))
    alert = give(service, inverted(50))
    assert service.post(f"/source-alerts/{alert['id'] + 1}/dismiss").status_code == 404
    service.post(f"/source-alerts/{alert['id']}/dismiss").raise_for_status()
    assert give(service, labels(40, seed=2), 20) is None
    assert service.metrics()["labels"]["total"] == 330
    assert alert["baseline_version"] not in kept(service)


def test_officers_are_forgotten_when_idle_or_no_longer_watched(start, sqlite_url, monkeypatch):
    service = taught(start(sqlite_url, settings=WATCHING))
    assert watched(service) == ["ada"]
    with monkeypatch.context() as patch:
        patch.setattr(sources, "IDLE", timedelta(0))
        give(service, labels(10, seed=2))
    assert watched(service) == []
    assert give(service, inverted(50))
    service.close()
    service = start(sqlite_url)
    wait_for(lambda: not watched(service))
    assert service.metrics()["source_alert"] is None


def test_corrections_accuse_nobody(start):
    service = taught(start(settings=WATCHING))
    assert give(service, swapped(labels(100, officer="eve"))) is None


def test_with_a_form_it_names_the_question(with_form, database_url):
    service = with_form(database_url, settings=WATCHING)
    assert give(service, answered(400, officer="ada"), 400) is None
    rows = answered(100, seed=1, officer="eve")
    for row in rows:
        row["answers"]["days"] = [day for day in DAYS if day not in row["answers"]["days"]]
    alert = give(service, rows, 100)
    assert alert["question"] == "days"
    assert remedy(service, alert).json()["labels"] == 100


def standing(service, rows):
    return sum(bool(service.get(f"/labels/{row['id']}").json().get("label")) for row in rows)


@pytest.mark.parametrize("ending", ["remedy", "withdrawal"])
def test_a_second_bad_officer_keeps_the_baseline_from_before_the_first_alert(start, ending):
    service, officers = start(settings=WATCHING), cycle(["ada", "eve", "mal"])
    assert give(service, [row | {"officer": next(officers)} for row in labels(480)], 120) is None
    good, eve, mal = service.metrics()["latest_version"], inverted(50), inverted(20, "mal", seed=2)
    first = give(service, eve[:30] + mal + eve[30:], 10)
    assert first["officer"] == "eve"
    ended = remedy(service, first) if ending == "remedy" else service.post("/withdrawals", json={"officer": "eve"})
    ended.raise_for_status()
    service.settled(flush=True)
    second = give(service, more := inverted(60, "mal", seed=3), 20)
    assert (second["officer"], second["can_roll_back"]) == ("mal", True) and second["baseline_version"] <= good
    remedy(service, second).raise_for_status()
    assert standing(service, mal + more) == 0


@pytest.mark.parametrize("begins_after", [20, 50], ids=["before the alert", "while it stands"])
def test_a_version_that_knows_the_first_sources_labels_is_not_the_seconds_last_good_one(start, begins_after):
    service = taught(start(settings=WATCHING))
    good, eve, mal = service.metrics()["latest_version"], inverted(50), inverted(10, "mal", seed=2)
    assert bool(give(service, eve[:begins_after])) == (begins_after == 50)
    remedy(service, give(service, mal + eve[begins_after:])).raise_for_status()
    service.settled(flush=True)
    second = give(service, inverted(50, "mal", seed=3))
    assert (second["officer"], second["baseline_version"]) == ("mal", good)
    assert remedy(service, second).json()["labels"] == 60


def test_an_officers_remedy_spares_imports_that_name_them_and_keeps_the_name_out_of_the_audit_log(start):
    service = taught(start(settings=WATCHING))
    alert = give(service, inverted(50))
    upload(service, sound := labels(20, seed=7, officer="eve"))
    entries = len(audit_log(service))
    assert remedy(service, alert).json()["labels"] == 50
    assert standing(service, sound) == 20
    assert "eve" not in str(audit_log(service)[:-entries]).replace("event", "")


def test_imports_that_name_an_officer_do_not_keep_their_alert_standing(start):
    service = taught(start(settings=WATCHING))
    early, late = inverted(10), inverted(40, seed=2)
    give(service, early)
    upload(service, labels(20, seed=7, officer="eve"))
    assert give(service, late)["officer"] == "eve"
    for row in early + late:
        service.delete(f"/labels/{row['id']}").raise_for_status()
    assert service.metrics()["source_alert"] is None


def test_the_preview_says_that_a_rollback_will_end(start):
    service = taught(start(settings=WATCHING))
    alert = give(service, inverted(50))
    assert not remedy(service, alert, dry_run=True).json()["ends_rollback"]
    service.post(f"/models/{alert['baseline_version']}/rollback").raise_for_status()
    assert remedy(service, alert, dry_run=True).json()["ends_rollback"]
    remedy(service, alert).raise_for_status()
    assert not service.settled()["rolled_back"]


def test_after_a_merge_the_two_names_agree_and_a_bad_source_is_still_named(start):
    service = start(settings=WATCHING)
    assert give(service, labels(300, ("garden", "kitchen", "music"), officer="ada"), 150) is None
    service.post("/classes/merge", json={"name": "music", "into": "garden"}).raise_for_status()
    service.settled()
    as_garden = [row | {"label": "garden"} for row in labels(50, ("music",), seed=2, officer="ben")]
    assert give(service, as_garden + labels(50, ("music",), seed=3, officer="ben")) is None
    alert = give(service, inverted(50))
    assert (alert["officer"], remedy(service, alert).json()["labels"]) == ("eve", 50)


def test_the_evidence_outlasts_a_promotion(start):
    service = taught(start(settings=WATCHING))
    good, bad = service.metrics()["latest_version"], inverted(40)
    assert give(service, bad[:20]) is None
    service.post("/rebuild", json={"candidate": True}).raise_for_status()
    wait_for(lambda: service.post("/candidate/promote").is_success)
    alert = give(service, bad[20:])  # Neither half is enough.
    assert (alert["officer"], alert["baseline_version"], alert["can_roll_back"]) == ("eve", good, True)
    assert remedy(service, alert).json()["labels"] == 40
