"""Counting the labels that one version knows. The tallies would not do: they count today's, which it may not have."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, distinct, func, select

from app.database.tables import cases, choices, classes, events
from app.versions.lineages import lineage_of, read_plan
from app.versions.progress import Progress, in_force_at


class PeriodCount(BaseModel):
    period: str
    learned: int


class Data(BaseModel):
    """Cases, whatever questions they answer."""

    learned: int
    given_directly: int = Field(description="Of the learned ones, those last labelled at the desk or through the API.")
    imported: int = Field(description="The other learned ones.")
    held_out: int
    copies: int = Field(description="Decided together with another case, which alone is learned or held out.")
    earliest: datetime | None = Field(description="Of the learned cases. One without a date has that of its arrival.")
    latest: datetime | None
    periods: list[PeriodCount] = Field(description="In the order of their oldest learned cases.")


class Known(NamedTuple):
    data: Data
    answers: Counter[tuple[int, str]]  # Cases by question and split.
    labels: defaultdict[tuple[int, str], Counter[int]]  # The same, then by class as it is after merges.


def read_known(connection: Connection, version: int) -> Known:
    progress = _progress(connection, version)
    labels = select(cases.c.split).join_from(events, cases).where(progress.is_in_force()).group_by(cases.c.split)
    chosen = labels.join(choices, choices.c.event == events.c.number).group_by(choices.c.question_id)
    answered = chosen.add_columns(choices.c.question_id, func.count()).where(choices.c.place == 0)
    current = func.coalesce(classes.c.merged_into, classes.c.id)
    named = chosen.join(classes, classes.c.id == choices.c.class_id).group_by(current)
    by_class: defaultdict[tuple[int, str], Counter[int]] = defaultdict(Counter)
    for split, question_id, class_id, count in connection.execute(
        named.add_columns(choices.c.question_id, current, func.count(distinct(cases.c.id)))
    ):
        by_class[question_id, split][class_id] = count
    answers = Counter({(question_id, split): count for split, question_id, count in connection.execute(answered)})
    return Known(_data(connection, progress.is_in_force(), _copies(connection, progress.last_event)), answers, by_class)


def _progress(connection: Connection, version: int) -> Progress:
    """A relearned rollback has only its plan, which lacks the labels that the original had left waiting."""
    progress, lineage = Progress.of(connection, version), lineage_of(connection, version)
    if not (lineage and lineage.replaces_version):
        return progress
    in_force = np.fromiter(connection.scalars(select(events.c.number).where(in_force_at(progress.last_event))), int)
    return Progress(progress.last_event, np.setdiff1d(in_force, read_plan(connection, lineage)).tolist())


def _data(connection: Connection, is_known: ColumnElement[bool], copies: int) -> Data:
    earliest, latest = func.min(cases.c.occurred_at).label("earliest"), func.max(cases.c.occurred_at).label("latest")
    counts = func.count().label("cases"), func.count(events.c.import_id).label("imported")
    query = select(*cases.c["split", "period"], *counts, earliest, latest).join_from(events, cases).where(is_known)
    rows = connection.execute(query.group_by(*cases.c["split", "period"]).order_by(earliest, cases.c.period)).all()
    trained = [row for row in rows if row.split == "train"]
    learned, imported = sum(row.cases for row in trained), sum(row.imported for row in trained)
    return Data(
        learned=learned,
        given_directly=learned - imported,
        imported=imported,
        held_out=sum(row.cases for row in rows) - learned,
        copies=copies,
        earliest=min((row.earliest for row in trained), default=None),
        latest=max((row.latest for row in trained), default=None),
        periods=[PeriodCount(period=row.period, learned=row.cases) for row in trained],
    )


def _copies(connection: Connection, last_event: int) -> int:
    """The cases that were copies just after that event."""
    stood = (events.c.number <= last_event) & (events.c.replaced_by.is_(None) | (events.c.replaced_by > last_event))
    return connection.execute(select(func.count()).where(events.c.copy_of.is_not(None), stood)).scalar_one()
