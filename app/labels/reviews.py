"""Second opinions: asking for one, giving it, and settling a conflict. The first label stands until that is settled."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches, rows_in
from app.database.search import equals
from app.database.tables import cases, events, now, opinions, reviews, texts
from app.errors import Conflict
from app.labels.answering import Answering, no_answer, same_answer, same_answers
from app.labels.choices import IS_DECISION, Choices, read_choices
from app.labels.doubts import confirm_answers
from app.labels.form import Form
from app.labels.history import labelled_case, read_case
from app.labels.intake import check, submit
from app.labels.notes import tidied
from app.labels.opinions import Opinion, Review, add_opinions, read_opinions, read_reviews, write_reviews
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
    waits = select(reviews.c.case_id).where(reviews.c.state == "waiting")
    return cases.c.id.in_(waits.correlate(None)) & ~_is_own_case(officer)


def waiting_for(officer: str | None, *columns: ColumnElement[Any]) -> Select[Any]:
    """In the order in which they are handed out."""
    return select(*columns).where(awaits_opinion_of(officer)).order_by(cases.c.urgent.desc(), cases.c.id)


def count_waiting_for(connection: Connection, officer: str | None) -> int:
    return connection.execute(select(func.count()).select_from(cases).where(awaits_opinion_of(officer))).scalar_one()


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
    case_id = labelled_case(connection, public_id).id
    review = read_reviews(connection, [case_id]).get(case_id)
    if review and review.state == "conflict":
        raise _conflict_is_open(public_id)
    if review is None or review.state != "waiting":
        settlement = (review.settled_at, review.settled_by) if review else ()
        write_reviews(connection, {case_id: Review("waiting", "requested", now(), caller.officer(None), *settlement)})
        audit.record(connection, caller.name, translatable("asked for a second opinion"), public_id)


def give_opinion(connection: Connection, caller: Caller, public_id: str, verdict: Verdict, rules: LabelRules) -> int:
    """Returns its id. One that nobody asked for counts as requested, and a repeat changes nothing."""
    case, form = labelled_case(connection, public_id), Form(connection)
    label, officer = _as_label(connection, case, verdict), caller.officer(verdict.officer or None)
    check(label, rules)
    if not (choices := Answering(connection, form, rules, False, None).revise({}, label).choices):
        raise no_answer()
    standing = standing_opinions(connection, case.id)
    if standing and standing[-1].officer == officer and same_answers(form.merged(standing[-1].choices), choices):
        return standing[-1].id
    if connection.scalar(select(_is_own_case(officer)).select_from(cases).where(cases.c.id == case.id)):
        raise Conflict(
            "own_case",
            "The second opinion on {id!r} must come from an officer who has not had that case.",
            hint="Each officer needs a key of their own, or a case system names the officer.",
            id=public_id,
        )
    review = read_reviews(connection, [case.id]).get(case.id) or Review("agreed", "requested", now())
    if review.state == "conflict":
        raise _conflict_is_open(public_id)
    if review.state != "waiting":
        review = review._replace(origin="requested", asked_at=now(), asked_by=None)
    first = _first_opinion(connection, form, case, review)
    own = Opinion(case.id, officer, now(), choices, review.origin, tidied(verdict.note))
    add_opinions(connection, [own] if standing else [first, own])
    write_reviews(
        connection, {case.id: review._replace(state="conflict" if _differ(first.choices, choices) else "agreed")}
    )
    audit.record(connection, audit.actor(caller, officer), translatable("gave a second opinion"), public_id)
    return standing_opinions(connection, case.id)[-1].id


def take_opinion_back(connection: Connection, caller: Caller, public_id: str, opinion_id: int) -> None:
    """The caller's own, unless more has happened to the case. That waits for a second opinion again."""
    case_id = labelled_case(connection, public_id).id
    standing, review = standing_opinions(connection, case_id), read_reviews(connection, [case_id]).get(case_id)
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
    label, review = _as_label(connection, case, verdict), read_reviews(connection, [case.id]).get(case.id)
    check(label, rules)
    before = form.merged(read_choices(connection, [case.last_event])[case.last_event])
    if not (after := Answering(connection, form, rules, False, None).revise(before, label).choices):
        raise no_answer()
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


def reconsider_reviews(connection: Connection, form: Form, case_ids: Collection[int]) -> None:
    """After a withdrawal of labels or opinions: a conflict needs an opinion against the label, and agreement two."""
    found = read_reviews(connection, case_ids)
    stored = read_opinions(connection, found)
    last_events = dict(rows_in(connection, select(*cases.c["id", "last_event"]), cases.c.id, found))
    labels, changed, ended = read_choices(connection, last_events.values()), {}, []
    for id, review in found.items():
        standing = [form.merged(each.choices) for each in stored[id] if not each.withdrawn]
        label = form.merged(labels[last_events[id]])
        against = sum(_differ(label, each) for each in standing)
        if review.state not in {"agreed", "conflict"}:
            continue
        if against and (review.state == "conflict" or 2 * against >= len(standing)):
            changed[id] = review._replace(state="conflict")
        elif len(standing) > 1:
            changed[id] = review._replace(state="agreed")
        else:
            ended.append(id)
    write_reviews(connection, changed)
    for batch in batches(ended):
        connection.execute(reviews.delete().where(reviews.c.case_id.in_(batch)))


def _is_own_case(officer: str | None) -> ColumnElement[bool]:
    """Selects the cases that the officer has decided, judged or passed on. All who have no name count as one."""

    def is_theirs(column: ColumnElement[str]) -> ColumnElement[bool]:
        return equals(column, officer) if officer else column.is_(None)

    decided = exists().where(events.c.case_id == cases.c.id, IS_DECISION, is_theirs(events.c.officer))
    judged = exists().where(opinions.c.case_id == cases.c.id, ~opinions.c.withdrawn, is_theirs(opinions.c.officer))
    asked = exists().where(reviews.c.case_id == cases.c.id, equals(reviews.c.asked_by, officer or ""))
    return decided.correlate(cases) | judged.correlate(cases) | asked.correlate(cases)


def _as_label(connection: Connection, case: Row[Any], verdict: Verdict) -> Label:
    text = connection.scalar(select(texts.c.text).where(texts.c.id == case.text_id))
    return Label(id=case.public_id, text=text, **verdict.model_dump(include=set(Verdict.model_fields)))


def _first_opinion(connection: Connection, form: Form, case: Row[Any], review: Review) -> Opinion:
    """The label as it stands. It is kept as an opinion, so that settling a conflict does not raise the agreement."""
    decision, choices = read_case(connection, form, case.id), read_choices(connection, [case.last_event])
    import_id = connection.scalar(select(events.c.import_id).where(events.c.number == case.last_event))
    label = form.merged(choices[case.last_event])
    return Opinion(case.id, decision.officer, decision.decided_at, label, review.origin, import_id=import_id)


def _differ(first: Choices, second: Choices) -> bool:
    """On a question that both answer."""
    return not all(same_answer(first[id], second[id]) for id in first.keys() & second.keys())


def _conflict_is_open(public_id: str) -> Conflict:
    return Conflict(
        "conflict_open",
        "Officers disagree on the case {id!r}. An administrator has to settle that first.",
        hint="Use POST /labels/{{id}}/settle.",
        id=public_id,
    )
