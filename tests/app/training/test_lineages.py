"""Rebuilds, erasures, pauses and rollbacks beside each other, and what their versions take to store."""

import threading

import pytest
from sqlalchemy import func, select

from app.database.tables import chunks, lineages, links, prequential, vectors
from app.training import feed, run
from app.training.feed import Feed
from app.versions.lineages import Status
from cl_engine import EngineError
from cl_engine.training import Training
from tests.corpus import PROBES, TOPICS, labels
from tests.forked import run as command
from tests.servers import wait_for
from tests.stores import damage


@pytest.fixture
def gate(monkeypatch):
    """Holds each rebuild after its first 50 events, saved, until it is set. `starts` lists where rebuilds began."""
    gate, entries = threading.Event(), Feed.entries
    gate.starts = []
    monkeypatch.setattr(run, "SAVE_SECONDS", 0)
    monkeypatch.setattr(run, "SAVE_FACTOR", 0)
    monkeypatch.setattr(feed, "PAGE", 10)

    def held(self, place, stopping):
        if self._lineage.status == Status.BUILDING:
            gate.starts.append(place)
            while place >= 50 and not stopping() and not gate.wait(0.02):
                pass
        return entries(self, place, stopping)

    monkeypatch.setattr(Feed, "entries", held)
    return gate


@pytest.fixture
def failing(monkeypatch):
    """Updates fail in each lineage whose replay.size is added to this set."""
    sizes, update = set(), Training.update

    def unless_failing(training, examples):
        if training.classifier.settings.replay.size in sizes:
            raise EngineError("It cannot learn.")
        return update(training, examples)

    monkeypatch.setattr(Training, "update", unless_failing)
    return sizes


def learned(service, *parts):
    """Each part makes a version. Returns the last."""
    for rows in parts:
        service.label(rows)
        version = service.settled()["latest_version"]
    return version


def scores_of(start, rows, *, flush=False):
    fresh = start()
    fresh.label(rows)
    fresh.settled(flush=flush)
    return fresh.scores(PROBES)


def kept(service):
    return [each["version"] for each in service.get("/models").json()["items"]]


def count(service, table):
    with service.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_labels_are_served_during_a_rebuild_which_goes_on_after_a_restart(start, database_url, gate):
    service, rows, later = start(database_url), labels(100), labels(10, ("railway",), seed=1)
    before = learned(service, rows)
    service.delete("/labels/0-0").raise_for_status()
    wait_for(lambda: 50 in gate.starts)
    service.label(later)
    wait_for(lambda: "railway" in service.scores(["tracks"])[0])
    metrics = service.metrics()
    assert metrics["trainer"]["rebuild_progress"] == pytest.approx(50 / 109)
    assert (metrics["erasures_pending"], metrics["updates"]) == (1, 11)
    assert kept(service)[:2] == [metrics["latest_version"], before]
    service.close()

    gate.starts.clear()
    gate.set()
    service = start(database_url)
    service.settled()
    assert gate.starts[0] == 50
    assert service.scores(PROBES) == scores_of(start, rows[1:] + later)


def test_erasures_during_a_pause_unlearn_nothing_else(start):
    service, rows, later = start(), labels(50), labels(15, ("railway",), seed=1)
    learned(service, rows)
    service.post("/learning/pause").raise_for_status()
    service.label(later)
    for row in rows[:5]:
        service.delete(f"/labels/{row['id']}").raise_for_status()
        wait_for(lambda: not service.metrics()["erasures_pending"])
    assert service.metrics()["labels"] == {"total": 60, "pending": 15, "trained": 45, "held_out": 0}
    assert service.scores(PROBES) == scores_of(start, rows[5:], flush=True)
    service.post("/learning/resume").raise_for_status()
    service.settled()
    assert service.scores(PROBES) == scores_of(start, rows[5:] + later)


