"""Decisions, undos and pastes in Chromium, with answers lost and delayed: python -m benchmarks.poor_connection"""

import sys
import tempfile
from pathlib import Path

import typer

from tests.browser import chromium
from tests.poor_connection import CLASSES, Officer, PoorConnection
from tests.servers import Process


def main(steps: int = 200, seed: int = 0, longest_delay: float = 6.0) -> None:
    """The desk gives a request up after four seconds, so the longer delays overlap with its repeat."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        settings = "--preset", "fast", "--set", f"classes={','.join(CLASSES)}"
        with Process(Path(folder, "log"), "--data-dir", folder, *settings) as server:
            with PoorConnection(server.url, seed, longest_delay) as proxy:
                page = browser.new_page()
                page.goto(proxy.url)
                officer = Officer(page, seed)
                officer.work(steps)
                page.close()
            differences = officer.differences(server.client)
    print(f"Actions: {dict(officer.actions)}\nRequests: {dict(proxy.met)}")
    print(
        f"{len(officer.chosen)} labels of {len(officer.pasted)} reports; {len(differences)} differences {differences}"
    )
    sys.exit(bool(differences))


if __name__ == "__main__":
    typer.run(main)
