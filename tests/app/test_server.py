import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from app.database.opening import locate, open_database
from tests.forked import Server


def test_an_idle_connection_outlasts_uvicorns_own_five_seconds(start):
    address = start(trainer=False).base_url
    with closing(HTTPConnection(address.host, address.port)) as connection:
        for idle in 0, 5.5:
            time.sleep(idle)
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b'{"status":"ok"}'


@pytest.mark.parametrize("change", ["op.rename_table('log_head', 'heads')", "pass"], ids=["breaking", "unnoticeable"])
def test_a_running_server_stops_when_a_later_release_migrates_its_database(
    tmp_path, database_url, later_migration, change
):
    with Server(tmp_path / "log", "--database-url", database_url, "--preset", "fast") as server:
        later_migration(change)
        open_database(locate(Path(), database_url)).close()
        assert server.process.wait(60) == 1
    assert "The database has schema later, from a later release. Upgrade Replaydesk." in server.log.read_text()
