"""Whatever an office does, in any order: nothing erased remains, nothing is lost, and the log implies the model.

The trainer runs only when a step lets it, so that each step can cut it off at a chosen point.
"""

import itertools
import math
import os
import string
from pathlib import Path

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine
from sqlalchemy import select

from app.access.roles import COMMAND_LINE
from app.database.lease import Lease
from app.database.tables import answers, cases, metadata, prequential, versions
from app.erasure import scrubbing
from app.erasure.scrubbing import Scrubber
from app.labels.withdrawal import withdraw_case
from app.metrics.evaluator import Evaluator
from app.training import feed
from app.training.trainer import Trainer
from app.versions.answers import pairs_from
from app.versions.checkpoints import HAS_WEIGHTS
from cl_engine.features.ngrams import hashed_ngrams
from tests.app.training.oracle import FLUSH, Life, last_labels, read_log
from tests.corpus import PROBES, TOPICS, labels
from tests.embedded import Embedded
from tests.stores import unused_chunks

EXAMPLES = int(os.environ.get("ORDERS_TRIED", 2))
SETTINGS = {"keep_versions": 3, "keep_period_ends": 1}
OFFICERS = "early shift", "late shift", "night shift"

OTHER_SETTINGS = {}, {"update_every": 4}, {"replay.size": 5}


class ShortTrainer(Trainer):
    """Stops once it has asked so many times whether it should."""

    turns = math.inf

    def _stopping(self):
        self.turns -= 1
        return self.turns < 0


