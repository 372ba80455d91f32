"""An office upgrades from release 1.0, whatever state it is in."""

from dataclasses import replace

import pytest
from sqlalchemy.exc import IntegrityError

from app.database.opening import locate, open_database
from app.database.tables import now, rebuilds
from app.training.plans import plan_for
from app.versions.lineages import FLUSH, active_lineage
from tests.releases.offices import STATES, install
from tests.releases.test_releases import known_part, same_scores
from tests.servers import wait_for


@pytest.fixture
def office(database_url):
    return lambda state: install(state, database_url)


def figures(metrics):
    """Without what depends on the clock, or on how many updates happened to be saved at once."""
    unsteady = "trainer", "model_version", "latest_version", "evaluated_version", "alert"
    return {name: value for name, value in metrics.items() if name not in unsteady}


def period_ends(service):
    return [period for item in reversed(service.get("/models").json()["items"]) for period in item["ends_periods"]]


@pytest.mark.parametrize("state", STATES)
def test_it_answers_the_same_and_learns_on_the_same(office, start, database_url, state):
    then = office(state)
    before, after = then["before"], then["after"]
    replica = start(database_url, "fast", trainer=False)
    if state != "after_damage":  # Whoever meets a damaged version takes it off the list.
        assert known_part(replica.get("/models").json(), before["/models"]) == before["/models"]
    assert known_part(replica.metrics(), figures(before["/metrics"])) == figures(before["/metrics"])
    assert replica.scores(then["texts"]) == same_scores(before["scores"])
    replica.close()

    service = start(database_url, None, {"holdout": 0.2})
    for path in "/learning/resume", "/models/resume":
        service.post(path).raise_for_status()
    if state == "after_damage":
        wait_for(lambda: service.metrics()["latest_version"] > before["/models"]["latest_version"])
    service.settled()
    service.label(then["more"])
    expected = figures(after["/metrics"])
    if before["/metrics"]["trainer"]["rebuilding"]:  # 1.0 drew these in the cases' order, not in that of relearning.
        del expected["trend"], expected["learning_curve"]
    assert known_part(service.settled(), expected) == expected
    service.service.serving.refresh()
    assert service.scores(then["texts"]) == same_scores(after["scores"])
    assert period_ends(service) == [name for item in after["/models"]["items"][::-1] for name in item["ends_periods"]]


@pytest.mark.parametrize("state", sorted(set(STATES) - {"empty", "imported"}))
def test_each_version_is_known_by_the_labels_that_it_learned(office, tmp_path, database_url, state):
    then = office(state)["learned"]
    database = open_database(locate(tmp_path, database_url))
    with database.reading() as connection:
        for version, learned in then.items():
            relearning = replace(active_lineage(connection), replaces_version=int(version))
            assert plan_for(connection, relearning).plan.tolist() == [*learned, FLUSH], version
    database.close()


@pytest.mark.parametrize("state", ["many_periods", "rolled_back_into_older_rebuild", "erasure_pending"])
def test_a_rollback_outlasts_the_erasure_of_a_case_that_its_version_knew(office, start, database_url, state):
    then = office(state)
    pinned = then["before"]["/models"]["model_version"]
    rows = [then["labels"][str(number)] for number in then["learned"][str(pinned)]]
    service, fresh = start(database_url, None), start()
    service.delete(f"/labels/{rows.pop(4)['id']}").raise_for_status()
    fresh.label(rows)
    fresh.settled(flush=True)
    assert service.settled()["rolled_back"]
    assert pinned not in [item["version"] for item in service.get("/models").json()["items"]]
    fresh.service.serving.refresh()
    assert service.scores(then["texts"]) == fresh.scores(then["texts"])


def test_period_ends_stay_until_the_operator_names_a_number(office, start, database_url):
    then = office("many_periods")
    service = start(database_url, None)
    service.post("/models/resume").raise_for_status()
    service.label(then["more"])
    matrix, ends = service.settled()["matrix"], period_ends(service)
    assert len(ends) == 15
    service.close()

    service = start(database_url, None, {"keep_period_ends": 3})
    wait_for(lambda: period_ends(service) == ends[-3:])
    assert service.settled()["matrix"] == matrix
    service.label([row | {"id": f"later {row['id']}", "period": "later"} for row in then["more"]])
    wait_for(lambda: period_ends(service) == [*ends[-2:], "2026-08"])


def test_a_server_that_outlives_the_upgrade_cannot_merge_classes(start, sqlite_url):
    """On SQLite, 1.0 could until its last statement, which is this one."""
    install("rolled_back_into_rebuild", sqlite_url)
    with pytest.raises(IntegrityError), start(sqlite_url, None).database.writing() as connection:
        connection.execute(rebuilds.insert().values(reason="classes were merged", by_date=False, requested_at=now()))
