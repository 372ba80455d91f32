"""Second opinions: asking for one, giving it, and settling a conflict. The first label stands until that is settled."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, or_, select

from app.access import audit
from app.access.roles import Caller
from app.database.search import equals
from app.database.tables import cases, doubts, events, notes, now, opinions, reviews, texts
from app.errors import Conflict, Invalid
from app.labels.answering import Answering, no_answer, same_answers
from app.labels.choices import IS_DECISION, Choices
from app.labels.conflicts import differ
from app.labels.doubts import confirm_answers
from app.labels.form import Form
from app.labels.history import choices_of, labelled_case, read_case
from app.labels.intake import check, submit
from app.labels.notes import tidied
from app.labels.opinions import AWAITED, Opinion, Review, add_opinions, read_opinions, read_review, write_reviews
from app.labels.particulars import PARTICULARS, particulars_of
from app.labels.queries import Paging
from app.labels.schemas import Label, Particulars, Verdict
from app.settings import LabelRules
from app.wording.message import translatable


class WaitingCase(Particulars):
    """It tells nothing of the first answer."""

    id: str
    text: str
    occurred_at: datetime


class WaitingCases(BaseModel):
    items: list[WaitingCase]
    total: int


def awaits_opinion_of(officer: str | None) -> ColumnElement[bool]:
    """Selects the cases that wait for a second opinion and are not this officer's own."""
    return cases.c.id.in_(AWAITED) & ~_is_own_case(officer)


def waiting_for(officer: str | None, *columns: ColumnElement[Any]) -> Select[Any]:
    """In the order in which they are handed out."""
    return select(*columns).where(awaits_opinion_of(officer)).order_by(cases.c.urgent.desc(), cases.c.id)


def count_waiting_for(connection: Connection, officer: str | None, most: int | None = None) -> int:
    waiting = select(cases.c.id).where(awaits_opinion_of(officer)).limit(most).subquery()
    return connection.execute(select(func.count()).select_from(waiting)).scalar_one()


def list_waiting(connection: Connection, officer: str | None, paging: Paging) -> WaitingCases:
    query = waiting_for(officer, *cases.c["public_id", "occurred_at", *PARTICULARS], texts.c.text)
    items = [
        WaitingCase(id=row.public_id, text=row.text, occurred_at=row.occurred_at, **particulars_of(row))
        for row in connection.execute(query.join_from(cases, texts).limit(paging.limit).offset(paging.offset))
    ]
    return WaitingCases(items=items, total=count_waiting_for(connection, officer))


def standing_opinions(connection: Connection, case_id: int) -> list[Opinion]:
    return [each for each in read_opinions(connection, [case_id])[case_id] if not each.withdrawn]


def ask_for_opinion(connection: Connection, caller: Caller, public_id: str) -> None:
    """While one is awaited, asking again changes nothing."""
    case = labelled_case(connection, public_id)
    review = _awaited(connection, case, caller.officer(None))
    if review != read_review(connection, case.id):
        write_reviews(connection, {case.id: review})
        audit.record(connection, caller.name, translatable("asked for a second opinion"), public_id)


def give_opinion(connection: Connection, caller: Caller, public_id: str, verdict: Verdict, rules: LabelRules) -> int:
    """Returns its id. One that nobody asked for counts as requested, and a repeat changes nothing."""
    case, form = labelled_case(connection, public_id), Form(connection)
    choices = _revised(connection, form, {}, _as_label(connection, case, verdict), rules)
    officer, standing = caller.officer(verdict.officer or None), standing_opinions(connection, case.id)
    if standing and standing[-1].officer == officer and same_answers(form.merged(standing[-1].choices), choices):
        return standing[-1].id
    if connection.scalar(select(_is_own_case(officer)).select_from(cases).where(cases.c.id == case.id)):
        raise Conflict(
            "own_case",
            "The second opinion on {id!r} must come from an officer who has not had that case.",
            hint="Each officer needs a key of their own, or a case system names the officer.",
            id=public_id,
        )
    label = choices_of(connection, form, public_id)
    if label.keys().isdisjoint(choices):
        raise Invalid(
            "nothing_to_compare",
            "A second opinion must answer one of the questions that the case answers: {keys}.",
            keys=[form.by_id[id].key for id in label],
        )
    review = _awaited(connection, case, None)
    own = Opinion(case.id, officer, now(), choices, review.origin, tidied(verdict.note))
    add_opinions(connection, [own] if standing else [_first_opinion(connection, form, case, label, review), own])
    write_reviews(connection, {case.id: review._replace(state="conflict" if differ(label, choices) else "agreed")})
    audit.record(connection, audit.actor(caller, officer), translatable("gave a second opinion"), public_id)
    return standing_opinions(connection, case.id)[-1].id


