"""What the desk shows: one report, and where the work stands."""

import random
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection

from app.database.connection import Database
from app.desk.claims import Claimed, Seat, record_shown
from app.desk.decisions import why_gone
from app.desk.inbox import count_waiting
from app.desk.ranking import Ranking
from app.labels.form import Form
from app.serving.explanation import Precedents, precedents, same_text, suggest
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Serving
from app.serving.words import Word
from app.settings import ServiceSettings
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage
from app.versions.progress import pending_labels
from app.versions.vectors import vectors_for


class Suggestion(BaseModel):
    label: str
    confidence: float
    uncertain: bool
    words: list[Word]


class Shown(BaseModel):
    """A blind report has neither `suggestion` nor `precedents`, so that no label reaches the browser."""

    number: int
    event: int  # Its case's latest. A decision sends it back, so that a stale one is refused.
    id: str
    text: str
    link: str | None
    received_at: datetime
    blind: bool
    decided_before: bool
    suggestion: Suggestion | None
    precedents: Precedents | None


class DeskClass(BaseModel):
    id: int
    name: str
    offered: bool  # False if it has no case. It then needs no key, and typing its name brings it back.


class Overview(BaseModel):
    waiting: int
    ranked: int
    pending: int
    update_every: int
    paused: bool
    model_version: int
    classes: list[DeskClass]  # In the order in which they arose.
    fixed_classes: bool


@dataclass(frozen=True)
class Desk:
    database: Database
    settings: ServiceSettings
    serving: Serving
    similar: SimilarTexts
    ranking: Ranking

    def overview(self, connection: Connection) -> Overview:
        first = Form(connection).first
        known, allowed = first.classes, set(first.allowed(self.settings))
        offered = allowed or known.in_use(connection)
        return Overview(
            waiting=count_waiting(connection),
            ranked=len(self.ranking),
            pending=pending_labels(connection),
            update_every=active_lineage(connection).settings.update_every,
            paused=read_learning(connection).paused,
            model_version=self.serving.snapshot.version,
            classes=[DeskClass(id=id, name=name, offered=id in offered) for id, name in known.names.items()],
            fixed_classes=bool(allowed),
        )

    def show(self, seat: Seat, report: Claimed) -> Shown:
        """Work out the suggestion for a report that the seat has just claimed, and record it for the decision."""
        suggestion, blind = self._suggestion(report), report.blind
        if blind is None and suggestion:
            blind = random.random() < self.settings.blind_share
        with self.database.autocommitting() as connection:
            if not record_shown(connection, seat, report.id, suggestion.label if suggestion else None, blind):
                raise why_gone(connection, report.id)
        with self.database.reading() as connection:
            others = None if blind else precedents(connection, self.similar, report.text)
            decided_before = bool(others.same_text if others else same_text(connection, Form(connection), report.text))
        return Shown(
            number=report.id,
            event=report.event,
            id=report.public_id,
            text=report.text,
            link=report.link,
            received_at=report.received_at,
            blind=bool(blind),
            decided_before=decided_before,
            suggestion=None if blind else suggestion,
            precedents=others,
        )

    def _suggestion(self, report: Claimed) -> Suggestion | None:
        snapshot = self.serving.snapshot
        if not snapshot.first.labels:
            return None
        known = vectors_for(self.database, snapshot.classifier.featurizer, {report.text_id: report.text})
        key = snapshot.form.first.key
        answers, all_words = suggest(snapshot, report.text, known.get(report.text_id))
        prediction, words = answers[key], all_words[key]
        confidence = prediction.confidence or 0
        return Suggestion(
            label=str(prediction.label),
            confidence=confidence,
            uncertain=snapshot.first.is_uncertain(prediction),
            words=words,
        )