@pytest.mark.parametrize("from_a_rebuild", [False, True])
def test_an_erasure_relearns_the_rolled_back_version_and_stays_rolled_back(start, database_url, from_a_rebuild):
    service, good = start(database_url), labels(30, period="a")
    learned(service, good, labels(40, ("railway", "music"), seed=1, period="b"))
    if from_a_rebuild:
        service.post("/rebuild").raise_for_status()
        service.settled()
    [version] = [each["version"] for each in service.get("/models").json()["items"] if each["ends_periods"]]
    service.post(f"/models/{version}/rollback").raise_for_status()
    service.delete("/labels/1-0").raise_for_status()
    assert service.settled()["model_version"] == version
    for erased in 1, 2:
        assert service.delete(f"/labels/0-{erased - 1}").json()["ends_rollback"] is False
        metrics = service.settled()
        assert (metrics["rolled_back"], metrics["trainer"]["notice"]) == (True, None)
        assert version not in kept(service)
        assert service.scores(PROBES) == scores_of(start, good[erased:], flush=True)
        version = metrics["model_version"]


def test_resuming_after_a_withdrawal_waits_for_its_rebuild(start, gate):
    service, good = start(), labels(80)
    version = learned(service, good)
    learned(service, labels(20, ("railway",), seed=1, officer="careless"))
    service.post(f"/models/{version}/rollback").raise_for_status()
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    answer = service.post("/models/resume").json()
    assert (answer["model_version"], answer["rolled_back"], answer["resuming"]) == (version, True, True)
    gate.set()
    metrics = service.settled()
    assert (metrics["model_version"], metrics["rolled_back"]) == (metrics["latest_version"], False)
    assert service.scores(PROBES) == scores_of(start, good)


def test_labels_that_were_withdrawn_while_they_waited_are_not_learned_meanwhile(start, gate):
    service = start()
    learned(service, labels(80))
    service.post("/learning/pause").raise_for_status()
    service.label(labels(20, ("railway",), seed=1, officer="careless") + labels(10, ("music",), seed=2))
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    service.post("/learning/resume").raise_for_status()
    wait_for(lambda: "music" in service.scores(["piano"])[0])
    assert service.metrics()["trainer"]["rebuilding"]
    assert "railway" not in service.scores(["tracks"])[0]


def test_a_damaged_base_takes_its_versions_with_it_and_a_rollback_stays(start, sqlite_url):
    service, parts = start(sqlite_url), [labels(10, seed=seed) for seed in range(3)]
    pinned = learned(service, *parts[:2])
    latest, scores = learned(service, parts[2]), service.scores(PROBES)
    service.post(f"/models/{pinned}/rollback").raise_for_status()
    for version in pinned, latest:
        damage(service.database, version, 0 if version == pinned else -1)
    service.close()

    service = start(sqlite_url)
    wait_for(lambda: min(service.metrics()[name] for name in ("model_version", "latest_version")) > latest)
    assert service.scores(PROBES) == scores_of(start, parts[0] + parts[1])
    service.post("/models/resume").raise_for_status()
    service.settled()
    assert service.scores(PROBES) == scores


def test_damage_that_only_a_replica_meets_does_not_spoil_later_versions(start, sqlite_url):
    service, parts = start(sqlite_url), [labels(200), labels(10, seed=1), labels(10, seed=2)]
    damage(service.database, learned(service, *parts[:2]), 0)
    replica = start(sqlite_url, trainer=False)
    wait_for(lambda: service.metrics()["trainer"]["notice"])
    learned(replica, parts[2])
    assert replica.scores(PROBES) == scores_of(start, [row for rows in parts for row in rows])


def test_a_version_stores_its_changes_until_they_outweigh_the_base(start):
    service = start(settings={"keep_versions": 2})
    learned(service, labels(300, list(TOPICS)))
    bases = []
    for seed in range(1, 13):
        version = learned(service, labels(10, seed=seed))
        sizes = select(links.c.is_base, func.sum(func.length(chunks.c.data))).join(chunks).group_by(links.c.is_base)
        with service.database.reading() as connection:
            size = dict(connection.execute(sizes.where(links.c.version == version)).all())
        assert size.get(False, 0) < 1.2 * size[True]
        bases.append(False not in size)
    assert 0 < sum(bases) <= len(bases) / 2


def test_old_period_ends_give_up_their_weights(start):
    service = start(settings={"keep_versions": 2, "keep_period_ends": 3})
    service.label([row for day in range(8) for row in labels(10, seed=day, period=f"day {day}")])
    service.settled()
    ends = [each["ends_periods"] for each in service.get("/models").json()["items"]]
    assert ends[:4] == [[], ["day 6"], ["day 5"], ["day 4"]]
    assert len(ends) <= 5  # The alert's baseline is kept too.


