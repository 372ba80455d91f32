"""What the tests of tuning share."""

import multiprocessing

from sqlalchemy import func, select

from app.database.tables import tuning_cases, tuning_chunks, tunings, vectors
from cl_engine.tuning.trial import is_kept_out
from tests.corpus import negated
from tests.servers import wait_for

ROWS = negated(300, split="train", occurred_at="2025-03-01T10:00:00Z")
HELD_OUT = negated(40, seed=1, split="test", occurred_at="2025-03-01T10:00:00Z")
UNSEEN = negated(100, seed=9)
TEXTS = [row["text"] for row in UNSEEN]
SEEN = [row for row in ROWS if not is_kept_out(row["text"])]
KEPT_OUT = [row for row in ROWS if is_kept_out(row["text"])]
ENDLESS = {"tuning.passes": 1000}


def accuracy(service):
    predictions = service.post("/predict", json={"texts": TEXTS}).json()["predictions"]
    return sum(each["label"] == row["label"] for each, row in zip(predictions, UNSEEN, strict=True)) / len(UNSEEN)


def listed(service):
    """The oldest first."""
    return service.get("/tunings").raise_for_status().json()["items"][::-1]


def tuning(service, id, holds=lambda found: True, **wanted):
    """That tuning, once it has these values."""

    def found():
        matching = (each for each in listed(service) if each["id"] == id and each | wanted == each and holds(each))
        return next(matching, None)

    try:
        return wait_for(found, 180)
    except AssertionError:
        raise AssertionError(f"No tuning {id} with {wanted}: {listed(service)}") from None


def ask(service):
    response = service.post("/tunings")
    assert response.status_code == 202, response.text
    return response.json()["id"]


def tuners():
    """Other tests leave pools of processes behind."""
    return [child for child in multiprocessing.active_children() if child.name == "tuner"]


def remains(database, id):
    """How many chunks, cases and vectors the database has of that tuning."""
    embedding = select(tunings.c.embedding).filter_by(id=id).scalar_subquery()
    own = tuning_chunks.c.tuning_id == id, tuning_cases.c.tuning_id == id, vectors.c.embedding == embedding
    with database.reading() as connection:
        return tuple(connection.scalar(select(func.count()).where(which)) for which in own)
