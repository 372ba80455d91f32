"""What the desk shows: one report or earlier case, and where the work stands."""

import random
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from app.database.connection import Database
from app.desk.claims import CANDIDATES, Claimed, Seat, record_shown
from app.desk.gaps import Gaps
from app.desk.inbox import count_waiting, oldest_audits
from app.desk.piles import INBOX, Pile
from app.desk.questions import DeskForm, desk_form
from app.desk.ranking import Ranking
from app.desk.refusals import why_gone
from app.labels.choices import Choice, read_choices
from app.labels.form import Answer, Form
from app.labels.weights import APPEAL
from app.serving.explanation import MOST_SIMILAR, Precedents, precedents, same_text, suggest
from app.serving.similar import SimilarTexts
from app.serving.snapshot import Serving
from app.serving.words import Word
from app.settings import ServiceSettings
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage
from app.versions.progress import pending_labels
from app.versions.vectors import vectors_for

SIMILAR_WITH_FORM = 12  # Of these, the page shows the first few that answer the question in focus.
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
    received_at: datetime
    answers: dict[str, Answer]  # Those that an earlier case has.
    blind: bool
    appealed: bool  # An audit is not marked, since that would tell that the model is sure.
    decided_before: bool
    suggestion: Suggestion | None  # For the first question.
    suggestions: dict[int, Suggestion]  # By the question's id, which outlasts a new key.
    precedents: Precedents | None


class Overview(BaseModel):
    waiting: int  # In the seat's pile.
    more_waiting: bool  # Whether the pile may be larger than that.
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

    def overview(self, pile: Pile) -> Overview:
        gaps = None if pile is INBOX else self.gaps.of(pile)
        with self.database.reading() as connection:
            return Overview(
                waiting=len(gaps.numbers(connection)) if gaps else count_waiting(connection),
                more_waiting=bool(gaps and gaps.has_more),
                ranked=len(gaps.ranking if gaps else self.ranking),
                pending=pending_labels(connection),
                update_every=active_lineage(connection).settings.update_every,
                paused=read_learning(connection).paused,
                model_version=self.serving.snapshot.version,
                form=desk_form(connection, self.settings),
            )

    def preferred(self, pile: Pile, order: Order, label: str) -> list[int]:
        """What to hand out first. Earlier cases that the model does not put in order follow, the newest first."""
        gaps = None if pile is INBOX else self.gaps.of(pile)
        ranking, ranked = gaps.ranking if gaps else self.ranking, []
        if order == "uncertain":
            ranked = ranking.most_uncertain()
        elif order == "likely":
            ranked = ranking.most_likely(label)
        elif order == "applying":
            ranked = ranking.most_likely_any()
        with self.database.reading() as connection:
            if gaps is None:
                return (oldest_audits(connection, CANDIDATES) if random.random() < AUDITS_FIRST else []) + ranked
            numbers = gaps.numbers(connection)
        return [number for number in ranked if number in numbers] + sorted(numbers.difference(ranked), reverse=True)

    def can_suggest(self, pile: Pile) -> bool:
        snapshot = self.serving.snapshot
        return any(snapshot.questions[each.key].labels for each in pile.asked(snapshot.form))

    def show(self, seat: Seat, claimed: Claimed) -> Shown:
        """Work out the suggestions for what the seat has just claimed, and record them for the decision."""
        with self.database.reading() as connection:
            form = Form(connection)
        suggestions, blind = self._suggestions(seat.pile, form, claimed), claimed.blind
        if blind is None and suggestions:
            blind = random.random() < self.settings.blind_share
        self._record(seat, form, claimed, suggestions, blind)
        with self.database.reading() as connection:
            form, count = Form(connection), MOST_SIMILAR if form.is_plain else SIMILAR_WITH_FORM
            others = None if blind else precedents(connection, self.similar, claimed.text, count)
            before = others.same_text if others else same_text(connection, form, claimed.text)
            answers = form.answers(read_choices(connection, [claimed.event])[claimed.event])
        if seat.pile is not INBOX:  # The case itself is among them, without the answer.
            before = [each for each in before if any(asked.key in each.answers for asked in seat.pile.asked(form))]
        shown = {} if blind else suggestions
        return Shown(
            number=claimed.id,
            event=claimed.event,
            id=claimed.public_id,
            text=claimed.text,
            link=claimed.link,
            received_at=claimed.received_at,
            answers=answers,
            blind=bool(blind),
            appealed=seat.pile is INBOX and claimed.weight == APPEAL,
            decided_before=bool(before),
            suggestion=shown.get(form.first.id),
            suggestions=shown,
            precedents=others,
        )

    def _record(
        self, seat: Seat, form: Form, claimed: Claimed, suggestions: dict[int, Suggestion], blind: bool | None
    ) -> None:
        by_question = [(id, each.class_ids) for id, each in suggestions.items()]
        record: dict[str, object] = {"blind": blind, "suggestions": None if form.is_plain else by_question or None}
        if seat.pile is INBOX:
            record["suggested"] = form.first.label({id: Choice(class_ids) for id, class_ids in by_question})
        with self.database.autocommitting() as connection:
            if not record_shown(connection, seat, claimed.id, record):
                raise why_gone(connection, seat.pile, claimed.id)

    def _suggestions(self, pile: Pile, form: Form, claimed: Claimed) -> dict[int, Suggestion]:
        """In the words of today's form, which the snapshot follows a moment later."""
        if not self.can_suggest(pile):
            return {}
        snapshot, found = self.serving.snapshot, {}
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
