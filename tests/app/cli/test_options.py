import re
from pathlib import Path

from typer.testing import CliRunner

from app.cli import cli
from app.cli.options import Store


def test_asking_whether_there_is_a_database_creates_none(database_url):
    store = Store(database_url=database_url)
    assert not store.exists() and not store.exists()
    store.open().close()
    assert store.exists()


def test_the_version_is_the_changelogs_newest():
    changelog = (Path(__file__).parents[3] / "CHANGELOG.md").read_text()
    newest = re.search(r"^## ([\d.]+)", changelog, re.MULTILINE)[1]
    assert CliRunner().invoke(cli, ["--version"]).stdout.startswith(f"Replaydesk {newest}.")
