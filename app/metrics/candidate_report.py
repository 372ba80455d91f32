"""What is shown of the candidate: its stored comparison and its live state, from one transaction."""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from app.database.batches import rows_in
from app.database.tables import cases, comparisons, texts
from app.labels import log
from app.labels.choices import HAS_LABEL, Choice, read_choices
from app.labels.form import Form, Question
from app.labels.queries import Paging
from app.labels.rebuilds import rebuild_is_due
from app.labels.schemas import Text
from app.metrics.comparison import Comparison, Outcome, pending_for
from app.metrics.forgetting import LEAST_FOR_INTERVAL
from app.versions.learning import read_learning
from app.versions.lineages import Lineage, active_lineage, is_ready, the_candidate
from app.versions.trial import candidate_request, differing_names
from app.wording.audiences import Audience
from app.wording.message import Message, Plural
from app.wording.stored import worded
from cl_engine.settings import LOCAL

SettingValues = dict[str, bool | int | float | str | None]


class Candidate(Outcome):
    """The fields that begin with `active` describe the latest version, and the others the candidate."""

    question: str = Field(description="The key of the question that the figures and the verdict are about.")
    questions: dict[str, Outcome] = Field(description="Each question's, without its classes. Empty without a form.")
    rebuild: int = Field(description="The number that POST /rebuild answered. It stays when the candidate starts over.")
    by_date: bool = Field(description="Whether that request asked for the order of the dates.")
    meaning: str | None = Field(description="The verdict as a sentence.")
    differing: int | None = Field(description="Held-out cases that the two answer differently.")
    preset: str
    settings: SettingValues = Field(description="Those that differ between the two. Paths on the server are null.")
    active_preset: str
    active_settings: SettingValues
    progress: float = Field(description="How far it has come in catching up, from 0 to 1.")
    error: str | None = Field(description="Why it cannot learn. It is tried again until it is dropped.")
    pending: int | None = Field(description="Labels that it has not learned. Null until it has caught up.")
    active_pending: int
    version: int = Field(description="Its newest version, which cannot be served.")
    active_version: int
    compared_version: int | None = Field(description="The version that the figures describe.")
    active_compared_version: int | None
    current: bool = Field(description="Both have learned all they can, and the figures describe those versions.")


class WholeAnswers(BaseModel):
    label: list[str] | None
    candidate: list[str]
    active: list[str]


class Difference(BaseModel):
    id: str
    text: str
    label: str | None
    candidate: str | None = Field(
        description="The candidate's answer. For the kind `many`, one of its classes or null."
    )
    active: str | None
    lists: WholeAnswers | None = Field(None, description="Only for the kind `many`: all three with all their classes.")


class DifferencesQuery(Paging):
    question: Text | None = Field(None, description="The first, unless given.")


class Differences(BaseModel):
    items: list[Difference]
    total: int = Field(description="On all pages.")


class _Stored(NamedTuple):
    version: int | None
    active_version: int | None
    comparison: Comparison


_NOT_COMPARED = _Stored(None, None, Comparison())


def read_candidate(
    connection: Connection, audience: Audience, key: str | None = None, *, with_paths: bool = False
) -> Candidate:
    candidate, active = the_candidate(connection), active_lineage(connection)
    ready, paused, form = is_ready(connection, candidate), read_learning(connection).paused, Form(connection)
    question, by_question = form.get(key), _stored(connection, candidate, form)
    *compared, comparison = stored = by_question[question]
    settings, active_settings = candidate.settings, active.settings
    own, theirs = settings.flat(), active_settings.flat()
    shown = {name: with_paths or name not in LOCAL for name in differing_names(settings, active_settings)}
    pending, active_pending = pending_for(connection, candidate) if ready else None, pending_for(connection, active)
    learning = rebuild_is_due(connection) or (
        not paused and any(each and each.is_due for each in (pending, active_pending))
    )
    starts_over = candidate.has_caught_up and not ready
    request = candidate_request(connection)
    return Candidate(
        **dict(comparison, classes={question.classes.name(int(id)): each for id, each in comparison.classes.items()}),
        question=question.key,
        questions={
            each.key: Outcome(**dict(own.comparison, classes={}))
            for each, own in by_question.items()
            if not form.is_plain
        },
        rebuild=request.number,
        by_date=request.by_date,
        meaning=audience.word(_meaning(comparison)) if comparison.verdict else None,
        differing=len(comparison.differences) if comparison.verdict else None,
        preset=settings.preset,
        settings={name: own[name] if visible else None for name, visible in shown.items()},
        active_preset=active_settings.preset,
        active_settings={name: theirs[name] if visible else None for name, visible in shown.items()},
        progress=0 if starts_over else candidate.share_done(log.head(connection), paused),
        error=worded(candidate.error, audience),
        pending=pending.labels if pending else None,
        active_pending=active_pending.labels,
        version=candidate.head_version,
        active_version=active.head_version,
        compared_version=stored.version,
        active_compared_version=stored.active_version,
        current=compared == [candidate.head_version, active.head_version] and not learning,
    )