def take_opinion_back(connection: Connection, caller: Caller, public_id: str, opinion_id: int) -> None:
    """The caller's own, unless more has happened to the case. That waits for a second opinion again."""
    case_id = labelled_case(connection, public_id).id
    standing, review = standing_opinions(connection, case_id), read_review(connection, case_id)
    if all(each.id != opinion_id for each in standing):
        return
    is_last = (standing[-1].id, standing[-1].officer) == (opinion_id, caller.officer(None))
    if not (is_last and review and review.state in {"agreed", "conflict"}):
        raise Conflict("opinion_stands", "Others have worked on this case since, so your opinion stands.")
    connection.execute(opinions.update().where(opinions.c.id == opinion_id).values(withdrawn=True))
    write_reviews(connection, {case_id: review._replace(state="waiting")})
    audit.record(connection, caller.name, translatable("took back a second opinion"), public_id)


def settle(
    connection: Connection, caller: Caller, public_id: str, verdict: Verdict, seen: int | None, rules: LabelRules
) -> None:
    """Give a case in conflict its label, which may be the one that it has. A repeat changes nothing."""
    case, form = labelled_case(connection, public_id), Form(connection)
    label, review = _as_label(connection, case, verdict), read_review(connection, case.id)
    before = choices_of(connection, form, public_id)
    after = _revised(connection, form, before, label, rules)
    if review and review.state == "settled" and same_answers(before, after):
        return
    if review is None or review.state != "conflict":
        raise Conflict("no_conflict", "The case {id!r} has no conflict to settle.", id=public_id)
    labelled_case(connection, public_id, seen)
    if label.answers != {}:
        submit(connection, caller, [label], rules)
    settled = review._replace(state="settled", settled_at=now(), settled_by=caller.officer(label.officer))
    write_reviews(connection, {case.id: settled})
    confirm_answers(connection, settled.settled_by, case.id, after)
    audit.record(connection, caller.name, translatable("settled a conflict"), public_id)


def _is_own_case(officer: str | None) -> ColumnElement[bool]:
    """Selects the cases whose label the officer is known to have seen. All who have no name count as one."""

    def any_by(column: ColumnElement[str], *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(equals(column, officer) if officer else column.is_(None), *conditions).correlate(cases)

    own_event, own_review = events.c.case_id == cases.c.id, reviews.c.case_id == cases.c.id
    return or_(
        any_by(events.c.officer, own_event, IS_DECISION),
        any_by(notes.c.officer, own_event, notes.c.event == events.c.number),
        any_by(opinions.c.officer, opinions.c.case_id == cases.c.id, ~opinions.c.withdrawn),
        any_by(doubts.c.confirmed_by, doubts.c.case_id == cases.c.id, doubts.c.confirmed_at.is_not(None)),
        any_by(reviews.c.settled_by, own_review, reviews.c.settled_at.is_not(None)),
        any_by(reviews.c.asked_by, own_review, reviews.c.asked_by.is_not(None)),
    )


def _as_label(connection: Connection, case: Row[Any], verdict: Verdict) -> Label:
    text = connection.scalar(select(texts.c.text).where(texts.c.id == case.text_id))
    return Label(id=case.public_id, text=text, **verdict.model_dump(include=set(Verdict.model_fields)))


def _revised(connection: Connection, form: Form, before: Choices, label: Label, rules: LabelRules) -> Choices:
    check(label, rules)
    answering = Answering(connection, form, rules, takes_retired=False, dropped=None)
    if not (choices := answering.revise(before, label).choices):
        raise no_answer()
    return choices


def _awaited(connection: Connection, case: Row[Any], asked_by: str | None) -> Review:
    """The case's review if that waits, or else one that is requested now. It keeps who settled an earlier conflict."""
    review = read_review(connection, case.id)
    if review is None:
        return Review("waiting", "requested", now(), asked_by)
    if review.state == "conflict":
        raise Conflict(
            "conflict_open",
            "Officers disagree on the case {id!r}. An administrator has to settle that first.",
            hint="Use POST /labels/{{id}}/settle.",
            id=case.public_id,
        )
    if review.state == "waiting":
        return review
    return review._replace(state="waiting", origin="requested", asked_at=now(), asked_by=asked_by)


def _first_opinion(connection: Connection, form: Form, case: Row[Any], label: Choices, review: Review) -> Opinion:
    """The label as it stands. It is kept as an opinion, so that settling a conflict does not raise the agreement."""
    decision = read_case(connection, form, case.id)
    import_id = connection.scalar(select(events.c.import_id).where(events.c.number == case.last_event))
    return Opinion(case.id, decision.officer, decision.decided_at, label, review.origin, import_id=import_id)
