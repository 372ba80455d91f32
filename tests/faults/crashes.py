"""A single server that is killed or stopped."""

import random
import time
from pathlib import Path

from app.database.tables import leases, versions
from app.versions.checkpoints import HAS_WEIGHTS
from tests.corpus import TOPICS, labels
from tests.faults.officers import Officers
from tests.faults.site import PATIENCE
from tests.servers import wait_for

SHORT_LEASE = "--set", "lease_seconds=1"  # Or, on PostgreSQL, most of the time would go on waiting for a dead trainer.


def kills_while_labelling(site, kills, seed=0):
    """SIGKILL at random moments. Every fourth falls into the start-up; the others while versions are published."""
    rng, server = random.Random(seed), site.serve(*SHORT_LEASE)
    with Officers(server, seed=seed) as officers:
        for kill in range(kills):
            if kill % 4 != 1:
                officers.label_more(rng.randint(1, 20))
                site.next_version()
            time.sleep(rng.uniform(0, 0.5))
            assert server.process.poll() is None, server.log.read_text()
            server.kill()
            server.start(wait=False)
        officers.label_more(20)
    return site.outcome(officers.acknowledged, server)


def kills_while_erasing(site, kills, seed=0):
    """SIGKILL in the middle of the rebuild that an erasure causes, when it has stored some of its versions."""
    rng, server = random.Random(seed), site.serve(*SHORT_LEASE)
    rows = [row for part in range(10) for row in labels(40, list(TOPICS), seed=part, period=f"period {part}")]
    server.client.label(rows)
    erased, interrupted, events = [], 0, {row["id"]: number for number, row in enumerate(rows, 1)}
    while interrupted < kills:
        before = server.client.settled(PATIENCE)["latest_version"]
        erased.append(rows.pop(rng.randrange(30)))
        server.client.delete(f"/labels/{erased[-1]['id']}").raise_for_status()
        wait_for(lambda before=before: site.highest_version() > before, PATIENCE, "the rebuild")
        server.kill()
        interrupted += site.state().latest_version == before  # Else it was too quick, and another case is erased.
        server.start()
    outcome = site.outcome(rows, server)
    with site.database.reading() as connection:
        older = connection.execute(versions.select().where(versions.c.version <= before, HAS_WEIGHTS)).all()
    assert all(version.last_event < events[row["id"]] for version in older for row in erased)
    if site.database.is_sqlite:
        file = Path(site.database.engine.url.database)
        stored = b"".join(each.read_bytes() for each in file.parent.glob(f"{file.name}*"))
        assert rows[0]["text"].encode() in stored
        assert not any(row["text"].encode() in stored for row in erased)
    return outcome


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