def list_differences(connection: Connection, query: DifferencesQuery) -> Differences:
    """The newest cases first. None while there is no verdict, so an erasure empties the list at once."""
    candidate, form = the_candidate(connection), Form(connection)
    question = form.get(query.question)
    differences = _stored(connection, candidate, form)[question].comparison.differences
    answers = {case_id: [{question.id: Choice(tuple(ids))} for ids in both] for case_id, *both in differences}
    labelled = rows_in(connection, select(cases.c.id).where(HAS_LABEL), cases.c.id, answers)
    case_ids = sorted((row.id for row in labelled), reverse=True)
    shown = select(*cases.c["id", "public_id", "last_event"], texts.c.text).join(texts).order_by(cases.c.id.desc())
    rows = list(rows_in(connection, shown, cases.c.id, case_ids[query.offset : query.offset + query.limit]))
    stored, items = read_choices(connection, (row.last_event for row in rows)), []
    for row in rows:
        three = dict(zip(WholeAnswers.model_fields, (stored[row.last_event], *answers[row.id]), strict=True))
        fields: dict[str, Any] = {name: question.label(each) for name, each in three.items()}
        if question.kind == "many":
            fields["lists"] = {name: form.answers(each).get(question.key) for name, each in three.items()}
        items.append(Difference(id=row.public_id, text=row.text, **fields))
    return Differences(items=items, total=len(case_ids))


def _stored(connection: Connection, candidate: Lineage, form: Form) -> dict[Question, _Stored]:
    rows = connection.execute(select(comparisons).where(comparisons.c.lineage_id == candidate.id)).all()
    if not (rows and is_ready(connection, candidate)):
        return dict.fromkeys(form.questions, _NOT_COMPARED)
    figures = {row.question_id: row.figures for row in rows}
    added_since = Comparison(verdict="same", held_out=0)  # Neither version knows such a question.
    return {
        question: _Stored(
            rows[0].version, rows[0].active_version, Comparison.model_validate(figures.get(id, added_since))
        )
        for id, question in form.by_id.items()
    }


def _meaning(outcome: Comparison) -> Message:
    if not outcome.held_out:
        return _meaning_without_cases(outcome)
    if outcome.difference_interval is None:
        return Plural(
            "compared_on_few",
            "Only {count} held-out case could be compared. Telling the two models apart takes at least {limit}.",
            "Only {count} held-out cases could be compared. Telling the two models apart takes at least {limit}.",
            count=outcome.held_out,
            limit=LEAST_FOR_INTERVAL,
        )
    if outcome.verdict == "better":
        return Message(
            "candidate_better",
            "On the same {count} held-out cases, the candidate does better than the active model, by more than chance "
            "would explain.",
            count=outcome.held_out,
        )
    if outcome.verdict == "worse":
        return Message(
            "candidate_worse",
            "On the same {count} held-out cases, the candidate does worse than the active model, by more than chance "
            "would explain.",
            count=outcome.held_out,
        )
    if not outcome.differences:
        return Message(
            "candidate_alike", "The two models answered all {count} held-out cases alike.", count=outcome.held_out
        )
    return Message(
        "candidate_same",
        "On the same {count} held-out cases, the two models differ by no more than chance would explain.",
        count=outcome.held_out,
    )


def _meaning_without_cases(outcome: Outcome) -> Message:
    if outcome.verdict == "worse":
        return Message(
            "candidate_untrained",
            "The candidate has learned nothing yet and gives no answers, so it cannot be promoted.",
            hint="It waits until `update_every` labels have come.",
        )
    if outcome.verdict == "better":
        return Message("active_untrained", "The candidate gives answers, and the active model has learned nothing yet.")
    return Message(
        "compared_on_nothing", "There are no held-out cases yet that both models answer, so nothing tells them apart."
    )
