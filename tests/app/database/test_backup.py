import os
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect, select
from sqlalchemy.exc import IntegrityError

from app.database import backup
from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from app.database.tables import cases, leases, metadata, rebuilds
from app.errors import CommandError
from app.versions.sweeping import sweep_lineages
from tests.corpus import PROBES, labels


def opened(url):
    return open_database(locate(Path(), url))


def contents(database):
    with database.reading() as connection:
        return {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
            if table.name not in {"log_head", "serving", "learning", "leases"}
        }


@pytest.fixture
def file(start, tmp_path):
    service = start()
    service.label(labels(20))
    service.settled()
    back_up(service.database, tmp_path / "backup")
    return tmp_path / "backup"


@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_restored_service_predicts_scores_and_learns_on_like_the_original(
    request, start, database_url, into, tmp_path, tiny_encoder
):
    service = start(database_url, "balanced", {"encoder": tiny_encoder})
    service.label(labels(30, ("garden", "kitchen", "music"), period="a") + labels(10, seed=1, period="a", split="test"))
    service.post("/classes/merge", json={"name": "garden", "into": "music"}).raise_for_status()
    service.delete("/labels/0-3").raise_for_status()
    service.settled()
    service.label(labels(25, seed=2, period="b"))
    before, file = service.settled(), tmp_path / "Büro #1 100%?.backup"
    while sweep_lineages(service.database):  # Or the trainer would, between the backup and the comparison.
        pass
    back_up(service.database, file)
    assert [each.name for each in tmp_path.glob("Büro*")] == [file.name]
    assert file.stat().st_mode & 0o077 == 0

    url = f"sqlite:///{tmp_path}/new/db" if into == "sqlite" else request.getfixturevalue("postgres").new_database()
    restore(file, opened(url))
    assert contents(opened(url)) == contents(service.database)
    with opened(url).reading() as connection:
        assert not connection.execute(leases.select()).all()
        assert connection.scalar(select(rebuilds.c.settings.is_(None)).order_by(rebuilds.c.id.desc()))
    restored = start(url, None)
    assert restored.scores(PROBES) == service.scores(PROBES)
    assert restored.settled() | {"trainer": None} == before | {"trainer": None}

    for each in service, restored:
        each.label(labels(20, ("railway", "kitchen"), seed=3, period="c"))
    assert restored.settled()["matrix"] == service.settled()["matrix"]
    assert restored.scores(PROBES) == service.scores(PROBES)
    assert restored.post("/label", json=labels(4)[3]).status_code == 409


def test_labels_that_arrive_during_a_backup_are_taken_and_left_out_of_it(start, database_url, tmp_path, monkeypatch):
    service, copy = start(database_url), backup._copy
    service.label(labels(5))

    def interrupted(*arguments):
        service.label(labels(5, seed=1))
        copy(*arguments)

    monkeypatch.setattr(backup, "_copy", interrupted)
    back_up(service.database, tmp_path / "backup")
    with closing(sqlite3.connect(tmp_path / "backup")) as written:
        assert written.execute("SELECT last_event, (SELECT count(*) FROM events) FROM log_head").fetchall() == [(5, 5)]
    assert service.metrics()["labels"]["total"] == 10


def test_a_backup_that_runs_out_of_room_leaves_the_earlier_one(file, sqlite_url):
    database, earlier = opened(sqlite_url), file.read_bytes()
    restore(file, database)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) - 8192, limits[1]))
    try:
        with pytest.raises(CommandError, match="backup could not be written"):
            back_up(database, file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert file.read_bytes() == earlier
    assert list(file.parent.glob("backup*")) == [file]


def test_a_backup_needs_no_folder_that_can_be_opened(file, monkeypatch):
    database, open_file = opened(f"sqlite:///{file}"), os.open

    def as_on_windows(path, *arguments, **options):
        if Path(path).is_dir():
            raise PermissionError(13, "Permission denied")
        return open_file(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", as_on_windows)
        back_up(database, file.with_name("copy"))
    assert [each.name for each in file.parent.glob("copy*")] == ["copy"]
    assert contents(opened(f"sqlite:///{file.with_name('copy')}")) == contents(database)


def test_a_refusal_names_the_database_without_its_password(postgres, tmp_path):
    url = locate(Path(), postgres.new_database()).set(password="hidden")
    with pytest.raises(CommandError, match=r"postgres:\*\*\*@.* holds no Replaydesk data"):
        back_up(open_database(url, upgrade=False), tmp_path / "backup")
    assert not list(tmp_path.iterdir())


def test_a_backup_never_replaces_the_database(tmp_path):
    with pytest.raises(CommandError, match="the database itself"):
        back_up(open_database(locate(tmp_path, None)), tmp_path / "replaydesk.sqlite")


def test_a_database_that_holds_anything_is_not_restored_into(file, database_url):
    database = opened(database_url)
    restore(file, database)
    before = contents(database)
    with pytest.raises(CommandError, match=r"not empty: it holds .*cases"):
        restore(file, database)
    assert contents(database) == before


@pytest.mark.parametrize("spoil", [lambda data: data[: len(data) // 2], lambda _: b"text,label\n" * 99, lambda _: b""])
def test_a_file_that_is_no_whole_backup_is_refused(file, sqlite_url, spoil):
    empty = contents(opened(sqlite_url))
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(CommandError, match=r"damaged|not a backup"):
        restore(file, opened(sqlite_url))
    assert contents(opened(sqlite_url)) == empty


def test_an_older_releases_backup_is_migrated_and_left_as_it_is(file, database_url, later_migration):
    written = file.read_bytes()
    later_migration("op.execute('ALTER TABLE cases RENAME COLUMN period TO era')")
    restore(file, opened(database_url))
    with opened(database_url).reading() as connection:
        assert "era" in {column["name"] for column in inspect(connection).get_columns("cases")}
        assert len(connection.execute(select(cases.c.id)).all()) == 20
    assert file.read_bytes() == written


@pytest.mark.parametrize("by_restore", [False, True])
def test_a_migration_that_copies_a_table_keeps_the_rows_that_refer_to_it(file, sqlite_url, later_migration, by_restore):
    before = contents(opened(f"sqlite:///{file}"))
    later_migration("with op.batch_alter_table('chunks', recreate='always'): pass")
    database = opened(sqlite_url if by_restore else f"sqlite:///{file}")
    if by_restore:
        restore(file, database)
    assert before["versions"]
    assert contents(database) == before
    with pytest.raises(IntegrityError), database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM texts")


def test_a_migration_that_breaks_a_reference_changes_nothing(file, later_migration):
    database = opened(f"sqlite:///{file}")
    before = contents(database)
    later_migration("op.execute('DELETE FROM texts')")
    with pytest.raises(CommandError, match="refers to one that texts lacks"):
        opened(f"sqlite:///{file}")
    assert contents(database) == before
