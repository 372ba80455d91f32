"""A pytest plugin that marks the tests which need a server in another process, for `make test-lowest` to leave out."""

from pathlib import Path

import pytest

END_TO_END = Path(__file__).with_name("end_to_end")


def pytest_configure(config):
    config.addinivalue_line("markers", "server: is in tests/end_to_end, or needs PostgreSQL or Chromium")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if (
            item.path.is_relative_to(END_TO_END)
            or {"postgres", "browser"} & set(item.fixturenames)
            or parameters.get("database_url") == "postgresql"
        ):
            item.add_marker("server")
