import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.corpus import FORM

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Tiny tensors, and several processes on few cores.
gc.disable()  # Until the tests are collected.

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The collector would otherwise walk the objects of torch and all other libraries every few tests."""
    gc.enable()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    from alembic import command

    from tests.forked import FORKS
    from tests.reuse import replaying

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "upgrade", replaying(command.upgrade))
        patch.setattr("app.tuning.process.PROCESSES", FORKS)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI must run every test, but this one was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests.encoder import write_tiny_encoder

    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def default_encoder():
    """Its folder."""
    from cl_engine import EngineError
    from cl_engine.features.encoder_files import WEIGHTS, EncoderFiles
    from cl_engine.settings import ENCODER

    try:
        return EncoderFiles(ENCODER).path(WEIGHTS).parent
    except EngineError:
        pytest.skip("the Hugging Face hub cannot be reached")


@pytest.fixture(scope="session")
def postgres():
    from tests.servers import Postgres

    if not Postgres.programs():
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres(durable=False) as server:  # Or a start after a crash first syncs every earlier test's database.
        yield server


@pytest.fixture
def pgbouncer(postgres):
    from tests.servers import PgBouncer

    if not PgBouncer.program():
        pytest.skip("PgBouncer is not installed")
    with PgBouncer(postgres) as pooler:
        yield pooler


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/data/replaydesk.sqlite"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, sqlite_url):
    """Runs the test on an empty database of each kind."""
    return sqlite_url if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def later_migration(tmp_path, monkeypatch):
    """Adds a migration, as a later release would. Its body is one line."""
    from app.database import opening

    def add(body):
        today = opening._schemas()[0]
        monkeypatch.setattr(opening, "MIGRATIONS", shutil.copytree(opening.MIGRATIONS, tmp_path / "migrations"))
        (opening.MIGRATIONS / "versions" / "later.py").write_text(
            f"from alembic import op\nrevision, down_revision = 'later', {today!r}\ndef upgrade():\n    {body}\n"
        )

    return add


@pytest.fixture
def start(tmp_path):
    """Starts `tests.embedded.Embedded` services that end with the test, by default each on a new SQLite file."""
    from tests.embedded import Embedded

    started = []

    def start(database_url=None, *arguments, **options):
        url = database_url or f"sqlite:///{tmp_path}/service-{len(started)}/replaydesk.sqlite"
        started.append(Embedded(url, *arguments, **options))
        return started[-1]

    yield start
    for service in started:
        service.close()


@pytest.fixture
def with_form(start):
    """Like `start`, for a service that has a form."""

    def with_form(*arguments, form=FORM, **options):
        service = start(*arguments, **options)
        service.put("/form", json=form).raise_for_status()
        return service

    return with_form
