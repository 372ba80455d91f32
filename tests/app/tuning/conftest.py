from contextlib import closing

import pytest

from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from tests.app.tuning.steps import HELD_OUT, ROWS, tuning
from tests.embedded import Embedded
from tests.encoder import tunable


@pytest.fixture
def labelled(start, tiny_encoder):
    """Starts a service that has learned the labels, and tunes only on request."""

    def labelled(url=None, changes=None, rows=ROWS + HELD_OUT, preset="accurate"):
        service = start(url, preset, tunable(tiny_encoder) | (changes or {}))
        service.label(rows)
        service.settled()
        return service

    return labelled


@pytest.fixture(scope="session")
def tuned_backup(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    url, settings = f"sqlite:///{folder}/replaydesk.sqlite", tunable(tiny_encoder, tuning__least=300)
    with closing(Embedded(url, "accurate", settings)) as service:
        service.label(HELD_OUT + ROWS)
        tuning(service, 1, status="promoted")
        service.settled()
        back_up(service.database, folder / "backup")
    return folder / "backup"


@pytest.fixture
def restored(tuned_backup, sqlite_url, tmp_path):
    """Fills a database from a service whose tuning 1 started by itself and was promoted. Returns its URL."""

    def restored(url=sqlite_url):
        with closing(open_database(locate(tmp_path, url))) as database:
            restore(tuned_backup, database)
        return url

    return restored


@pytest.fixture
def tuned(start, restored, sqlite_url):
    """Starts a service on that, which runs no tuner unless it is told to."""
    return lambda url=sqlite_url, **settings: start(restored(url), None, {"run_tuner": False} | settings)
