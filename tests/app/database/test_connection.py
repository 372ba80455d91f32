from pathlib import Path

import psycopg
import pytest

from app.database import connection as module
from app.database.connection import read_state, set_state
from app.database.opening import locate, open_database


@pytest.mark.parametrize("halfway", [False, True], ids=["between statements", "within a pipeline"])
def test_a_silent_writer_is_ended_by_the_one_that_waits(postgres, monkeypatch, halfway):
    monkeypatch.setattr(module, "_END_FROZEN_WRITER", module._END_FROZEN_WRITER.replace("5 seconds", "0.5 seconds"))
    url = postgres.new_database()
    database, silent = open_database(locate(Path(), url)), psycopg.connect(url)
    silent.execute("SELECT * FROM state FOR UPDATE")
    silent.execute("UPDATE state SET last_event = 7")
    if halfway:
        silent.pgconn.enter_pipeline_mode()
        silent.pgconn.send_query_params(b"SELECT 1", None)
        silent.pgconn.send_flush_request()
        silent.pgconn.flush()
    with database.writing() as connection:
        assert read_state(connection).last_event == 0
    silent.close()


def test_a_scrub_gives_way_to_a_long_reader(tmp_path):
    database = open_database(locate(tmp_path, None))
    with database.reading() as reader:
        read_state(reader)
        with database.writing() as connection:
            set_state(connection, paused=True)
        assert not database.scrub()
    assert database.scrub()
    assert (tmp_path / "replaydesk.sqlite-wal").stat().st_size == 0


def test_a_write_ahead_log_that_readers_let_grow_is_trimmed(tmp_path, monkeypatch):
    database, wal = open_database(locate(tmp_path, None)), tmp_path / "replaydesk.sqlite-wal"
    with database.writing() as connection:
        set_state(connection, paused=True)
    database.trim()
    assert wal.stat().st_size > 1000
    monkeypatch.setattr("app.database.connection.LARGE_WAL_BYTES", 1000)
    database.trim()
    assert wal.stat().st_size == 0
