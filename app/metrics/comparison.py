"""The candidate against the active lineage, on the same held-out cases. The trainer's process works it out."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import Connection, exists, func, select

from app.database.connection import Database
from app.database.lease import Lease, LeaseLost
from app.database.tables import cases, comparisons, events, lineages, versions
from app.labels.choices import IS_LABEL, chosen_classes
from app.labels.form import Form, Question
from app.labels.weights import WEIGHT
from app.metrics.codebooks import NO_ANSWER, Codebook, codebook_for
from app.metrics.evaluator import QUIET_SECONDS, REST_FACTOR
from app.metrics.figures import Interval
from app.metrics.forgetting import LEAST_FOR_INTERVAL
from app.metrics.intervals import Reals, Sample, around, jackknife, score
from app.metrics.scoring import class_figures
from app.versions.answers import NO_PAIRS, Answers, ByQuestion
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.learning import read_learning
from app.versions.lineages import Lineage, Status, is_ready, live_lineages
from app.versions.loading import Loader
from app.versions.progress import BACKLOG, Progress, has_backlog
from app.versions.trial import has_learned
from cl_engine.features.base import Ints

_active = lineages.alias()
_IS_COMPARED = exists().where(
    comparisons.c.lineage_id == lineages.c.id,
    comparisons.c.version == lineages.c.head_version,
    comparisons.c.active_version == _active.c.head_version,
)
_UNCOMPARED_HEADS = (
    select(lineages.c.head_version, _active.c.head_version)
    .join_from(lineages, _active, _active.c.status == Status.ACTIVE)
    .where(lineages.c.status == Status.CANDIDATE, lineages.c.caught_up_version.is_not(None), ~_IS_COMPARED)
)


class ClassComparison(BaseModel):
    support: int
    f1: float
    active_f1: float


class Outcome(BaseModel):
    verdict: Literal["better", "same", "worse"] | None = Field(
        None,
        description="Null until the candidate has caught up. `same` unless the interval leaves out zero, or only one "
        "of the two has learned anything.",
    )
    held_out: int | None = Field(None, description="The number of cases that both models were scored on.")
    f1: float | None = None
    f1_interval: Interval | None = None
    active_f1: float | None = None
    active_f1_interval: Interval | None = None
    difference: float | None = Field(None, description="The candidate's F1 less the active model's.")
    difference_interval: Interval | None = Field(None, description=f"Null below {LEAST_FOR_INTERVAL} cases.")
    classes: dict[str, ClassComparison] = {}


# A comparison that was stored before there were forms has a single id.
ClassIds = Annotated[Sequence[int], BeforeValidator(lambda ids: [ids] if isinstance(ids, int) else ids)]


class Comparison(Outcome):
    """As it is stored. Classes are ids, and are named when they are read."""

    differences: list[tuple[int, ClassIds, ClassIds]] = []  # A case, the candidate's answer, and the active model's.


def compare(codebook: Codebook, case_ids: Ints, sample: Sample, active_answers: Ints) -> Comparison:
    """`sample` has the candidate's answers."""
    together, answers, both = np.zeros_like(case_ids), sample.answers, (sample, sample._replace(answers=active_answers))
    own, active = (score(codebook, each, together, 1) for each in both)
    if own.value(0) is None:
        return Comparison(verdict="same", held_out=0)
    by_class, active_by_class = (class_figures(codebook, each) for each in both)
    differing = np.column_stack([case_ids, answers, active_answers])[answers != active_answers].tolist()
    difference = float(own.f1[0] - active.f1[0])
    low, high = around(difference, float(jackknife(own.left_out - active.left_out, together, 1)[0]))
    enough = len(case_ids) >= LEAST_FOR_INTERVAL
    return Comparison(
        verdict="better" if enough and low > 0 else "worse" if enough and high < 0 else "same",
        held_out=len(case_ids),
        f1=own.value(0),
        f1_interval=own.intervals()[0],
        active_f1=active.value(0),
        active_f1_interval=active.intervals()[0],
        difference=difference,
        difference_interval=(low, high) if enough else None,
        classes={
            str(id): ClassComparison(support=each.support, f1=each.f1, active_f1=active_by_class[id].f1)
            for id, each in by_class.items()
        },
        differences=[(id, codebook.class_ids(own), codebook.class_ids(theirs)) for id, own, theirs in differing],
    )


class Pending(NamedTuple):
    labels: int  # Those that a lineage's head version has not learned.
    is_due: bool  # They are enough for an update, or somebody has asked for one.


def pending_for(connection: Connection, lineage: Lineage) -> Pending:
    counts = select(func.count().filter(IS_LABEL), func.count().filter(events.c.kind == "flush"))
    labels, flushes = connection.execute(counts.where(Progress.of(connection, lineage.head_version).is_pending())).one()
    return Pending(labels, labels >= (1 if flushes else lineage.settings.update_every))


