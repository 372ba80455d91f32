"""Two API replicas and two trainers on one PostgreSQL."""

import os
import signal
import time
from collections import defaultdict
from contextlib import contextmanager

import psycopg

from app.database.tables import now, versions
from tests.faults.officers import Officers
from tests.forked import PATIENCE
from tests.servers import wait_for
from tests.stores import unused_chunks

TOOK_IT, LOST_IT = "This process is now the trainer.", "Another process took over as the trainer."

# A publishing trainer writes to the first table before it takes the log's lock, and to the second while it holds it.
FREEZES = {"frozen before it publishes": "chunks", "frozen while it holds the lock": "prequential"}


def failing_trainers(site, rounds, *settings):
    """In each round the trainer is killed once and frozen twice, while officers label on both replicas."""
    replicas = [site.serve("--role", "api") for _ in range(2)]
    trainers = [site.serve("--role", "trainer", *settings) for _ in range(2)]
    seconds, acknowledged = defaultdict(list), []

    @contextmanager
    def labelling():
        with Officers(*replicas, seed=len(acknowledged)) as officers:
            site.next_version()
            yield officers
        assert not officers.refusals
        acknowledged.extend(officers.acknowledged)

    for _ in range(rounds):
        with labelling():
            seconds["until both replicas serve a version"] += [_follow(site, replicas) for _ in range(5)]
            victim = _holder(trainers)
            victim.kill()
            killed = time.monotonic()
            site.next_version()
            seconds["killed, until the next version"].append(time.monotonic() - killed)
        victim.log.unlink()
        victim.start()
        for name, table in FREEZES.items():
            with labelling() as officers:
                victim = _freeze(site, trainers, table)
                frozen = time.monotonic()
                officers.label_more(20)
                seconds[f"{name}, until 20 more labels"].append(time.monotonic() - frozen)
                site.next_version()
                seconds[f"{name}, until the next version"].append(time.monotonic() - frozen)
            _wake(site, victim, replicas[0])
    outcome = site.outcome(acknowledged, *replicas)
    outcome.seconds = dict(seconds)
    return outcome


def _follow(site, replicas):
    """Seconds from the making of a version until /predict gives it on every replica."""
    site.next_version()
    with site.database.reading() as connection:
        newest = connection.execute(versions.select().order_by(versions.c.version.desc()).limit(1)).one()

    def serves(replica):
        return replica.client.post("/predict", json={"text": "roses"}).json()["model_version"] >= newest.version

    wait_for(lambda: all(map(serves, replicas)), PATIENCE, "the replicas")
    return (now() - newest.created_at).total_seconds()


def _holder(trainers):
    def holding():
        logs = {trainer: trainer.log.read_text() for trainer in trainers}
        holders = [trainer for trainer, log in logs.items() if log.count(TOOK_IT) > log.count(LOST_IT)]
        return len(holders) == 1 and holders[0]

    return wait_for(holding, PATIENCE, "one trainer")


def _freeze(site, trainers, table):
    """SIGSTOP the trainer as it writes to a table, by holding that table until it gets there."""
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    with psycopg.connect(site.url) as connection:
        connection.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
        wait_for(lambda: connection.execute(waiting, [table]).fetchone()[0], PATIENCE, "the trainer to publish")
        victim = _holder(trainers)
        os.kill(victim.process.pid, signal.SIGSTOP)
    return victim


def _wake(site, victim, replica):
    """It wakes with a version in hand, while its successor has nothing left to learn. Nothing may be stored."""
    replica.client.settled(PATIENCE)
    before, known = site.highest_version(), len(victim.log.read_text())
    os.kill(victim.process.pid, signal.SIGCONT)

    def gave_up():
        said = victim.log.read_text()[known:]
        return "Lost the lease before publishing" in said or "Training failed" in said

    wait_for(gave_up, PATIENCE, "the woken trainer")
    assert site.highest_version() == before
    assert not unused_chunks(site.database)