def test_an_ended_lineage_leaves_no_rows_behind(start, tiny_encoder):
    service = start(None, "balanced", {"encoder": tiny_encoder})
    learned(service, labels(30))
    assert count(service, vectors) == 30
    service.post("/rebuild", json={"preset": "fast"}).raise_for_status()
    service.delete("/labels/0-0").raise_for_status()
    service.settled()
    learned(service, labels(1, seed=1))
    wait_for(lambda: [count(service, table) for table in (lineages, vectors, prequential)] == [1, 0, 20])


def test_the_command_keeps_as_many_versions_as_the_server_did(start, sqlite_url):
    service = start(sqlite_url, settings={"keep_versions": 13})
    learned(service, *(labels(10, seed=seed) for seed in range(13)))
    service.close()
    command("rebuild", "--database-url", sqlite_url)
    assert len(kept(start(sqlite_url, trainer=False))) == 13


def test_a_rollback_is_not_relearned_with_withdrawn_labels_that_it_had_passed_over(start, gate):
    service, good, later = start(), labels(80), labels(10, ("music",), seed=2)
    learned(service, good)
    service.post("/learning/pause").raise_for_status()
    service.label(labels(20, ("railway",), seed=1, officer="careless") + later)
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    service.post("/learning/resume").raise_for_status()
    wait_for(lambda: "music" in service.scores(["piano"])[0])
    service.post(f"/models/{service.metrics()['latest_version']}/rollback").raise_for_status()
    service.delete("/labels/0-0").raise_for_status()
    gate.set()
    service.settled()
    assert service.scores(PROBES) == scores_of(start, good[1:] + later, flush=True)


def test_a_failing_rebuild_gives_way_to_one_with_other_settings(start, failing):
    service = start()
    learned(service, labels(20))
    failing.add(90)
    service.delete("/labels/0-0").raise_for_status()
    wait_for(lambda: service.metrics()["trainer"]["error"])
    service.post("/rebuild", json={"settings": {"replay.size": 5}}).raise_for_status()
    assert service.settled()["trainer"]["error"] is None


def test_a_candidate_that_has_begun_to_fail_cannot_be_promoted(start, failing):
    service = start()
    learned(service, labels(20))
    service.post("/rebuild", json={"candidate": True, "settings": {"replay.size": 5}}).raise_for_status()
    wait_for(lambda: service.get("/candidate").json()["verdict"])
    failing.add(5)
    learned(service, labels(20, seed=1))
    wait_for(lambda: service.get("/candidate").json()["error"])
    assert service.post("/candidate/promote").status_code == 409


def test_damage_does_not_bring_back_a_model_with_withdrawn_labels(start, sqlite_url):
    service = start(sqlite_url)
    learned(service, labels(40), labels(20, ("railway",), seed=1, officer="careless"), labels(10, seed=2))
    service.post("/withdrawals", json={"officer": "careless"}).raise_for_status()
    version = service.settled()["latest_version"]
    service.close()
    damage(service.database, version, 0)
    assert "railway" not in start(sqlite_url, trainer=False).scores(["tracks"])[0]


def test_damage_during_a_pause_is_mended_without_learning_what_waits(start, sqlite_url):
    service = start(sqlite_url)
    version, scores = learned(service, labels(40)), service.scores(PROBES)
    service.post("/learning/pause").raise_for_status()
    service.label(labels(10, ("railway",), seed=1))
    service.close()
    damage(service.database, version, 0)
    service = start(sqlite_url)
    wait_for(lambda: service.metrics()["model_version"] > version)
    assert service.scores(PROBES) == scores
    assert "damaged" in service.metrics()["trainer"]["notice"]


def test_a_rollback_to_a_damaged_version_is_refused(start):
    service = start()
    earlier = learned(service, labels(10))
    latest = learned(service, labels(200, list(TOPICS), seed=1))
    damage(service.database, earlier)
    assert service.post(f"/models/{earlier}/rollback").status_code == 404
    assert kept(service) == [latest]