class _Labels(NamedTuple):
    """The held-out cases that answer a question."""

    question_id: int
    codebook: Codebook
    case_ids: Ints
    truth: Ints
    weights: Reals

    def compare(self, both: Sequence[ByQuestion]) -> Comparison:
        answers = np.array(
            [self.codebook.answers_in(own.get(self.question_id, NO_PAIRS), self.case_ids) for own in both]
        )
        answered = (answers != NO_ANSWER).all(axis=0)
        sample = Sample(self.truth, answers[0], self.weights).part(answered)
        return compare(self.codebook, self.case_ids[answered], sample, answers[1, answered])


class Comparer:
    """Keeps the stored comparison current. It may skip versions, and holds no model between two comparisons."""

    def __init__(self, database: Database, lease: Lease, loader: Loader) -> None:
        self._database, self._lease, self._loader = database, lease, loader
        self._heads, self._quiet_at, self._rested_at = (0, 0), 0.0, 0.0

    def work(self) -> bool:
        """True if it rests, and so has to be called again even if nothing changes."""
        if not self._lease.held:
            return False
        started = time.monotonic()
        with self._database.reading() as connection:
            if not (heads := connection.execute(_UNCOMPARED_HEADS).first()):
                return False
            if tuple(heads) != self._heads:
                self._heads, self._quiet_at = tuple(heads), started + QUIET_SECONDS
            if started < self._rested_at and (started < self._quiet_at or has_backlog(connection)):
                return True
            live = live_lineages(connection)
            if not (is_ready(connection, live[Status.CANDIDATE]) and _is_fair(connection, live)):
                return False
            pair = live[Status.CANDIDATE], live[Status.ACTIVE]
            labels = [_reached_by_all(connection, question, *pair) for question in Form(connection).questions]
            own, theirs = (has_learned(connection, each) for each in pair)
        if own and theirs:
            outcomes = self._compare(pair, labels)
        else:  # A model that has learned nothing gives no answer, so there is no case to score both on.
            outcome = Comparison(verdict="better" if own else "worse" if theirs else "same", held_out=0)
            outcomes = {each.question_id: outcome for each in labels}
        if outcomes:
            with suppress(LeaseLost):
                self._store(*pair, outcomes)
        self._rested_at = time.monotonic() + REST_FACTOR * (time.monotonic() - started)
        return False

    def _compare(self, pair: tuple[Lineage, Lineage], labels: Sequence[_Labels]) -> dict[int, Comparison]:
        """By question. Empty if a head could not be asked any more."""
        case_ids = np.unique(np.concatenate([each.case_ids for each in labels]))
        both = [Answers(self._database, self._loader).of(each.head_version, case_ids) for each in pair]
        asked = (next(iter(own.values()), NO_PAIRS)[:, 0] for own in both)
        if not (all(np.isin(case_ids, own).all() for own in asked) or self._have_weights(*pair)):
            return {}
        return {each.question_id: each.compare(both) for each in labels}

    def _have_weights(self, *pair: Lineage) -> bool:
        """A head version loses its weights to the next one, which may happen before it has answered the cases."""
        kept = select(func.count()).where(versions.c.version.in_([each.head_version for each in pair]), HAS_WEIGHTS)
        with self._database.reading() as connection:
            return connection.scalar(kept) == len(pair)

    def _store(self, candidate: Lineage, active: Lineage, outcomes: dict[int, Comparison]) -> None:
        row = {"version": candidate.head_version, "active_version": active.head_version}
        figures = [{"question_id": id, "figures": outcome.model_dump()} for id, outcome in outcomes.items()]
        with self._database.writing() as connection:
            self._lease.check(connection)
            if {candidate.id, active.id} <= {each.id for each in live_lineages(connection).values()}:
                connection.execute(comparisons.delete())
                connection.execute(comparisons.insert().values(lineage_id=candidate.id, **row), figures)


def _is_fair(connection: Connection, live: dict[Status, Lineage]) -> bool:
    """Not while the active lineage is about to be replaced, or one of the two is still catching up with the other."""
    if any(each.error for each in live.values()):
        return True  # Waiting might never end.
    if Status.BUILDING in live:
        return False
    active, candidate = (pending_for(connection, live[status]) for status in (Status.ACTIVE, Status.CANDIDATE))
    # A candidate shares its thread with rebuilds, and on a busy service may always be a little behind.
    lags = (active.is_due and active.labels > candidate.labels) or (
        candidate.is_due and candidate.labels > active.labels + BACKLOG
    )
    return not lags or read_learning(connection).paused


def _reached_by_all(connection: Connection, question: Question, *compared: Lineage) -> _Labels:
    """The held-out cases that have the same label for each of the head versions."""
    in_force = (Progress.of(connection, each.head_version).is_in_force() for each in compared)
    held_out = select(cases.c.id, chosen_classes(question.id).label("chosen"), WEIGHT).join_from(events, cases)
    found = connection.execute(held_out.where(cases.c.split == "test", WEIGHT > 0, *in_force).order_by(cases.c.id))
    rows, codebook = [row for row in found if row.chosen], codebook_for(question)
    case_ids, weights = np.array([row.id for row in rows], np.int64), np.array([row.weight for row in rows], float)
    return _Labels(question.id, codebook, case_ids, codebook.codes([row.chosen for row in rows]), weights)
