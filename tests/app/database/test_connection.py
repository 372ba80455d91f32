import os
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from app.database import postgresql
from app.database.opening import locate, open_database
from app.database.tables import learning, texts
from app.labels import log


@pytest.mark.parametrize("halfway", [False, True], ids=["between statements", "within a pipeline"])
def test_a_silent_writer_is_ended_by_the_one_that_waits(postgres, monkeypatch, halfway):
    monkeypatch.setattr(postgresql, "FROZEN_AFTER_SECONDS", 0.5)
    url = postgres.new_database()
    database, silent = open_database(locate(Path(), url)), psycopg.connect(url)
    silent.execute("SELECT * FROM log_head FOR UPDATE")
    silent.execute("UPDATE log_head SET last_event = 7")
    if halfway:
        silent.pgconn.enter_pipeline_mode()
        silent.pgconn.send_query_params(b"SELECT 1", None)
        silent.pgconn.send_flush_request()
        silent.pgconn.flush()
    with database.writing() as connection:
        assert log.head(connection) == 0
    silent.close()


def test_a_scrub_gives_way_to_a_long_reader(tmp_path):
    database = open_database(locate(tmp_path, None))
    with database.reading() as reader:
        log.head(reader)
        with database.writing() as connection:
            connection.execute(learning.update().values(paused=True))
        assert not database.scrub()
    assert database.scrub()
    assert (tmp_path / "replaydesk.sqlite-wal").stat().st_size == 0


def test_a_write_ahead_log_that_readers_let_grow_is_trimmed(tmp_path, monkeypatch):
    database, wal = open_database(locate(tmp_path, None)), tmp_path / "replaydesk.sqlite-wal"
    with database.writing() as connection:
        connection.execute(learning.update().values(paused=True))
    database.trim()
    assert wal.stat().st_size > 1000
    monkeypatch.setattr("app.database.connection.LARGE_WAL_BYTES", 1000)
    database.trim()
    assert wal.stat().st_size == 0


# SQLite's temporary files have no name for longer than a moment, so this looks at what the process has open.
WATCHED_STATEMENT = """
import os, sqlite3, sys, pathlib
from app.database import connection, opening

def print_open_files():
    print(*(os.path.realpath(link) for link in pathlib.Path("/proc/self/fd").iterdir()), sep="\\n")

folder, statement, ours = sys.argv[1:]
url = opening.locate(pathlib.Path(folder), None)
opened = connection.Database(url).engine.raw_connection() if ours else sqlite3.connect(url.database)
opened.set_progress_handler(print_open_files, 100)
opened.execute(statement).fetchall()
"""


@pytest.mark.parametrize("statement", ["VACUUM", "SELECT text FROM texts ORDER BY text"])
def test_temporary_files_stay_in_the_data_folder(tmp_path, statement):
    data, elsewhere = tmp_path / "Büro's data", tmp_path / "elsewhere"
    with open_database(locate(data, None)).writing() as connection:
        connection.execute(texts.insert(), [{"digest": str(n), "text": f"{n} " * 5000} for n in range(500)])
    elsewhere.mkdir()

    def open_files(ours):
        command = [sys.executable, "-c", WATCHED_STATEMENT, data, statement, ours]
        return subprocess.check_output(command, env=os.environ | {"SQLITE_TMPDIR": str(elsewhere)}, text=True)

    assert str(elsewhere) in open_files(ours="")
    assert str(elsewhere) not in open_files(ours="yes")


def test_the_change_mark_moves_with_each_commit_and_no_sooner(database_url):
    database, other = (open_database(locate(Path(), database_url)) for _ in range(2))
    with database.watching() as read_mark:
        for writer in database, other:
            before = read_mark()
            with writer.writing() as connection:
                connection.execute(texts.insert().values(digest=str(id(writer)), text="roses"))
                assert read_mark() == before
            assert read_mark() != before


def test_the_client_encoding_is_utf8_whatever_the_environment_says(postgres, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with open_database(locate(Path(), postgres.new_database())).reading() as connection:
        assert connection.exec_driver_sql("SELECT %s::text", ("谢谢 🌹",)).scalar() == "谢谢 🌹"


def test_a_scrub_removes_deleted_rows_also_where_sqlite_was_built_to_leave_them(tmp_path):
    database = open_database(locate(tmp_path, None))
    with database.writing() as connection:
        connection.execute(texts.insert().values(digest="", text="Zebulon " * 2000))
    database.scrub()
    with database.writing() as connection:
        connection.exec_driver_sql("PRAGMA secure_delete = OFF")  # Debian's build has it on, and others do not.
        connection.execute(texts.delete())
    assert b"Zebulon" in (tmp_path / "replaydesk.sqlite").read_bytes()
    assert database.scrub()
    assert not any(b"Zebulon" in file.read_bytes() for file in tmp_path.iterdir())


def test_sqlite_syncs_each_commit_to_disk(tmp_path):
    """A test cannot cut the power, and a killed process loses nothing either way."""
    with open_database(locate(tmp_path, None)).writing() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL.
