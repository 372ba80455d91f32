"""Why a text got its suggestion: the words that moved it, and the decided cases that are like it."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.tables import cases, classes, events, texts
from app.errors import Unavailable
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Serving, Snapshot
from app.serving.turns import Turns
from app.serving.words import Word, moving_words
from app.text import digest
from cl_engine import Prediction
from cl_engine.classifier import predictions
from cl_engine.features.base import Floats

MOST_SIMILAR = 3


class SimilarCase(BaseModel):
    id: str
    text: str
    label: str
    similarity: float = Field(description="From 0 to 1, by shared words and parts of words.")


class SameText(BaseModel):
    label: str
    cases: int
    id: str = Field(description="The latest of these cases.")
    decided_at: datetime


class Precedents(BaseModel):
    same_text: list[SameText] = Field(description="The labels of cases with this very text, the latest first.")
    similar: list[SimilarCase]


Explained = tuple[Prediction, list[Word], Precedents | None]


def suggest(snapshot: Snapshot, text: str, vector: Floats | None = None) -> tuple[Prediction, list[Word]]:
    """The prediction and the words behind it. The text is encoded at most once, and not at all given its `vector`."""
    if not snapshot.labels:
        return Prediction(None, None, {}), []
    features = snapshot.classifier.featurizer([text], None if vector is None else vector[None])
    [prediction] = predictions(snapshot.labels, snapshot.probabilities(features))
    return prediction, moving_words(snapshot, text, features, str(prediction.label))


def same_text(connection: Connection, text: str) -> list[SameText]:
    text_id = connection.scalar(select(texts.c.id).where(texts.c.digest == digest(text)))
    return _labels_of(connection, text_id) if text_id else []


def precedents(connection: Connection, index: SimilarTexts, text: str) -> Precedents:
    similar = [
        SimilarCase(id=latest.id, text=other, label=latest.label, similarity=round(similarity, 3))
        for text_id, other, similarity in index.nearest(connection, text, MOST_SIMILAR)
        for latest in _labels_of(connection, text_id)[:1]
    ]
    return Precedents(same_text=same_text(connection, text), similar=similar)


def _labels_of(connection: Connection, text_id: int) -> list[SameText]:
    by_class = (
        select(func.count().label("cases"), func.max(cases.c.last_event).label("event"))
        .where(cases.c.text_id == text_id, cases.c.class_id.is_not(None))
        .group_by(cases.c.class_id)
        .subquery()
    )
    rows = connection.execute(
        select(classes.c.name, by_class.c.cases, cases.c.public_id, events.c.created_at)
        .join_from(by_class, events, events.c.number == by_class.c.event)
        .join(cases, cases.c.id == events.c.case_id)
        .join(classes, classes.c.id == cases.c.class_id)
        .order_by(by_class.c.event.desc())
    )
    return [SameText(label=row.name, cases=row.cases, id=row.public_id, decided_at=row.created_at) for row in rows]


class Explainer:
    """Explains for /predict, a text at a time and apart from the plain predictions, which never wait for it."""

    def __init__(self, database: Database, serving: Serving, index: SimilarTexts, max_waiting: int) -> None:
        self._database, self._serving, self._index = database, serving, index
        self._turns = Turns(max_waiting)

    async def explain(self, batch: Sequence[str], *, with_cases: bool) -> tuple[Snapshot, list[Explained]]:
        snapshot = self._serving.snapshot

        def explained(text: str) -> Explained:
            nonlocal with_cases
            others = self._precedents(text) if with_cases else None
            with_cases = others is not None  # A database that is away is waited for once, not for every text.
            return *suggest(snapshot, text), others

        return snapshot, await self._turns.work(explained, batch)

    def _precedents(self, text: str) -> Precedents | None:
        try:
            with self._database.reading() as connection:
                return precedents(connection, self._index, text)
        except Unavailable:  # Predictions outlive the database, and so do their words.
            return None
