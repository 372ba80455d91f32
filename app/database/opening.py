"""Finding the database and bringing its schema up to date."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, exc, make_url

from app.database import postgresql
from app.database.connection import Database
from app.errors import CommandError

logger = logging.getLogger(__name__)

FILE_NAME = "replaydesk.sqlite"

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the migrations inside the package; in a checkout they lie beside it.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def locate(data_dir: Path, database_url: str | None) -> URL:
    """The URL if there is one, else the SQLite file in the data folder."""
    if not database_url:
        return URL.create("sqlite", database=str(data_dir / FILE_NAME))
    try:
        url = make_url(database_url)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in {"postgres", "postgresql"}:
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in {None, "", ":memory:"}:
        return url
    raise CommandError(
        "bad_database_url", "--database-url must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


def open_database(url: URL, *, create: bool = True, upgrade: bool = True) -> Database:
    """With `create=False` a missing SQLite file is an error, since it is most likely a mistyped folder."""
    database = Database(url)
    if database.is_sqlite and not (file := Path(url.database or "")).exists():
        if not create:
            raise CommandError(
                "no_database",
                "There is no database at {file}. Name its folder with --data-dir, or use --database-url.",
                file=file,
            )
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        logger.info("Started a new database at %s.", file.resolve())
    try:
        with database.reading() as connection:
            if not database.is_sqlite:
                postgresql.check_encoding(connection)
            outdated = schema_of(connection) != _schemas()[0]
        if outdated and upgrade:
            with database.migrating() as connection:
                migrate(connection)
    except exc.DatabaseError as error:
        raise CommandError(
            "not_a_database", "{url} cannot be opened as a Replaydesk database: {cause}", url=str(url), cause=error.orig
        ) from error
    return database


def schema_of(connection: Connection) -> str | None:
    """The last migration that the database has had. None if it is not one of ours yet."""
    schema = MigrationContext.configure(connection).get_current_revision()
    if schema is not None and schema not in _schemas():
        raise _later_schema(schema)
    return schema


def schema_check(database: Database) -> Callable[[], None]:
    """A cheap function that raises once a later release has migrated the database."""
    own = _schemas()[0]  # Read now, since an upgrade may replace the migrations' files under a running process.

    def check() -> None:
        with database.reading() as connection:
            schema = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        if schema != own:
            raise _later_schema(schema)

    return check


def migrate(connection: Connection, schema: str = "head") -> None:
    """Bring the schema forward, within a transaction of `Database.migrating`."""
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, schema)


def _later_schema(schema: str) -> CommandError:
    return CommandError(
        "later_schema", "The database has schema {schema}, from a later release. Upgrade Replaydesk.", schema=schema
    )


def _schemas() -> list[str]:
    """Newest first."""
    return _schemas_in(MIGRATIONS)


@cache
def _schemas_in(folder: Path) -> list[str]:
    return [script.revision for script in ScriptDirectory(str(folder)).walk_revisions()]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
