"""The alert about a source: an officer or an import whose labels contradict the predictions.

The trainer raises it, one at a time. It stands until somebody acts, since a model soon learns to agree with the source.
"""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, func, select

from app.database.tables import events, questions, sources, versions
from app.versions.published import PUBLISHED

_RAISED = select(sources).where(sources.c.raised_at.is_not(None))


class LabelSource(NamedTuple):
    """Has one of the two. An imported label is its import's, whichever officer the file names."""

    officer: str | None = None
    import_id: int | None = None

    def has_given(self) -> ColumnElement[bool]:
        """Selects its events."""
        if self.import_id:
            return events.c.import_id == self.import_id
        return (events.c.officer == self.officer) & events.c.import_id.is_(None)


class Finding(BaseModel):
    """The `evidence` of a source, once its alert is raised."""

    question_id: int
    labels: int
    contradictions: int
    expected: float
    first_event: int  # The remedy withdraws the source's labels from here on.
    since: datetime  # When the first of those was given.
    counted: tuple[int, int]  # The first and the last event among `labels`.


class SourceAlert(BaseModel):
    id: int
    officer: str | None = Field(description="Null for an import, and for everyone but administrators.")
    import_id: int | None
    question: str = Field(description="The key of the question whose answers contradict the predictions.")
    baseline_version: int | None = Field(description="The last good version. Null if there was none before.")
    can_roll_back: bool = Field(description="False once the baseline has lost its weights, as in an erasure.")
    since: datetime | None = Field(description="Of the first label that the remedy withdraws. Hidden with `officer`.")
    raised_at: datetime
    labels: int = Field(description="The source's labels that raised the alert.")
    contradictions: int = Field(description="How many of those contradicted the prediction.")
    expected: float = Field(description="How many the predictions' confidence expected to.")


def raised_source(connection: Connection) -> Row[Any] | None:
    """The row whose alert stands. One no longer does once most of the labels that raised it are withdrawn or erased."""
    if not (row := connection.execute(_RAISED).first()):
        return None
    finding, source = Finding.model_validate(row.evidence), LabelSource(row.officer, row.import_id)
    left = select(func.count()).where(source.has_given(), events.c.number.between(*finding.counted))
    standing = connection.execute(left.where(events.c.kind == "label", ~events.c.withdrawn)).scalar_one()
    return row if 2 * standing > finding.labels else None


def can_roll_back(connection: Connection, source: Row[Any]) -> bool:
    return connection.scalar(PUBLISHED.where(versions.c.version == source.baseline_version)) is not None


def read_source_alert(connection: Connection, *, with_names: bool = False) -> SourceAlert | None:
    if not (row := raised_source(connection)):
        return None
    finding = Finding.model_validate(row.evidence)
    return SourceAlert(
        id=row.id,
        officer=row.officer if with_names else None,
        import_id=row.import_id,
        question=connection.execute(select(questions.c.key).where(questions.c.id == finding.question_id)).scalar_one(),
        baseline_version=row.baseline_version,
        can_roll_back=can_roll_back(connection, row),
        since=finding.since if with_names or row.import_id else None,  # History tells who labelled at that moment.
        raised_at=row.raised_at,
        labels=finding.labels,
        contradictions=finding.contradictions,
        expected=round(finding.expected, 1),
    )
