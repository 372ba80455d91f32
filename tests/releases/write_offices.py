"""Has release 1.0 write a database in each of the states that an office may be in when it upgrades.

It runs on that release's code and dependencies, not on today's. In a checkout of the release:

    PYTHONPATH=. python /path/to/this/write_offices.py FOLDER [STATE ...]

Beside each database it records what the release answers for it, before and after learning on, and which labels each
version has learned. Never change or remove what it wrote.
"""

import json
import lzma
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import text

from app.database.opening import locate, open_database
from app.training.feed import Feed
from app.training.run import Run
from tests.corpus import PROBES, TOPICS, labels
from tests.embedded import Embedded
from tests.servers import wait_for

LEARNED = {}  # By version: the events that it has used, in order.
LABELS = """
    SELECT number, public_id AS id, text, name AS label, split, period FROM events
    JOIN cases ON cases.id = case_id JOIN texts ON texts.id = text_id LEFT JOIN classes ON classes.id = events.class_id
"""
STATES = {}


def watch_the_trainer():
    """The release stores too little to tell what a version has learned, so this looks over its trainer's shoulder."""
    use, saving, begin, used = Feed.use, Run.saving, Run.__init__, []

    def beginning(run, database, lease, training, progress, version):
        used[:] = LEARNED[version] if progress.updates else []
        begin(run, database, lease, training, progress, version)

    def using(feed, count):
        used.extend(numbers := use(feed, count))
        return numbers

    @contextmanager
    def recording(run):
        with saving(run) as connection:
            LEARNED[run.saved] = list(used)
            yield connection

    Run.__init__, Feed.use, Run.saving = beginning, using, recording


