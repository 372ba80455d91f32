import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import select

from app.database import opening
from app.database.opening import locate, open_database, schema_of
from app.database.tables import texts
from app.errors import CommandError

TEXTS = [f"marker {number:03} " + "roses " * (number % 7 * 100) for number in range(200)]
COPY_TEXTS = "with op.batch_alter_table('texts', recreate='always'): pass\n    "

OPEN = """
import pathlib, sys
from app.database import opening
opening.MIGRATIONS = pathlib.Path(sys.argv[1])
opening.open_database(opening.locate(pathlib.Path(), sys.argv[2]))
"""


def filled(url):
    database = open_database(locate(Path(), url))
    with database.writing() as connection:
        connection.execute(texts.insert(), [{"digest": text[7:10], "text": text} for text in TEXTS])
    assert database.scrub()
    return database


def test_a_migration_that_is_killed_halfway_changes_nothing(database_url, later_migration):
    database = filled(database_url)
    with database.reading() as connection:
        schema = schema_of(connection)
    later_migration(
        "op.execute('DELETE FROM texts'); op.drop_table('vectors'); op.rename_table('texts', 'gone'); "
        "import os; os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", OPEN, opening.MIGRATIONS, database_url]).returncode == -9
    with database.reading() as connection:
        assert schema_of(connection) == schema
        assert connection.scalars(select(texts.c.text).order_by(texts.c.id)).all() == TEXTS
        assert connection.exec_driver_sql("SELECT count(*) FROM vectors").scalar() == 0


@pytest.mark.parametrize("fails", [False, True])
def test_a_migration_leaves_each_text_in_the_files_once(sqlite_url, tmp_path, later_migration, fails):
    running = filled(sqlite_url)  # Its connection keeps the write-ahead log from being removed.
    later_migration(COPY_TEXTS + "op.execute(\"INSERT INTO vectors VALUES (999, '', '')\")" * fails)
    if fails:
        with pytest.raises(CommandError):
            open_database(locate(Path(), sqlite_url))
    else:
        open_database(locate(Path(), sqlite_url))
    stored = b"".join(file.read_bytes() for file in (tmp_path / "data").iterdir())
    assert {stored.count(text[:10].encode()) for text in TEXTS} == {1}
    running.close()
