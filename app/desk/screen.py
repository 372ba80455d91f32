"""What the desk shows: one report or earlier case, and where the work stands."""

import random
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.database.connection import Database
from app.database.tables import cases
from app.desk.claims import CANDIDATES, Claimed, Seat, record_shown
from app.desk.gaps import WINDOW, Gaps
from app.desk.inbox import count_waiting, oldest_audits, urgent_numbers
from app.desk.piles import INBOX, Pile
from app.desk.questions import DeskForm, desk_form
from app.desk.ranking import Ranking
from app.desk.refusals import why_gone
from app.desk.waves import Variant, Waves
from app.labels.choices import Choice, as_choices, choices_after
from app.labels.form import Answer, Form
from app.labels.particulars import PARTICULARS
from app.labels.reviews import count_waiting_for, waiting_for
from app.labels.weights import APPEAL
from app.serving.explanation import MOST_SIMILAR, Precedents, precedents, same_text, suggest
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Serving, Snapshot
from app.serving.words import Word
from app.settings import ServiceSettings
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage
from app.versions.progress import pending_labels
from app.versions.vectors import vectors_for

SIMILAR_WITH_FORM = 12  # Of these, the page shows the first few that answer the question in focus.
MOST_REVIEWS = 1000  # The count of waiting second opinions stops here, since each tab asks every two seconds.
AUDITS_FIRST = 0.5  # The chance that an audit comes next, whatever the order, so that none can be foreseen.

Order = Literal["oldest", "applying", "uncertain", "likely"]


class Suggestion(BaseModel):
    answer: Answer
    label: str  # The likeliest class, which `words` are about. A `many` answer may lack it.
    confidence: float | None  # None for the kind `many`, where each class has its own.
    uncertain: bool
    words: list[Word]
    class_ids: tuple[int, ...] = Field(exclude=True)


class Shown(BaseModel):
    """A blind one has neither suggestions nor `precedents`, so that no hint at an answer reaches the browser."""

    number: int
    event: int  # Its case's latest. A decision sends it back, so that a stale one is refused.
    id: str
    text: str
    link: str | None
    context: str | None
    details: dict[str, str] | None
    urgent: bool
    received_at: datetime
    occurred_at: datetime | None
    blind: bool
    answers: dict[str, Answer] = {}  # Those that an earlier case has.
    appealed: bool = False  # An audit is not marked, since that would tell that the model is sure.
    decided_before: bool = False
    suggestion: Suggestion | None = None  # For the first question.
    suggestions: dict[int, Suggestion] = {}  # By the question's id, which outlasts a new key.
    precedents: Precedents | None = None
    wave: list[Variant] = []


class Overview(BaseModel):
    waiting: int  # In the seat's pile.
    more_waiting: bool  # Whether the pile may be larger than that.
    reviews: int  # Cases that await this officer's second opinion.
    ranked: int
    pending: int
    update_every: int
    paused: bool
    model_version: int
    form: DeskForm


