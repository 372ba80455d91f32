"""An installation to break: its processes, its officers, and the check that nothing was lost.

The scenarios beside this file run small in tests/end_to_end and at full size in benchmarks/faults.py.
"""

import itertools
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from sqlalchemy import func, select

from app.database.connection import Database
from app.database.opening import locate
from app.database.tables import cases, choices, classes, events, rebuilds, texts, versions
from app.versions.published import read_pointer
from tests.corpus import PROBES
from tests.forked import PATIENCE, Command, Server
from tests.servers import wait_for


@dataclass
class Outcome:
    acknowledged: int = 0  # Labels and corrections that were answered with 202.
    lost: int = 0
    doubled: int = 0
    same_model: bool = True  # Scores and metrics, as those of an uninterrupted run over the same log.
    seconds: dict[str, list[float]] = field(default_factory=dict)
    kills: Counter[str] = field(default_factory=Counter)  # By where they fell.

    def __add__(self, other):
        counts = {
            name: getattr(self, name) + getattr(other, name) for name in ("acknowledged", "lost", "doubled", "kills")
        }
        return Outcome(**counts, same_model=self.same_model and other.same_model, seconds=self.seconds | other.seconds)

    @property
    def intact(self):
        return self.acknowledged > 0 and not self.lost and not self.doubled and self.same_model


class Site(ExitStack):
    """Everything started here is killed on the way out."""

    def __init__(self, folder, url):
        super().__init__()
        self.folder, self.url, self._numbers = Path(folder), url, itertools.count()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.database = Database(locate(Path(), url))
        self.callback(self.database.close)

    def serve(self, *arguments, wait=True, trap=None):
        server = Server(self._log(), "--database-url", self.url, "--preset", "fast", *arguments)
        self.callback(server.__exit__)
        return server.start(wait=wait, trap=trap)

    def run(self, *arguments):
        command = Command(self._log(), *arguments, "--database-url", self.url)
        self.callback(command.kill)
        return command

    def state(self):
        with self.database.reading() as connection:
            return read_pointer(connection)

    def highest_version(self):
        """In any lineage."""
        with self.database.reading() as connection:
            return connection.scalar(select(func.max(versions.c.version)))

    def next_version(self):
        """Wait until one more is published."""
        before = self.state().latest_version
        wait_for(lambda: self.state().latest_version > before, PATIENCE, "a new version")

    def logged(self):
        """The log's labels and corrections as bodies for POST /label, and those of them that the model has learned.

        A rebuild leaves out the labels that had been corrected when it was asked for.
        """
        fields = cases.c.public_id.label("id"), texts.c.text, classes.c.name.label("label"), cases.c["split", "period"]
        query = select(*fields).join_from(events, cases).join(texts).join(choices, choices.c.event == events.c.number)
        query = query.join(classes, classes.c.id == choices.c.class_id)
        with self.database.reading() as connection:
            found = connection.execute(query.add_columns(events.c.number).order_by(events.c.number))
            rows = {row.pop("number"): row for row in map(dict, found.mappings())}
            asked_at = connection.scalar(select(func.max(rebuilds.c.last_event))) or 0
        in_force = {row["id"]: number for number, row in rows.items() if number <= asked_at}
        implied = [row for number, row in rows.items() if number > asked_at or in_force[row["id"]] == number]
        return list(rows.values()), implied

    def outcome(self, acknowledged, *servers, settings=(), tolerance=0):
        """Compare the log with what was acknowledged, and the servers with a new one that is sent what it implies.

        Scores may differ by `tolerance`, which is for a model that began its life on another processor.
        """
        log, implied = self.logged()
        stored = Counter((row["id"], row["label"]) for row in log)
        folder = self.folder / f"steady-{next(self._numbers)}"
        with Site(folder, f"sqlite:///{folder}/replaydesk.sqlite") as site:
            steady = site.serve(*settings)
            steady.client.label(implied)
            scores, figures = _behaviour(steady)
        expected = [pytest.approx(each, rel=0, abs=tolerance) for each in scores], figures
        return Outcome(
            acknowledged=len(acknowledged),
            lost=sum((row["id"], row["label"]) not in stored for row in acknowledged),
            doubled=stored.total() - len(stored),
            same_model=all(_behaviour(server) == expected for server in servers),
        )

    def _log(self):
        return self.folder / f"process-{next(self._numbers)}.log"


def _behaviour(server):
    metrics = server.client.settled(PATIENCE)
    assert metrics["updates"], "Nothing was learned, so there is nothing to compare."
    return server.client.scores(PROBES), [metrics[key] for key in ("updates", "labels", "buffer", "periods", "matrix")]
