"""The scenarios of tests/faults, small. benchmarks/faults.py runs them at full size."""

import pytest

from app.database.opening import locate, open_database
from tests.corpus import PROBES, labels
from tests.faults import crashes, locks, machines, storage
from tests.faults.officers import Officers
from tests.faults.site import Site
from tests.servers import is_listening, wait_for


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


def test_an_erasure_whose_rebuild_is_killed_goes_on_where_it_was(site):
    assert crashes.kills_in_rebuilds(site, kills=1).intact


def test_a_promotion_that_is_killed_happens_whole_or_not_at_all(site):
    outcome = crashes.kills_around_promotions(site, kills=2)
    assert outcome.intact
    assert outcome.kills["before the commit"]


def test_a_migration_that_is_killed_leaves_the_old_database(site):
    assert crashes.kills_in_the_migration(site, kills=2).intact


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
    assert ("Relearning" in server.log.read_text()) == serving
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


def test_a_second_start_is_refused_while_the_first_still_loads(tmp_path, sqlite_url):
    open_database(locate(tmp_path, sqlite_url)).close()
    with Site(tmp_path, sqlite_url) as site, Site(tmp_path / "other", f"sqlite:///{tmp_path}/other/db") as other:
        with locks.held(site.database):
            first = site.serve(wait=False)
            wait_for(lambda: is_listening(first.port), what="the port")
            second = other.run("serve", "--port", first.port)
            assert second.wait() == 1
        assert "Choose another --port" in second.log.read_text()
        assert not (tmp_path / "other" / "db").exists()
        wait_for(first.is_ready)


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_every_command_refuses_a_database_that_is_not_utf8(tmp_path, postgres, encoding):
    (file := tmp_path / "labels.csv").write_text("text,label\nroses,garden\n")
    with Site(tmp_path, postgres.new_database(encoding, "C")) as site:
        commands = [["serve", "--port=0"], ["rebuild"], ["keys", "list"]]
        for arguments in commands + [[name, file] for name in ("import", "export", "backup", "restore")]:
            command = site.run(*arguments)
            assert command.wait() == 1
            assert command.log.read_text().startswith(f"Error: The database's encoding is {encoding}, but only UTF8")


def test_everything_works_behind_pgbouncer(tmp_path, pgbouncer):
    with Site(tmp_path, pgbouncer.new_database()) as site, Site(tmp_path / "new", pgbouncer.new_database()) as new:
        server = site.serve()
        with Officers(server) as officers:
            officers.label_more(80)
        assert not officers.refusals
        assert site.outcome(officers.acknowledged, server).intact
        server.client.label([{"id": "rail", "text": "Überfüllter Zug", "label": "railway"}])
        assert server.client.get("/labels", params={"q": "überFÜLLT"}).json()["total"] == 1
        server.client.delete("/labels/rail").raise_for_status()
        server.client.settled()
        site.run("backup", tmp_path / "backup").output()
        new.run("restore", tmp_path / "backup").output()
        assert new.serve().client.scores(PROBES) == server.client.scores(PROBES)
        assert "ERROR" not in server.log.read_text()
