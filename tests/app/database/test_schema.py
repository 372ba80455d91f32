from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.database.opening import locate, open_database
from app.database.tables import metadata
from app.errors import CommandError


def test_the_migrations_make_the_tables_that_the_code_expects(database_url):
    with open_database(locate(Path(), database_url)).reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_later_releases_database_is_refused(tmp_path):
    with open_database(locate(tmp_path, None)).writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CommandError, match="later release"):
        open_database(locate(tmp_path, None))


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "replaydesk.sqlite").write_text("not a database, but long enough to have a header" * 10)
    with pytest.raises(CommandError, match=r"replaydesk\.sqlite cannot be opened"):
        open_database(locate(tmp_path, None))


@pytest.mark.parametrize("url", ["mysql://user:hidden@host/name", "nonsense", "sqlite://"])
def test_an_unusable_url_is_refused_without_repeating_it(url):
    with pytest.raises(CommandError, match="--database-url must look like") as error:
        locate(Path(), url)
    assert "hidden" not in str(error.value)
