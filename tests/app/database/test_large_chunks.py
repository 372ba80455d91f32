"""PostgreSQL cannot send more than 537 MB as one value, so a chunk is read in parts. Here the parts are made small."""

from contextlib import closing

from sqlalchemy import event

from app.database import batches
from app.database.backup import back_up, restore
from app.database.opening import locate, open_database
from tests.corpus import PROBES, labels


def test_a_chunk_longer_than_one_read_is_served_and_backed_up(start, database_url, tmp_path, monkeypatch):
    service, parts = start(database_url), []
    service.label(labels(20))
    service.settled()
    service.service.serving.refresh()
    scores = service.scores(PROBES)
    service.close()

    monkeypatch.setattr(batches, "LONGEST_READ", 1000)
    assert start(database_url, trainer=False).scores(PROBES) == scores
    with closing(open_database(locate(tmp_path, database_url))) as database:
        event.listen(database.engine, "before_cursor_execute", lambda _, __, sql, *___: parts.append("substr" in sql))
        back_up(database, tmp_path / "backup")
    assert sum(parts) > 10
    with closing(open_database(locate(tmp_path, url := f"sqlite:///{tmp_path}/restored/db"))) as database:
        restore(tmp_path / "backup", database)
    assert start(url, trainer=False).scores(PROBES) == scores
