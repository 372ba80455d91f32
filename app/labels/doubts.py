"""Confirming a label, which takes it off the list of doubtful ones for as long as it stays the same."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import doubts, now
from app.labels.choices import choices_after
from app.labels.form import Form
from app.labels.history import labelled_case
from app.wording.message import translatable


def confirm(
    connection: Connection, caller: Caller, public_id: str, key: str | None = None, seen: int | None = None
) -> None:
    """The answer to the question with that key, or all the case's answers."""
    case = labelled_case(connection, public_id, seen)
    answered = choices_after(connection, case.last_event).keys()
    chosen = answered & {Form(connection).get(key).id} if key else answered
    if confirm_answers(connection, caller.officer(None), case.id, chosen):
        audit.record(connection, caller.name, translatable("confirmed"), public_id)


def confirm_answers(connection: Connection, officer: str | None, case_id: int, question_ids: Iterable[int]) -> bool:
    """False if all were confirmed already."""
    own = doubts.c.case_id == case_id
    confirmed = connection.scalars(select(doubts.c.question_id).where(own, doubts.c.confirmed_at.is_not(None)))
    if new := set(question_ids).difference(confirmed):
        connection.execute(doubts.delete().where(own, doubts.c.question_id.in_(new)))
        adding = doubts.insert().values(case_id=case_id, confirmed_by=officer, confirmed_at=now())
        connection.execute(adding, [{"question_id": id} for id in sorted(new)])
    return bool(new)


def take_confirmation_back(connection: Connection, caller: Caller, public_id: str, key: str | None = None) -> None:
    """The label returns to the list once it has been judged anew."""
    which = [doubts.c.case_id == labelled_case(connection, public_id).id, doubts.c.confirmed_at.is_not(None)]
    which += [doubts.c.question_id == Form(connection).get(key).id] if key else []
    if connection.execute(doubts.delete().where(*which)).rowcount:
        audit.record(connection, caller.name, translatable("took back a confirmation"), public_id)
