"""The scenarios of tests/faults, small. benchmarks/faults.py runs them at full size."""

import pytest

from tests.corpus import PROBES, labels
from tests.faults import crashes, machines, storage
from tests.faults.officers import Officers
from tests.faults.site import Site


@pytest.fixture
def site(tmp_path, database_url):
    with Site(tmp_path, database_url) as site:
        yield site


@pytest.fixture
def shared_site(tmp_path, postgres):
    with Site(tmp_path, postgres.new_database()) as site:
        yield site


def test_kills_lose_no_label_and_change_no_score(site):
    assert crashes.kills_while_labelling(site, kills=4).intact


def test_an_erasure_that_is_interrupted_is_finished_after_the_restart(site):
    assert crashes.kills_while_erasing(site, kills=1).intact


def test_sigterm_ends_the_server_cleanly(site):
    assert crashes.sigterm_while_labelling(site).intact


def test_a_damaged_checkpoint_is_passed_over_and_relearned(site):
    assert storage.damaged_checkpoint(site).intact


def test_a_full_disk_under_sqlite_refuses_labels_until_there_is_room(tmp_path):
    assert storage.full_disk_under_sqlite(tmp_path).intact


@pytest.mark.usefixtures("postgres")
def test_a_full_disk_under_postgresql_refuses_labels_until_there_is_room(tmp_path):
    assert storage.full_disk_under_postgresql(tmp_path).intact


def test_predictions_outlive_the_database(shared_site, postgres):
    assert storage.database_restart(shared_site, postgres).intact


def test_killed_and_frozen_trainers_are_replaced(shared_site):
    assert machines.failing_trainers(shared_site, 1, "--set", "lease_seconds=2").intact


def test_the_check_notices_a_lost_label_and_another_model(tmp_path, sqlite_url):
    with Site(tmp_path, sqlite_url) as site:
        server = site.serve("--set", "replay.size=1")
        server.client.label(labels(30))
        outcome = site.outcome(labels(31), server)
    assert (outcome.lost, outcome.same_model) == (1, False)


@pytest.mark.parametrize("serving", [False, True])
def test_the_rebuild_command_works_with_and_without_a_server(site, serving):
    server, rows, settings = site.serve(), labels(55), ("--set", "replay.size=3")
    server.client.label(rows)
    version = server.client.settled()["latest_version"]
    if not serving:
        assert server.stop() == 0
    command = site.run("rebuild", *settings)
    while serving and command.wait(0.1) is None:
        assert all(server.client.scores(PROBES))
    assert f"Rebuilt the model as version {version + 1}." in command.output()
    assert ("Rebuilding" in server.log.read_text()) == serving
    assert site.outcome(rows, server if serving else server.start(), settings=settings).intact


def test_a_backup_of_a_busy_sqlite_service_goes_on_in_postgresql(tmp_path, sqlite_url, shared_site):
    with Site(tmp_path / "small", sqlite_url) as small, Officers(small.serve()) as officers:
        officers.label_more(40)
        before = list(officers.acknowledged)
        assert "Wrote" in small.run("backup", tmp_path / "backup").output()
    assert "Restored" in shared_site.run("restore", tmp_path / "backup").output()
    assert shared_site.outcome(before, shared_site.serve()).intact
    again = shared_site.run("restore", tmp_path / "backup")
    assert again.wait() == 1
    assert again.log.read_text().startswith("Error: The database is not empty")
