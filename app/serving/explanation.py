"""Why a text got its suggestion: the words that moved it, and the decided cases that are like it."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.tables import cases, choices, classes, events, texts
from app.errors import Unavailable
from app.labels.choices import HAS_LABEL, read_choices
from app.labels.form import Answer, Form
from app.labels.opinions import IS_COVERED
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Predictions, Serving, Snapshot
from app.serving.turns import Turns
from app.serving.words import Word, moving_words
from app.text import digest
from cl_engine.features.base import Floats

MOST_SIMILAR = 3


class SimilarCase(BaseModel):
    id: str
    text: str
    label: str | None
    answers: dict[str, Answer] = Field({}, description="Only with a form.")
    similarity: float = Field(description="From 0 to 1, by shared words and parts of words.")


class SameText(BaseModel):
    label: str | None
    answers: dict[str, Answer] = Field({}, description="Only with a form: those of the latest of these cases.")
    cases: int
    id: str = Field(description="The latest of these cases.")
    decided_at: datetime


class Precedents(BaseModel):
    same_text: list[SameText] = Field(description="The labels of cases with this very text, the latest first.")
    similar: list[SimilarCase]


Words = dict[str, list[Word]]
"""By question: the words for and against its likeliest class."""

Explained = tuple[Predictions, Words, Precedents | None]


def suggest(snapshot: Snapshot, text: str, vector: Floats | None = None) -> tuple[Predictions, Words]:
    """The prediction and the words behind it. The text is encoded at most once, and not at all given its `vector`."""
    if not snapshot.has_learned:
        return snapshot.predict([text])[0], {key: [] for key in snapshot.questions}
    features = snapshot.classifier.featurizer([text], None if vector is None else vector[None])
    [answers] = snapshot.answers(features)
    return answers, {
        key: moving_words(snapshot.classifier, served, text, features, answers[key].label)
        for key, served in snapshot.questions.items()
    }


def same_text(connection: Connection, form: Form, text: str) -> list[SameText]:
    text_id = connection.scalar(select(texts.c.id).where(texts.c.digest == digest(text)))
    return _labels_of(connection, form, text_id) if text_id else []


def precedents(connection: Connection, index: SimilarTexts, text: str, count: int = MOST_SIMILAR) -> Precedents:
    form = Form(connection)
    similar = [
        SimilarCase(text=other, similarity=round(similarity, 3), **latest.model_dump(exclude_unset=True))
        for text_id, other, similarity in index.nearest(connection, text, count)
        for latest in _labels_of(connection, form, text_id)[:1]
    ]
    return Precedents(same_text=same_text(connection, form, text), similar=similar)


def _labels_of(connection: Connection, form: Form, text_id: int) -> list[SameText]:
    label = (choices.c.event == cases.c.last_event) & (choices.c.question_id == form.first.id) & (choices.c.place == 0)
    by_class = (
        select(func.count().label("cases"), func.max(cases.c.last_event).label("event"))
        .outerjoin_from(cases, choices, label)
        .outerjoin(classes, classes.c.id == choices.c.class_id)
        .where(cases.c.text_id == text_id, HAS_LABEL, ~IS_COVERED)
        .group_by(func.coalesce(classes.c.merged_into, classes.c.id))
        .subquery()
    )
    rows = connection.execute(
        select(*by_class.c["cases", "event"], cases.c.public_id.label("id"), events.c.created_at.label("decided_at"))
        .join_from(by_class, events, events.c.number == by_class.c.event)
        .join(cases, cases.c.id == events.c.case_id)
        .order_by(by_class.c.event.desc())
    ).all()
    stored = read_choices(connection, (row.event for row in rows))
    found = [SameText(label=form.first.label(stored[row.event]), **row._mapping) for row in rows]
    for each, row in zip(found, rows, strict=True) if not form.is_plain else ():
        each.answers = form.answers(stored[row.event])
    return found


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
        except Unavailable:  # The prediction and its words need no database, so only the precedents are left out.
            return None
