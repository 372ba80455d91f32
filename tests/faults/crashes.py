"""A single server that is killed or stopped while officers label."""

import itertools
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
from sqlalchemy import MetaData, event, func, select

from app.database.opening import migrate
from app.database.tables import audit, cases, leases, lineages, period_ends, versions
from app.labels.rebuilds import newest_rebuild
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.lineages import Lineage, Status, is_ready, live_lineages
from tests.corpus import TOPICS, labels
from tests.faults.officers import Officers
from tests.faults.site import Outcome
from tests.faults.traps import SPRUNG, Trap
from tests.forked import PATIENCE
from tests.releases.offices import install
from tests.servers import wait_for

SHORT_LEASE = "--set", "lease_seconds=1"  # Or, on PostgreSQL, most of the time would go on waiting for a dead trainer.

CHANGE = r"\s*(ALTER|CREATE|DROP|INSERT|UPDATE|DELETE) "
PROMOTION_BEGINS = r"INSERT INTO versions .* SELECT"
PROMOTION_STATEMENTS = 30  # More than it has, so that some kills come after its commit and some after its answer.


def kills_while_labelling(site, kills, seed=0):
    """SIGKILL at random moments. Every fourth comes soon after the start; the others while versions are published."""
    rng, server, fell = random.Random(seed), site.serve(*SHORT_LEASE), Counter()
    with Officers(server, seed=seed) as officers:
        for kill in range(kills):
            if kill % 4 != 1:
                officers.label_more(rng.randint(1, 20))
                site.next_version()
            time.sleep(rng.uniform(0, 0.3))
            _kill(server)
            fell["while serving" if "Serving on" in server.log.read_text() else "in the start-up"] += 1
            server.log.unlink()
            server.start(wait=False)
        officers.label_more(20)
    return site.outcome(officers.acknowledged, server) + Outcome(kills=fell)


def kills_in_rebuilds(site, kills, seed=0):
    """SIGKILL whenever a rebuild has saved more. Erasures and other settings take turns in causing the rebuilds."""
    rng, server, total, settings = random.Random(seed), site.serve(*SHORT_LEASE), Outcome(), ()
    rows = [row for part in range(10 + kills) for row in labels(20, list(TOPICS), seed=part, period=f"before {part}")]
    server.client.label(rows)
    for turn in itertools.count():
        before, erased = server.client.settled(PATIENCE)["latest_version"], None
        with Officers(server, seed=f"{seed}.{turn}") as officers:
            officers.label_more(5)
            if turn % 2:
                settings = _order(server, turn)
            else:
                erased = rows.pop(rng.randrange(15))
                server.client.delete(f"/labels/{erased['id']}").raise_for_status()
            total.kills["in a rebuild"] += _interrupt_rebuild(site, server, kills - total.kills.total(), rng)
        total += site.outcome(officers.acknowledged, server, settings=settings)
        if erased:
            _check_erased(site, erased, rows[0], before)
        if total.kills.total() == kills:
            return total


def _interrupt_rebuild(site, server, most, rng):
    """Returns the number of kills that fell into it. After each it must go on from the place that it had saved."""

    def rebuild():
        with site.database.reading() as connection:
            lineage = Lineage.read(connection, lineages.c.rebuild == newest_rebuild(connection))
            ends = select(period_ends.c.version).where(period_ends.c.lineage_id == (lineage and lineage.id))
            return lineage, connection.scalars(ends.order_by(period_ends.c.place)).all()

    def saved_more():
        now, ends = rebuild()
        # One that began again would be another lineage, or at an earlier place, or have other versions as its ends.
        assert (now.id, ends[: len(saved_ends)]) == (saved.id, saved_ends)
        assert now.place >= saved.place
        return now.place > saved.place or now.status == Status.ACTIVE

    wait_for(lambda: rebuild()[0], PATIENCE, "the rebuild")
    saved, saved_ends = rebuild()
    for kills in itertools.count():
        wait_for(saved_more, PATIENCE, "the rebuild")
        if kills == most:
            return kills
        time.sleep(rng.uniform(0, 0.05))
        _kill(server)
        saved, saved_ends = rebuild()
        server.start(wait=False)
        if saved.status != Status.BUILDING:
            wait_for(server.is_ready, PATIENCE, "the server")
            return kills  # It was too quick for this one.


def _check_erased(site, erased, kept, last_before):
    with site.database.reading() as connection:
        older = select(func.max(versions.c.last_event)).where(versions.c.version <= last_before, HAS_WEIGHTS)
        first_event = select(cases.c.id).where(cases.c.public_id == erased["id"])
        assert (connection.scalar(older) or 0) < connection.scalar(first_event)
    if site.database.is_sqlite:
        file = Path(site.database.engine.url.database)
        stored = b"".join(each.read_bytes() for each in file.parent.glob(f"{file.name}*"))
        assert kept["text"].encode() in stored
        assert erased["text"].encode() not in stored


