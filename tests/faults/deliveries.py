"""Outcomes on their way to a receiver that keeps going down, from senders that keep being killed."""

import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from tests.app.automation.office import OTHER, choose, report, swapped, taught
from tests.corpus import labels
from tests.forked import PATIENCE
from tests.receiver import Receiver
from tests.servers import wait_for

LEASE = "--set", "lease_seconds=2"
ANSWER_SECONDS = 0.02  # A receiver that takes a moment leaves time for a kill between its answer and the record.


@dataclass
class Delivered:
    outcomes: int
    automatic: int
    lost: int
    unexpected: int  # Messages about no outcome, or a second message about one.
    repeats: int
    badly_signed: int
    wrong_latest: int  # Reports whose message with the highest sequence is not their last outcome.
    kills: int
    outages: int
    catching_up_seconds: float

    @property
    def intact(self):
        return self.outcomes > self.automatic > 0 and not (
            self.lost or self.unexpected or self.badly_signed or self.wrong_latest
        )


@dataclass
class Office:
    """Each of its `steps` causes outcomes, and notes in `expected` the messages that they must lead to."""

    client: object
    random: random.Random
    expected: list = field(default_factory=list)  # Of the report's id, the type, the status and the label.
    decided: dict = field(default_factory=dict)  # By id.
    batches: itertools.count = field(default_factory=lambda: itertools.count(1))  # Seed 0 has taught the model.

    def steps(self):
        return [self.decide, self.decide_automatically, self.correct, self.reopen, self.label_without_reports]

    def decide(self):
        rows = labels(self.random.randint(20, 60), seed=next(self.batches))
        reports = [{"id": row["id"], "text": row["text"]} for row in rows]
        self.client.post("/reports", json={"items": reports}).raise_for_status()
        self._label(rows, "report.decided")

    def decide_automatically(self):
        rows = labels(20, seed=next(self.batches))
        labelled = zip(rows, report(self.client, rows), strict=True)
        automatic = [(row, receipt["label"]) for row, receipt in labelled if receipt["status"] == "automatic"]
        self.expected += [(row["id"], "report.decided", "automatic", label) for row, label in automatic]
        self._label([row for row, _ in automatic[:2]], "report.corrected")

    def correct(self):
        self._label(swapped(self._take(10)), "report.corrected")

    def reopen(self):
        rows = self._take(3)
        self.client.label([{"id": row["id"], "text": row["text"], "answers": {"label": None}} for row in rows])
        self.expected += [(row["id"], "report.reopened", "queued", None) for row in rows]

    def label_without_reports(self):
        self.client.label(labels(10, seed=next(self.batches)))

    def _take(self, count):
        return [self.decided.pop(id) for id in self.random.sample(list(self.decided), min(count, len(self.decided)))]

    def _label(self, rows, type):
        self.client.label(rows)
        self.decided |= {row["id"]: row for row in rows}
        self.expected += [(row["id"], type, "decided", row["label"]) for row in rows]


def kills_and_outages(site, kills, seed):
    """An API process takes the office's work. On PostgreSQL two trainers compete, and the lease's holder is killed."""
    rng, api = random.Random(seed), site.serve("--role", "api")
    trainers = [site.serve("--role", "trainer", *LEASE) for _ in range(1 if site.database.is_sqlite else 2)]
    office, outages = Office(api.client, rng), 0
    choose(taught(api.client), precision=dict.fromkeys(OTHER, 0.6))
    with Receiver().register(api.client) as receiver:
        receiver.answer = lambda request, payload: time.sleep(ANSWER_SECONDS) or 204
        for turn in range(kills):
            if rng.random() < (0.4 if receiver.is_up else 0.7) or (turn == 1 and not outages):
                outages += receiver.is_up
                receiver.down() if receiver.is_up else receiver.up()
            before, holder = len(receiver.attempts), _holder(trainers)
            for step in office.steps():
                step()
            if receiver.is_up and rng.random() < 0.7:  # In the middle of sending.
                wait_for(lambda before=before: len(receiver.attempts) > before, PATIENCE, "an attempt")
                time.sleep(rng.uniform(0, 0.2))
            else:
                time.sleep(rng.uniform(0, 1.5))
            holder.kill()
            holder.log.write_text("")
            holder.start()
        if not receiver.is_up:
            receiver.up()
        started = time.monotonic()
        office.decide()
        wait_for(lambda: _is_drained(api.client, office.expected[-1][0]), PATIENCE, "the outbox to empty")
        return _compare(office.expected, receiver, kills, outages, time.monotonic() - started)


def _holder(trainers):
    def holds(trainer):
        log = trainer.log.read_text()
        return log.rfind("is now the trainer") > log.rfind("took over")

    return wait_for(lambda: next(filter(holds, trainers), None), PATIENCE, "a trainer")


def _is_drained(client, last_report):
    """The log is followed in order, so all outcomes are queued once the last one is."""
    newest = client.get("/webhooks/deliveries", params={"limit": 1}).json()["items"]
    is_queued = newest and newest[0]["payload"]["data"]["id"] == last_report
    return is_queued and not client.get("/webhooks").json()["items"][0]["waiting"]


def _compare(expected, receiver, kills, outages, seconds):
    messages = {each.headers["webhook-id"]: each.payload for each in receiver.accepted}
    in_order = sorted(messages.values(), key=lambda payload: payload["data"]["sequence"])
    arrived = [(each["data"]["id"], each["type"], each["data"]["status"], each["data"]["label"]) for each in in_order]
    latest = {each[0]: each for each in arrived}
    return Delivered(
        outcomes=len(expected),
        automatic=sum(status == "automatic" for _, _, status, _ in expected),
        lost=(Counter(expected) - Counter(arrived)).total(),
        unexpected=(Counter(arrived) - Counter(expected)).total(),
        repeats=len(receiver.accepted) - len(messages),
        badly_signed=sum(not each.is_signed for each in receiver.attempts),
        wrong_latest=sum(latest.get(id) != last for id, last in {each[0]: each for each in expected}.items()),
        kills=kills,
        outages=outages,
        catching_up_seconds=seconds,
    )
