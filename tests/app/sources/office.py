"""An office whose model has learned well, and sources that then spoil it."""

import json

from sqlalchemy import select

from app.database.tables import sources
from tests.app.automation.office import swapped
from tests.corpus import labels

WATCHING = {"watch_officers": True, "keep_versions": 2}


def give(service, rows, at_once=50):
    """In portions, each of which becomes a version. Returns the alert."""
    for start in range(0, len(rows), at_once):
        service.label(rows[start : start + at_once])
        metrics = service.settled()
    return metrics["source_alert"]


def taught(service, officer="ada"):
    assert give(service, labels(240, officer=officer), 120) is None
    return service


def inverted(count, officer="eve", seed=1):
    return swapped(labels(count, seed=seed, officer=officer))


def upload(service, rows):
    file = "\n".join(map(json.dumps, rows))
    return service.post("/import", files={"file": ("old.jsonl", file)}).raise_for_status().json()["import_id"]


def remedy(service, alert, **body):
    return service.post(f"/source-alerts/{alert['id']}/remedy", json=body)


def watched(service):
    with service.database.reading() as connection:
        return [row.officer or row.import_id for row in connection.execute(select(sources))]


def kept(service):
    return {each["version"] for each in service.get("/models").json()["items"]}
