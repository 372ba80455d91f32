"""Opinions and reviews as the database holds them. The model learns only a case's label, never an opinion."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, exists, select

from app.database.batches import batches, rows_in
from app.database.tables import cases, opinions, reviews
from app.labels.choices import COPY_OF, Choices, as_choices

Origin = Literal["random", "requested", "import"]
ReviewState = Literal["waiting", "agreed", "conflict", "settled"]

AWAITED = select(reviews.c.case_id).where(reviews.c.state == "waiting").correlate(None)
"""The ids of the cases that wait for a second opinion."""

_original = cases.alias()
_follows_awaited = exists().where(
    _original.c.public_id == COPY_OF, reviews.c.case_id == _original.c.id, reviews.c.state == "waiting"
)
IS_COVERED = exists().where(reviews.c.case_id == cases.c.id, reviews.c.state == "waiting") | _follows_awaited
"""Selects the cases that wait for a second opinion and their copies, whose labels the desk must not give away."""


class Opinion(NamedTuple):
    case_id: int
    officer: str | None
    created_at: datetime
    choices: Choices
    origin: Origin
    note: str | None = None
    import_id: int | None = None
    withdrawn: bool = False
    id: int = 0  # Given when it is stored.


class Review(NamedTuple):
    """How a case's latest second opinion stands."""

    state: ReviewState
    origin: Origin
    asked_at: datetime
    asked_by: str | None = None
    settled_at: datetime | None = None
    settled_by: str | None = None


def read_opinions(connection: Connection, case_ids: Iterable[int]) -> defaultdict[int, list[Opinion]]:
    """By case, the oldest first. The classes are as they were named, whatever merges followed."""
    found: defaultdict[int, list[Opinion]] = defaultdict(list)
    for row in rows_in(connection, select(opinions).order_by(opinions.c.id), opinions.c.case_id, case_ids):
        fields = row._asdict()
        choices = as_choices(fields.pop("answers"))
        found[row.case_id].append(Opinion(**fields, choices=choices))
    return found


def add_opinions(connection: Connection, new: Sequence[Opinion]) -> None:
    for batch in batches(new):
        rows = [each._asdict() for each in batch]
        for row in rows:
            row["answers"] = [(id, choice.class_ids) for id, choice in row.pop("choices").items()]
            del row["id"]
        connection.execute(opinions.insert(), rows)


def read_reviews(connection: Connection, case_ids: Iterable[int]) -> dict[int, Review]:
    query = select(reviews.c.case_id, *reviews.c[Review._fields])
    return {row.case_id: Review(*row[1:]) for row in rows_in(connection, query, reviews.c.case_id, case_ids)}


def read_review(connection: Connection, case_id: int) -> Review | None:
    return read_reviews(connection, [case_id]).get(case_id)


def write_reviews(connection: Connection, by_case: Mapping[int, Review]) -> None:
    for batch in batches(list(by_case)):
        connection.execute(reviews.delete().where(reviews.c.case_id.in_(batch)))
        connection.execute(reviews.insert(), [{"case_id": id, **by_case[id]._asdict()} for id in batch])


def end_reviews(connection: Connection, case_ids: Sequence[int]) -> None:
    """For cases that have lost their label. Their opinions are withdrawn with it."""
    connection.execute(reviews.delete().where(reviews.c.case_id.in_(case_ids)))
    connection.execute(opinions.update().where(opinions.c.case_id.in_(case_ids)).values(withdrawn=True))
