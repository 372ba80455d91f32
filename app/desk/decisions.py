"""From a report to a label, and back, and from one label to another.

Each action names the latest event of the case as the officer saw it. If the next event is that very action, the
request is a repeat and changes nothing. If any other followed, the request is stale and is refused with the reason.
"""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, select

from app.access.roles import Caller
from app.database.tables import cases, choices, events, now, reports
from app.desk.claims import Claimed, Seat, available, keep, lock_free_reports
from app.desk.refusals import why_changed, why_gone
from app.desk.waves import CAN_JOIN
from app.errors import Conflict, Invalid
from app.labels.case_file import case_history
from app.labels.choices import choices_after
from app.labels.form import Answer, Form, Question
from app.labels.history import find_case
from app.labels.intake import submit
from app.labels.particulars import particulars_of
from app.labels.reviews import ask_for_opinion, standing_opinions
from app.labels.schemas import Decided, Label, Receipt, Split
from app.labels.withdrawal import withdraw_case
from app.settings import LabelRules

Said = str | Mapping[str, Answer | None]
"""The label, or with a form the answers by question, as `POST /label` takes them."""


class Extras(NamedTuple):
    """What may go with a decision."""

    note: str | None = None
    wants_review: bool = False
    copies: Sequence[int] = ()  # The numbers of the reports that get the same outcome, if they are still free.
    split: Split | None = None


NO_EXTRAS = Extras()


def decide(
    connection: Connection,
    seat: Seat,
    number: int,
    seen: int,
    said: Said,
    rules: LabelRules,
    extras: Extras = NO_EXTRAS,
) -> int:
    """Queue the officer's decision and return its event. What was suggested comes from our record, not the browser."""
    done = _event_after(connection, _own_case(connection, seat, number), seen)
    if done and done.kind == "label" and _says(connection, done, said):
        return int(done.number)
    report = _as_seen(connection, seat, number, seen)
    # A second try at a blind report measures nothing, since the model may have learned the first answer.
    second_try = report.blind and report.case_id is not None
    advice = {} if second_try else {"suggested": report.suggested, "model_version": report.model_version}
    decision = _decided(connection, report, said, note=extras.note, split=extras.split, **advice)
    blind, suggestions = (False, None) if second_try else (bool(report.blind), report.suggestions)
    [receipt] = submit(connection, seat.caller, [decision], rules, blind=blind, suggestions=suggestions)
    _close(connection, [report], [receipt], claimed_by=seat.name)
    if wave := lock_free_reports(connection, CAN_JOIN, extras.copies):
        copies = [
            _decided(connection, each, said, note=extras.note, copy_of=receipt.id, split=receipt.split) for each in wave
        ]
        _close(connection, wave, submit(connection, seat.caller, copies, rules), claimed_by=None)
    if extras.wants_review:
        ask_for_opinion(connection, seat.caller, receipt.id)
    return int(find_case(connection, receipt.id).last_event)


def undo(connection: Connection, seat: Seat, number: int, decision: int) -> None:
    """Withdraw the decision with that event and its copies, if the seat made it, and hand it the report again."""
    case = connection.execute(
        select(cases).join(reports, reports.c.case_id == cases.c.id).where(reports.c.id == number)
    ).first()
    done = _event_after(connection, case.id if case else None, decision)
    if case and case.status != "erased" and done and done.kind == "withdrawal":
        return
    if case is None or case.last_event != decision or _own_case(connection, seat, number) is None:
        raise why_gone(connection, seat.pile, number)
    if len(standing_opinions(connection, case.id)) > 1:
        raise Conflict("has_second_opinion", "This case has got a second opinion meanwhile, so your decision stands.")
    withdraw_case(connection, seat.caller, case.public_id)
    keep(connection, seat, number)


def add_answer(
    connection: Connection, seat: Seat, number: int, seen: int, said: Said, rules: LabelRules, note: str | None = None
) -> int:
    """Like `decide`, for an earlier case that lacks the answer to the question of the seat's pile."""
    done, form = _event_after(connection, number, seen), Form(connection)
    if done and _is_repeat(connection, seat.caller, done, said):
        return int(done.number)
    case = _as_seen(connection, seat, number, seen)
    if not (asked := seat.pile.asked(form)):
        raise why_gone(connection, seat.pile, number)
    [question] = asked
    if isinstance(said, str) or list(map(form.find, said)) != asked:
        raise Invalid("only_this_question", "Answer the question {key!r}, and no other.", key=question.key)
    earlier = (choices.c.event == events.c.number) & (choices.c.question_id == question.id)
    second_try = case.blind and connection.scalar(select(exists().where(events.c.case_id == number, earlier)))
    recorded = [each for each in case.suggestions or () if each[0] == question.id and not second_try]
    version = case.model_version if recorded else None
    answer = Label(id=case.public_id, text=case.text, note=note, model_version=version, **as_fields(said))
    submit(connection, seat.caller, [answer], rules, blind=bool(case.blind and recorded), suggestions=recorded or None)
    connection.execute(cases.update().where(cases.c.id == number).values(suggestions=None))
    return int(find_case(connection, case.public_id).last_event)