class Office:
    def __init__(self, url):
        self.url, self.service = url, None

    def start(self, *, trainer=True):
        self.stop()
        self.service = Embedded(self.url, None if self.service else "fast", {"holdout": 0.2}, trainer=trainer)
        return self.service

    def stop(self):
        if self.service and not self.service.is_closed:
            self.service.close()

    def command(self, *arguments, first="pass"):
        program = f"{first}; from app.cli import main; main()"
        return subprocess.run([sys.executable, "-c", program, *arguments, "--database-url", self.url]).returncode

    def learn(self, *months, count=13):
        """For each month of 2025, some labels and a correction."""
        for month in months:
            self.service.label(month_of_labels(month, count))
            self.settle()

    def rebuild(self, **body):
        self.service.post("/rebuild", json=body).raise_for_status()
        self.settle()

    def roll_back(self, place):
        """To the version at that place among the periods' ends."""
        ends = [item["version"] for item in self.service.get("/models").json()["items"] if item["ends_periods"]]
        self.service.post(f"/models/{sorted(ends)[place]}/rollback").raise_for_status()

    def damage_latest(self):
        latest = "id = (SELECT checkpoint_id FROM versions JOIN state ON version = latest_version)"
        self.stop()
        with self.service.database.writing() as connection:
            data = bytearray(connection.scalar(text(f"SELECT data FROM checkpoints WHERE {latest}")))
            data[len(data) // 2] ^= 1
            connection.execute(text(f"UPDATE checkpoints SET data = :data WHERE {latest}"), {"data": bytes(data)})

    def settle(self):
        def done():
            metrics = self.service.metrics()
            learned = metrics["trainer"]["paused"] or metrics["labels"]["pending"] < metrics["update_every"]
            busy = metrics["erasures_pending"] or metrics["trainer"]["rebuilding"]
            return learned and not busy and metrics["evaluated_version"] == metrics["latest_version"]

        wait_for(done)

    def answers(self):
        reads = {path: self.service.get(path).json() for path in ("/metrics", "/models")}
        return {"scores": self.service.scores(PROBES[:5]), **reads}

    def learned(self):
        """The labels by their events' numbers, and for each version each case's last one, in the order of learning."""
        database = open_database(locate(Path(), self.url))
        with database.reading() as connection:
            rows = {row.number: dict(row._mapping) for row in connection.execute(text(LABELS))}
            kept = connection.scalars(
                text("SELECT version FROM versions JOIN state ON version <= latest_version")
            ).all()
        database.close()
        by_version = {}
        for version in kept:
            used = [number for number in LEARNED[version] if number in rows]
            last = {rows[number]["id"]: number for number in used}
            by_version[version] = [each for each in used if last[rows[each]["id"]] == each and rows[each]["label"]]
        return {"labels": {row.pop("number"): row for row in list(rows.values())}, "learned": by_version}


def month_of_labels(month, count):
    year, month = divmod(2025 * 12 + month - 1, 12)
    rows = labels(count, list(TOPICS)[:3], seed=f"{year}.{month}", occurred_at=f"{year}-{month + 1:02}-15T10:00:00Z")
    return [*rows, rows[1] | {"label": "garden"}]


def state(function):
    STATES[function.__name__] = function
    return function


@state
def empty(office):
    office.start()


@state
def imported(office):
    """No server has run yet."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for row in (row for month in (1, 2, 3) for row in month_of_labels(month, 13)[:-1]):
            print(json.dumps(row), file=file, flush=True)
        assert office.command("import", file.name) == 0


@state
def many_periods(office):
    office.start()
    office.learn(*range(1, 16), count=10)
    office.roll_back(1)


@state
def rolled_back_into_rebuild(office):
    office.start()
    office.learn(3, 1, 4, 2)
    office.service.label([row | {"officer": "new"} for row in month_of_labels(7, 4)])
    office.service.post("/withdrawals", json={"officer": "new"}).raise_for_status()
    office.settle()
    office.rebuild(by_date=True)
    office.learn(5, 6)
    office.roll_back(1)


@state
def rolled_back_into_older_rebuild(office):
    office.start()
    office.learn(4, 2, 3)
    office.rebuild(by_date=True)
    office.roll_back(1)
    office.learn(1)
    office.rebuild(by_date=True, settings={"update_every": 7, "replay.size": 3})
    office.learn(5)
    office.rebuild()


@state
def paused(office):
    """With two rebuilds during the pause, each of which leaves labels waiting."""
    office.start()
    office.learn(2, 3, 4)
    office.service.post("/learning/pause").raise_for_status()
    office.learn(1)
    office.service.delete("/labels/2025.3-2").raise_for_status()
    office.settle()
    office.rebuild(by_date=True)
    office.learn(5)


@state
def erasure_pending(office):
    rolled_back_into_rebuild(office)
    office.start(trainer=False).delete("/labels/2025.0-3").raise_for_status()


@state
def killed_in_rebuild(office):
    office.start()
    office.learn(2, 1, 3)
    office.stop()
    kill = "import os, app.training.rebuild as it; it._replace_model = lambda *_: os.kill(os.getpid(), 9)"
    assert office.command("rebuild", "--by-date", "--set", "replay.size=3", first=kill) == -9


@state
def after_retention(office):
    office.start()
    office.learn(-300, -299, 1, 2, 3)
    office.service.put("/retention", json={"days": 9000}).raise_for_status()
    office.service.post("/retention/run").raise_for_status()
    office.settle()


@state
def after_damage(office):
    """It has fallen back once, and has not yet met the second damaged checkpoint, which is a rebuild's last."""
    office.start()
    office.learn(1, 2)
    office.damage_latest()
    office.start()
    wait_for(lambda: office.service.metrics()["trainer"]["notice"])
    office.learn(3)
    office.rebuild()
    office.damage_latest()


def record(name, url, keep):
    """`keep` is called when the database is in the state."""
    LEARNED.clear()
    office = Office(url)
    STATES[name](office)
    office.stop()
    expected = office.learned() | {"texts": PROBES[:5], "more": month_of_labels(20, 25)}
    keep()
    office.start(trainer=False)
    expected["before"] = office.answers()
    service = office.start()
    for path in "/learning/resume", "/models/resume":
        service.post(path).raise_for_status()
    if name == "after_damage":
        wait_for(lambda: service.metrics()["latest_version"] > expected["before"]["/models"]["latest_version"])
    office.settle()
    service.label(expected["more"])
    office.settle()
    expected["after"] = office.answers()
    office.stop()
    return expected


def write(folder, name):
    with tempfile.TemporaryDirectory() as scratch:
        url = f"sqlite:///{scratch}/replaydesk.sqlite"

        def keep():
            database = open_database(locate(Path(), url))
            assert database.scrub()
            database.close()
            (folder / f"{name}.sqlite.xz").write_bytes(lzma.compress(Path(scratch, "replaydesk.sqlite").read_bytes()))

        (folder / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(record(name, url, keep)).encode()))


if __name__ == "__main__":
    watch_the_trainer()
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for each in sys.argv[2:] or STATES:
        write(Path(sys.argv[1]), each)