@dataclass(frozen=True)
class Desk:
    database: Database
    settings: ServiceSettings
    serving: Serving
    similar: SimilarTexts
    ranking: Ranking
    gaps: Gaps
    waves: Waves

    def overview(self, seat: Seat) -> Overview:
        gaps = self.gaps.of(seat.pile) if seat.pile.kind == "gaps" else None
        with self.database.reading() as connection:
            waiting = reviews = count_waiting_for(connection, seat.caller.officer(None), MOST_REVIEWS)
            if seat.pile.kind != "reviews":
                waiting = len(gaps.numbers(connection)) if gaps else count_waiting(connection)
            return Overview(
                waiting=waiting,
                more_waiting=gaps.has_more if gaps else seat.pile.kind == "reviews" and reviews == MOST_REVIEWS,
                reviews=reviews,
                ranked=len(gaps.ranking if gaps else self.ranking),
                pending=pending_labels(connection),
                update_every=active_lineage(connection).settings.update_every,
                paused=read_learning(connection).paused,
                model_version=self.serving.snapshot.version,
                form=desk_form(connection, self.settings),
            )

    def preferred(self, seat: Seat, order: Order, label: str) -> list[int]:
        """What to hand out first. Earlier cases that the model does not put in order follow, the newest first."""
        gaps = self.gaps.of(seat.pile) if seat.pile.kind == "gaps" else None
        ranking = gaps.ranking if gaps else self.ranking
        with self.database.reading() as connection:
            if seat.pile.kind == "reviews":
                return list(connection.scalars(waiting_for(seat.caller.officer(None), cases.c.id).limit(WINDOW)))
            ranked = _in_order(ranking, order, label)
            if gaps:
                return _arranged(sorted(gaps.numbers(connection), reverse=True), ranked)
            audits = oldest_audits(connection, CANDIDATES) if random.random() < AUDITS_FIRST else []
            return _arranged(urgent_numbers(connection), ranked) + audits + ranked

    def can_suggest(self, pile: Pile) -> bool:
        snapshot = self.serving.snapshot
        return pile.kind != "reviews" and any(snapshot.questions[each.key].labels for each in pile.asked(snapshot.form))

    def show(self, seat: Seat, claimed: Claimed) -> Shown:
        """Work out the suggestions for what the seat has just claimed, and record them for the decision."""
        own = {name: getattr(claimed, name) for name in ("event", "text", "received_at", "occurred_at", *PARTICULARS)}
        if seat.pile.kind == "reviews":
            return Shown(number=claimed.id, id=claimed.public_id, blind=True, **own)
        with self.database.reading() as connection:
            form, snapshot = Form(connection), self.serving.snapshot
        suggestions, blind = self._suggestions(snapshot, seat.pile, form, claimed), claimed.blind
        if blind is None and suggestions:
            blind = random.random() < self.settings.blind_share
        record = {"blind": blind, "model_version": snapshot.version if suggestions else None}
        self._record(seat, form, claimed, suggestions, record)
        with self.database.reading() as connection:
            form, count = Form(connection), MOST_SIMILAR if form.is_plain else SIMILAR_WITH_FORM
            others = None if blind else precedents(connection, self.similar, claimed.text, count)
            before = others.same_text if others else same_text(connection, form, claimed.text)
            answers = form.answers(choices_after(connection, claimed.event))
            wave = self.waves.variants(connection, claimed) if seat.pile is INBOX else []
        if seat.pile is not INBOX:  # The case itself is among them, without the answer.
            before = [each for each in before if any(asked.key in each.answers for asked in seat.pile.asked(form))]
        shown = {} if blind else suggestions
        return Shown(
            number=claimed.id,
            id=claimed.public_id,
            answers=answers,
            blind=bool(blind),
            appealed=seat.pile is INBOX and claimed.weight == APPEAL,
            decided_before=bool(before),
            suggestion=shown.get(form.first.id),
            suggestions=shown,
            precedents=others,
            wave=wave,
            **own,
        )

    def _record(
        self, seat: Seat, form: Form, claimed: Claimed, suggestions: dict[int, Suggestion], record: dict[str, Any]
    ) -> None:
        by_question = [(id, each.class_ids) for id, each in suggestions.items()]
        record["suggestions"] = None if form.is_plain else by_question or None
        if seat.pile is INBOX:
            record["suggested"] = form.first.label(as_choices(by_question))
        with self.database.autocommitting() as connection:
            if not record_shown(connection, seat, claimed.id, record):
                raise why_gone(connection, seat.pile, claimed.id)

    def _suggestions(self, snapshot: Snapshot, pile: Pile, form: Form, claimed: Claimed) -> dict[int, Suggestion]:
        """By question id, with the class names of `form`, since the snapshot's own form may lag behind it."""
        if not self.can_suggest(pile):
            return {}
        found = {}
        known = vectors_for(self.database, snapshot.classifier.featurizer, {claimed.text_id: claimed.text})
        predictions, words = suggest(snapshot, claimed.text, known.get(claimed.text_id))
        asked = {each.id: each for each in pile.asked(form)}
        for key, served in snapshot.questions.items():
            question, predicted = asked.get(served.question.id), predictions[key]
            if question is None or predicted.label is None:
                continue
            class_ids = question.classes.merged(served.class_ids[label] for label in predicted.labels)
            is_one = question.kind == "one"
            found[question.id] = Suggestion(
                answer=question.answer(Choice(class_ids)),
                label=predicted.label,
                confidence=predicted.confidence if is_one else None,
                uncertain=is_one and served.is_uncertain(predicted),
                words=words[key],
                class_ids=class_ids,
            )
        return found


def _in_order(ranking: Ranking, order: Order, label: str) -> list[int]:
    if order == "uncertain":
        return ranking.most_uncertain()
    if order == "likely":
        return ranking.most_likely(label)
    return ranking.most_likely_any() if order == "applying" else []


def _arranged(numbers: list[int], ranked: list[int]) -> list[int]:
    """The ranked ones of these numbers in that order, and then the others in theirs."""
    wanted = set(numbers)
    return list(dict.fromkeys([number for number in ranked if number in wanted] + numbers)) if numbers else []