def kills_around_promotions(site, kills, seed=0):
    """SIGKILL at one of a promotion's statements, or at once after its answer. It happens whole or not at all."""
    steps = _spread(kills, PROMOTION_STATEMENTS, random.Random(seed))
    traps, total = [Trap(PROMOTION_BEGINS, step) for step in steps], Outcome()
    server = site.serve(*SHORT_LEASE, trap=traps.pop())
    for turn in itertools.count(1):
        with Officers(server, seed=f"{seed}.{turn}") as officers:
            officers.label_more(40)
            settings, promoted = _order(server, turn, candidate=True), False
            while not promoted and total.kills.total() < kills:
                answered, promoted = _interrupt_promotion(site, server)
                total.kills[f"after the {'answer' if answered else 'commit'}" if promoted else "before the commit"] += 1
                server.start(trap=traps.pop() if traps else None)
            if not promoted:
                server.client.post("/candidate/promote").raise_for_status()
            officers.label_more(20)
        total += site.outcome(officers.acknowledged, server, settings=settings)
        if total.kills.total() == kills:
            return total


def _interrupt_promotion(site, server):
    """Returns whether it was answered, and whether it took effect."""

    def standing():
        with site.database.reading() as connection:
            live = live_lineages(connection)
            recorded = connection.scalar(select(func.count()).where(audit.c.action == "promoted the candidate"))
            return {status: lineage.id for status, lineage in live.items()}, recorded

    def ready():
        with site.database.reading() as connection:
            return is_ready(connection, live_lineages(connection)[Status.CANDIDATE])

    wait_for(ready, PATIENCE, "the candidate")
    (live, recorded), answered = standing(), False
    with suppress(httpx.TransportError):
        answered = server.client.post("/candidate/promote").raise_for_status().is_success
    server.kill()
    assert answered or SPRUNG in server.log.read_text(), server.log.read_text()
    server.log.unlink()
    promoted = standing() == ({Status.ACTIVE: live[Status.CANDIDATE]}, recorded + 1)
    assert promoted or (standing() == (live, recorded) and not answered)
    return answered, promoted


def kills_in_the_migration(site, kills, seed=0):
    """SIGKILL at one of the statements that bring a database of release 1.0 up to date. Each time, nothing changes."""
    then = install("many_periods", site.url)
    before, statements = _contents(site.database), _rehearse_migration(site.database)
    steps = _spread(kills, len(statements), random.Random(seed))
    traps = [Trap(CHANGE, step, counted=CHANGE) for step in steps]
    server = site.serve(*SHORT_LEASE, wait=False, trap=traps.pop(0))
    with Officers(server, seed=seed) as officers:
        for step in steps:
            assert server.process.wait() == -signal.SIGKILL, server.log.read_text()
            # Alembic takes a table's indexes and constraints from sets, so only the first words are always the same.
            assert server.log.read_text().rpartition(SPRUNG)[2].split()[:2] == statements[step].split()[:2]
            assert _contents(site.database) == before
            server.start(wait=False, trap=traps.pop(0) if traps else None)
        officers.label_more(20)
    assert server.client.get("/models").json()["model_version"] == then["before"]["/models"]["model_version"]
    server.client.post("/models/resume").raise_for_status()
    acknowledged = [*then["labels"].values(), *officers.acknowledged]
    return site.outcome(acknowledged, server, tolerance=1e-5) + Outcome(kills=Counter({"in the migration": kills}))


def _rehearse_migration(database):
    """Those of its statements that change something."""
    statements = []
    with database.migrating() as connection:
        event.listen(connection, "before_cursor_execute", lambda _, __, sql, *___: statements.append(sql))
        migrate(connection)
        connection.rollback()
    return [sql for sql in statements if re.match(CHANGE, sql)]


def _contents(database):
    with database.reading() as connection:
        (schema := MetaData()).reflect(connection)
        return {
            name: connection.execute(table.select().order_by(*table.primary_key)).mappings().all()
            for name, table in schema.tables.items()
        }


def sigterm_while_labelling(site):
    """The server ends with status 0 and frees the lease."""
    server = site.serve()
    with Officers(server) as officers:
        site.next_version()
        assert server.stop() == 0, server.log.read_text()
        with site.database.reading() as connection:
            assert not connection.execute(leases.select()).all()
        assert "ERROR" not in server.log.read_text()
        server.start()
        officers.label_more(20)
    return site.outcome(officers.acknowledged, server)


def _kill(server):
    server.kill()
    assert server.process.poll() == -signal.SIGKILL, server.log.read_text()  # It had not ended by itself.


def _order(server, turn, **fields):
    """A rebuild with settings that no earlier turn had. Returns them as flags."""
    server.client.post("/rebuild", json={"settings": {"replay.size": turn}, **fields}).raise_for_status()
    return "--set", f"replay.size={turn}"


def _spread(count, length, rng):
    """One random place in each of `count` equal parts of `range(length)`, shuffled."""
    return rng.sample([int((part + rng.random()) * length / count) for part in range(count)], count)
