from pathlib import Path

import pytest

from app.database.opening import locate, open_database
from app.training.lease import Lease, LeaseLost
from app.training.progress import Progress
from app.training.run import Run
from cl_engine import Settings
from cl_engine.classifier import Classifier
from cl_engine.training import Training


@pytest.mark.parametrize("won_back", [False, True])
def test_a_run_ends_once_another_has_held_the_lease(database_url, won_back):
    database = open_database(locate(Path(), database_url))
    ours, theirs = Lease(database, 60), Lease(database, 60, seize=True)
    ours.renew()
    run = Run(database, ours, Training(Classifier(Settings.of("fast"))), Progress(), 0)
    ours.renew()
    with run.saving():
        pass
    theirs.renew()
    if won_back:
        theirs.release()
    ours.renew()
    assert ours.held == won_back
    with pytest.raises(LeaseLost), run.saving():
        pass