def undo_answer(connection: Connection, seat: Seat, number: int, decision: int, rules: LabelRules) -> None:
    """Take back what `add_answer` added with that event, and hand the seat the case again."""
    question = Form(connection).by_id.get(seat.pile.question_id or 0)
    public_id = connection.scalar(select(cases.c.public_id).where(cases.c.id == number))
    if question is None or public_id is None:
        raise why_gone(connection, seat.pile, number)
    correct(connection, seat.caller, public_id, decision, {question.key: None}, rules)
    # Once withdrawn, the answer keeps neither its question in the form nor a mistyped class in the lists.
    given = [id for id, each in choices_after(connection, decision).items() if each.is_given]
    if given == [question.id] and (undoing := _event_after(connection, number, decision)):
        own = (events.c.number == decision) & (events.c.case_id == number)
        followed = (events.c.copy_of == public_id) & events.c.number.between(decision, undoing.number)
        connection.execute(events.update().where(own | followed).values(withdrawn=True))
    keep(connection, seat, number)


def correct(
    connection: Connection,
    caller: Caller,
    public_id: str,
    seen: int,
    said: Said,
    rules: LabelRules,
    note: str | None = None,
) -> None:
    case = case_history(connection, public_id)
    if case.event == seen and case.text is not None:
        submit(connection, caller, [Label(id=public_id, text=case.text, note=note, **as_fields(said))], rules)
        return
    done = _event_after(connection, find_case(connection, public_id).id, seen)
    if case.status == "erased" or not (done and _is_repeat(connection, caller, done, said)):
        raise why_changed(connection, public_id)


def as_fields(said: Said) -> dict[str, Any]:
    return {"label": said} if isinstance(said, str) else {"answers": said}


def _decided(connection: Connection, report: Claimed, said: Said, **more: Any) -> Decided:
    return Decided(
        id=_case_name(connection, report),
        text=report.text,
        # A case keeps its own, perhaps mended, date.
        occurred_at=None if report.case_id else report.occurred_at or report.received_at,
        legal_hold=report.legal_hold,
        review_weight=report.weight,
        **as_fields(said),
        **particulars_of(report),
        **more,
    )


def _close(
    connection: Connection, rows: Sequence[Claimed], receipts: Sequence[Receipt], claimed_by: str | None
) -> None:
    """Tie the reports to their cases, which may have had to take other ids."""
    case_id = select(cases.c.id).where(cases.c.public_id == bindparam("case")).scalar_subquery()
    closing = reports.update().where(reports.c.id == bindparam("report"))
    connection.execute(
        closing.values(decided=True, decided_at=now(), case_id=case_id, claimed_by=claimed_by),
        [{"report": row.id, "case": receipt.id} for row, receipt in zip(rows, receipts, strict=True)],
    )


def _own_case(connection: Connection, seat: Seat, number: int) -> int | None:
    """The case of a report that was last with this seat."""
    case_id: int | None = connection.scalar(
        select(reports.c.case_id).where(reports.c.id == number, reports.c.claimed_by == seat.name)
    )
    return case_id


def _event_after(connection: Connection, case_id: int | None, seen: int) -> Row[Any] | None:
    later = select(events).where(events.c.case_id == (case_id or 0), events.c.number > seen)
    return connection.execute(later.order_by(events.c.number).limit(1)).first()


def _as_seen(connection: Connection, seat: Seat, number: int, seen: int) -> Claimed:
    claimed = available(connection, seat, number, lock=True)
    if claimed is None or claimed.event != seen:
        raise why_gone(connection, seat.pile, number)
    return claimed


def _is_repeat(connection: Connection, caller: Caller, event: Row[Any], said: Said) -> bool:
    return event.officer == caller.officer(None) and _says(connection, event, said)


def _says(connection: Connection, event: Row[Any], said: Said) -> bool:
    """Whether the event left its case with these answers."""
    form = Form(connection)
    stored = form.merged(choices_after(connection, event.number))

    def has(question: Question | None, answer: Answer | None) -> bool:
        if question is None or answer is None or question.id not in stored:
            return question is not None and answer is None and question.id not in stored
        names = [answer] if isinstance(answer, str) else answer
        return set(map(question.classes.find, names)) == set(stored[question.id].class_ids)

    return has(form.first, said) if isinstance(said, str) else all(has(form.find(key), said[key]) for key in said)


def _case_name(connection: Connection, report: Claimed) -> str:
    """The report's id, unless a case with another text took that while the report waited."""
    same = cases.c.id == report.case_id if report.case_id else cases.c.public_id == report.public_id
    case = connection.execute(select(cases).where(same)).first()
    if case is None:
        return str(report.public_id)
    return str(case.public_id if case.text_id == report.text_id else uuid.uuid4())
