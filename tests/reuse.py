"""Work that a real process does once, and that the thousand services of a test run would each do again.

Real processes, as in tests/end_to_end, use none of this.
"""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from sqlalchemy import event, inspect

from app.application import create_app
from app.database.opening import FILE_NAME, locate, open_database

_routers, _migrations = {}, {}


class _Statements(dict):
    """SQLAlchemy's cache of compiled statements, for all engines of one kind. Its keys begin with the dialect."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, value):
        super().__setitem__((key[0].name, *key[1:]), value)


_statements = _Statements()


def replaying(upgrade):
    """Wraps Alembic's `upgrade`. An empty database gets the statements that the first of its kind got."""

    def upgrade_or_replay(config, schema):
        connection, statements = config.attributes["connection"], []
        if inspect(connection).has_table("alembic_version"):
            return upgrade(config, schema)
        key = connection.dialect.name, config.get_main_option("script_location"), schema
        if key in _migrations:
            for statement, parameters in _migrations[key]:
                connection.exec_driver_sql(statement, parameters)
            return None

        def record(connection, cursor, statement, parameters, *_):
            if not statement.lstrip().startswith(("SELECT", "PRAGMA")):
                statements.append((statement, parameters))

        event.listen(connection, "before_cursor_execute", record)
        upgrade(config, schema)
        _migrations[key] = statements.copy()
        return event.remove(connection, "before_cursor_execute", record)

    return upgrade_or_replay


@cache
def _migrated():
    with tempfile.TemporaryDirectory() as folder:
        with closing(open_database(locate(Path(folder), None))):
            pass
        return Path(folder, FILE_NAME).read_bytes()


def database_at(address):
    url = locate(Path(), address)
    if url.get_backend_name() == "sqlite" and not (file := Path(url.database)).exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(_migrated())
    database = open_database(url)
    database.engine.update_execution_options(compiled_cache=_statements)
    if database.is_sqlite:  # No test can cut the power.
        event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
        database.engine.dispose()
    return database


def app_for(service):
    """FastAPI analyses each route at an application's first request. The routes find their service in the request."""
    app = create_app(service)
    app.router = _routers.setdefault("all", app.router)
    return app