class Office(RuleBasedStateMachine):
    def __init__(self, url):
        super().__init__()
        self.url, self.batches, self.periods = url, itertools.count(), itertools.count(1)
        self.period, self.rows, self.erased = "period 0", {}, []
        self.opinions = {}  # By case: the labels that stand, with their officers, the current one last.
        self.active, self.candidate = Life({}), None
        self.paused_at = None
        self.seen = {}  # By version: its settings, its scores, and the events that it has used.
        self.ngrams = {}  # By version: which it has learned.
        self.pinned = None
        self.start()

    def start(self):
        self.service = Embedded(self.url, None if self.rows else "fast", SETTINGS, trainer=False)
        database, parts = self.service.database, self.service.service
        lease = Lease(database, 600, seize=True)
        lease.renew()
        self.trainer = ShortTrainer(database, lease, parts.loader, parts.settings)
        self.scrubber, self.evaluator = Scrubber(database), Evaluator(database, lease, parts.loader, 0.1)

    def teardown(self):
        self.service.close()

    def call(self, method, path, **options):
        return self.service.request(method, path, **options).raise_for_status()

    @initialize(rng=st.randoms(use_true_random=True))
    def first_labels(self, rng):
        self.rng, self.deck = rng, []
        self.send(23, OFFICERS[0], False)

    @rule()
    def next_step(self):
        """Steps come from a shuffled deck, since Hypothesis would leave most rules out of each run."""
        self.deck = self.deck or self.rng.sample(self.STEPS, len(self.STEPS))
        step = self.deck.pop()
        note(step.__name__)
        step(self)

    # What the office does.

    def label(self):
        self.send(self.rng.randint(1, 25), self.rng.choice(OFFICERS), self.toss())

    def correct(self):
        id, label, officer = self.any_case(), self.rng.choice(list(TOPICS)), self.rng.choice(OFFICERS)
        [receipt] = self.service.label([{"id": id, "text": self.rows[id]["text"], "label": label, "officer": officer}])
        if receipt["status"] != "duplicate":
            self.opinions[id].append((label, officer))

    def undo(self):
        with self.service.database.writing() as connection:
            withdraw_case(connection, COMMAND_LINE, id := self.any_case())
        self.opinions[id] = []

    def withdraw(self):
        officer = self.rng.choice(OFFICERS[1:])
        if self.call("POST", "/withdrawals", json={"officer": officer}).json()["labels"]:
            self.opinions = {id: [each for each in own if each[1] != officer] for id, own in self.opinions.items()}
            self.expect_rebuild()

    def erase(self):
        id = self.any_case()
        assert self.call("DELETE", f"/labels/{id}").json()["ends_rollback"] is False
        del self.opinions[id]
        self.erased.append(id)
        self.expect_rebuild()

    def rebuild(self):
        changes = self.rng.choice(OTHER_SETTINGS)
        self.call("POST", "/rebuild", json={"settings": changes})
        self.expect_rebuild(changes)

    def flush(self):
        if self.paused_at is None:
            self.call("POST", "/update")

    def pause_or_resume(self):
        self.call("POST", "/learning/pause" if self.paused_at is None else "/learning/resume")
        self.paused_at = max(read_log(self.service.database)) if self.paused_at is None else None
        if self.paused_at is None and self.active.horizon is None:
            self.expect_rebuild()
        elif self.paused_at is None and self.candidate and self.candidate.horizon is None:
            self.candidate = self.relearning(self.candidate.changes, self.asked_at)

    def roll_back_or_forward(self):
        if self.pinned and self.toss():
            self.call("POST", "/models/resume")
            self.pinned = None
        elif kept := {each["version"] for each in self.call("GET", "/models").json()["items"]} & set(self.seen):
            self.pinned = self.rng.choice(sorted(kept))
            self.call("POST", f"/models/{self.pinned}/rollback")

    def try_or_end_candidate(self):
        if not self.candidate:
            changes = self.rng.choice(OTHER_SETTINGS)
            self.call("POST", "/rebuild", json={"candidate": True, "settings": changes})
            self.asked_at = max(read_log(self.service.database))
            self.candidate = self.relearning(self.active.changes | changes, self.asked_at)
        elif self.toss():
            self.call("POST", "/candidate/promote")
            self.active, self.candidate = self.candidate, None
        else:
            self.call("DELETE", "/candidate")
            self.candidate = None

    def restart(self):
        self.work(self.rng.randint(0, 12))
        self.service.close()
        self.start()

    def much_at_once(self):
        """Labels and a second erasure arrive while the rebuild for the first is under way."""
        self.erase()
        self.restart() if self.toss() else self.work(self.rng.randint(0, 20))
        self.send(12, self.rng.choice(OFFICERS), True)
        self.work(self.rng.randint(0, 20))
        self.erase()
        self.correct()

    STEPS = (
        *(label, label, correct, undo, withdraw, erase, rebuild, flush, restart, much_at_once),
        *(pause_or_resume, roll_back_or_forward, try_or_end_candidate),
    )

    def toss(self):
        return self.rng.random() < 0.5

    def any_case(self):
        return self.rng.choice(list(self.opinions))

    def send(self, count, officer, new_period):
        seed = next(self.batches)
        self.period = f"period {next(self.periods)}" if new_period else self.period
        rows = labels(count, list(TOPICS)[: 2 + seed % 3], seed=seed, period=self.period, officer=officer)
        for row in rows:
            row["text"] += " " + "".join(self.rng.choices(string.ascii_lowercase, k=16))
            row["split"] = "test" if self.rng.random() < 0.2 else "train"
        self.service.label(rows)
        self.rows |= {row["id"]: row for row in rows}
        self.opinions |= {row["id"]: [(row["label"], officer)] for row in rows}

    # What follows from it.

    def expect_rebuild(self, changes=None):
        self.asked_at = max(read_log(self.service.database))
        if self.candidate:
            self.candidate = self.relearning(self.candidate.changes, self.asked_at)
        self.active = self.relearning(self.active.changes | (changes or {}), self.asked_at)

    def relearning(self, changes, asked_at):
        log = read_log(self.service.database)
        if self.paused_at is None:
            return Life(changes, last_labels(log, [number for number in log if number <= asked_at]), asked_at)
        current = {log[number].case_id: log[number].label for number in last_labels(log, list(log))}
        known = [log[number] for number in sorted(last_labels(log, self.used))]
        self.used = [each.number for each in known if not each.withdrawn or current.get(each.case_id) == each.label]
        return Life(changes, [*self.used, FLUSH], None)

    def work(self, turns=math.inf):
        for thread in self.trainer.learn, self.trainer.build, self.trainer.learn:
            self.trainer.turns = turns
            while thread():
                pass
        for _ in range(2):  # The old versions go, and then the files are rewritten.
            self.scrubber.work()
        self.evaluator.work(may_rest=False)

    @invariant()
    def all_is_well(self):
        self.work()
        metrics, log = self.service.metrics(), read_log(self.service.database)
        assert not (metrics["erasures_pending"] or metrics["trainer"]["rebuilding"] or metrics["trainer"]["error"])
        assert metrics["evaluated_version"] == metrics["latest_version"]
        self.nothing_is_lost()
        self.nothing_erased_remains()
        self.the_log_implies_the_model(metrics, log)
        assert not unused_chunks(self.service.database)

    def nothing_is_lost(self):
        stored = {case["id"]: case["label"] for case in self.call("GET", "/labels?limit=1000").json()["items"]}
        assert stored == {id: own[-1][0] for id, own in self.opinions.items() if own}

    def nothing_erased_remains(self):
        database, markers = self.service.database, [self.rows[id]["text"].split()[-1] for id in self.erased]
        with database.reading() as connection:
            if database.is_sqlite:
                stored = b"".join(file.read_bytes() for file in Path(database.engine.url.database).parent.iterdir())
            else:
                tables = (table for table in metadata.sorted_tables if table.name != "chunks")
                stored = str([connection.execute(table.select()).all() for table in tables]).encode()
            erased = set(connection.scalars(select(cases.c.id).where(cases.c.public_id.in_(self.erased))))
            answered = {id for pairs in connection.scalars(select(answers.c.pairs)) for id in pairs_from(pairs)[:, 0]}
            assert not erased & {*answered, *connection.scalars(select(prequential.c.case_id))}
            kept = connection.scalars(select(versions.c.version).where(HAS_WEIGHTS)).all()
        assert self.rows[next(iter(self.opinions))]["text"].encode() in stored
        assert not any(marker.encode() in stored for marker in markers)
        for version in kept:
            if version not in self.ngrams:
                state = self.service.service.loader.read_state(version)
                self.ngrams[version] = state["model"]["counts"]["row_of"] > 0
            assert not any(self.ngrams[version][hashed_ngrams([marker])[0]].all() for marker in markers), version

    def the_log_implies_the_model(self, metrics, log):
        scores, self.used = self.active.outcome(log, self.paused_at or max(log))
        if metrics["latest_version"]:
            self.seen[metrics["latest_version"]] = self.active.changes, scores, self.used
        assert metrics["rolled_back"] == bool(self.pinned)
        if self.pinned:
            if metrics["model_version"] != self.pinned:
                changes, _, used = self.seen[self.pinned]
                self.pinned = metrics["model_version"]
                self.seen[self.pinned] = changes, *Life(changes, [*last_labels(log, used), FLUSH], None).outcome(log, 0)
            scores = self.seen[self.pinned][1]
        assert self.service.scores(PROBES) == scores


def test_any_order_of_steps(database_url, request, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "PAGE", 7)  # A trainer can stop after each page.
    monkeypatch.setattr(scrubbing, "REST_FACTOR", 0)
    numbers = itertools.count()

    def office():
        if database_url.startswith("sqlite"):
            return Office(f"sqlite:///{tmp_path}/{next(numbers)}/replaydesk.sqlite")
        return Office(request.getfixturevalue("postgres").new_database())

    steps = 4 * len(Office.STEPS)
    tries = settings(
        max_examples=EXAMPLES,
        stateful_step_count=steps,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_machine(office, settings=tries)
