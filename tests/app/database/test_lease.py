from pathlib import Path

import pytest

from app.access.roles import COMMAND_LINE
from app.database import lease
from app.database.lease import Lease, LeaseLost, trainer_is_alive
from app.database.opening import locate, open_database
from app.labels.intake import submit
from app.labels.schemas import Label
from app.metrics.evaluator import Evaluator
from app.settings import LabelRules, TrainerRules
from app.training.run import Run
from app.training.trainer import Trainer
from app.versions.lineages import Status, active_lineage, live_lineages
from app.versions.loading import Loader
from app.versions.settings import adopt_settings
from tests.corpus import labels
from tests.servers import wait_for


@pytest.fixture
def process(database_url):
    """Opens the database as another process would: knowing nothing of earlier renewals."""
    return lambda: open_database(locate(Path(), database_url))


@pytest.fixture
def set_clock(monkeypatch):
    true = lease._clock
    return lambda seconds: monkeypatch.setattr(lease, "_clock", lambda connection: true(connection) + seconds)


def alive(database):
    with database.reading() as connection:
        return trainer_is_alive(connection)


def test_a_clock_set_forward_ends_no_lease(process, set_clock):
    watching = process()
    holder, standby = Lease(process(), 600), Lease(watching, 1)
    assert not alive(watching)
    holder.renew()
    set_clock(3600)
    standby.renew()
    assert alive(watching)
    assert not standby.held


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_clock_set_back_prolongs_no_lease(process, set_clock, seen_before):
    watching = process()
    Lease(process(), 0.5).renew()
    if seen_before:
        alive(watching)
    set_clock(-3600)
    standby = Lease(watching, 600)
    wait_for(lambda: not alive(watching), what="the lease to end")
    standby.renew()
    assert standby.held


def test_a_starting_process_tells_an_old_renewal_from_a_fresh_one(process, set_clock):
    Lease(process(), 600).renew()
    assert alive(process())
    set_clock(601)
    assert not alive(process())


@pytest.mark.parametrize("won_back", [False, True])
def test_a_run_ends_once_another_has_held_the_lease(database_url, won_back):
    database = open_database(locate(Path(), database_url))
    ours, theirs = Lease(database, 60), Lease(database, 60, seize=True)
    ours.renew()
    loader = Loader(database, adopt_settings(database, "fast", {}))

    def learn_ten(seed):
        with database.writing() as connection:
            submit(connection, COMMAND_LINE, [Label(**row) for row in labels(10, seed=seed)], LabelRules())
            lineage = active_lineage(connection)
        run.advance(lineage, lambda: False)

    with database.reading() as connection:
        run = Run(database, ours, loader, TrainerRules(), active_lineage(connection))
    ours.renew()
    learn_ten(0)
    theirs.renew()
    if won_back:
        theirs.release()
    ours.renew()
    assert ours.held == won_back
    with pytest.raises(LeaseLost):
        learn_ten(1)
    with database.reading() as connection:
        assert active_lineage(connection).head_version == 1


def test_a_replaced_trainer_stores_neither_figures_nor_a_plan(start):
    """It was frozen, and still believes that it holds the lease."""
    service = start(trainer=False)
    database, loader = service.database, service.service.loader
    ours = Lease(database, 600)
    ours.renew()
    trainer = Trainer(database, ours, loader, TrainerRules())
    service.label(labels(10))
    trainer.learn()
    service.post("/rebuild").raise_for_status()
    assert trainer._settle_succession()
    Lease(database, 600, seize=True).renew()

    Evaluator(database, ours, loader, alert_drop=0.1).work()
    trainer._advance_one(active=False)
    assert (service.metrics()["latest_version"], service.metrics()["evaluated_version"]) == (1, 0)
    with database.reading() as connection:
        assert live_lineages(connection)[Status.BUILDING].plan_length is None
