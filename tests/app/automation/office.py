"""An office whose model is sure of some reports, and has to guess at others."""

import random

from tests.corpus import FILLER, labels

WANTED = {"garden": 0.9, "kitchen": 0.9}
OTHER = {"garden": "kitchen", "kitchen": "garden"}
NO_AUDITS = 1e-9


def hard(count, *, seed=0):
    """Labels that nothing in their texts tells."""
    rng = random.Random(seed)
    return [
        {"id": f"hard-{seed}-{number}", "text": " ".join(rng.sample(FILLER, 7)), "label": rng.choice(list(OTHER))}
        for number in range(count)
    ]


def taught(service, easy=300, **fields):
    rows = [row | fields for row in labels(easy) + hard(easy // 2)]
    service.label(random.Random(0).sample(rows, len(rows)))
    service.settled()
    return service


def choose(service, audit_share=NO_AUDITS, precision=WANTED, **fields):
    body = {"precision": precision, "audit_share": audit_share, **fields}
    return service.put("/automation", json=body).raise_for_status().json()


def report(client, rows, automate=True):
    items = [{"id": row["id"], "text": row["text"], "automate": automate} for row in rows]
    return client.post("/reports", json={"items": items}).raise_for_status().json()["items"]


def statuses(client, rows):
    return {receipt["status"] for receipt in report(client, rows)}


def outcome(client, id):
    return client.get(f"/reports/{id}").raise_for_status().json()


def state(service):
    return service.get("/automation").raise_for_status().json()


def swapped(rows):
    return [row | {"label": OTHER[row["label"]]} for row in rows]
