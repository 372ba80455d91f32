"""A second opinion from the desk, and its undoing. Both are safe to repeat."""

from sqlalchemy import Connection, select

from app.database.tables import cases
from app.desk.claims import Seat, available, keep
from app.desk.decisions import Said, as_fields
from app.desk.refusals import why_gone
from app.labels.reviews import give_opinion, standing_opinions, take_opinion_back
from app.labels.schemas import Verdict
from app.settings import LabelRules


def add_opinion(
    connection: Connection, seat: Seat, number: int, said: Said, note: str | None, rules: LabelRules
) -> int:
    """Returns the opinion's id."""
    is_repeat = any(each.officer == seat.caller.officer(None) for each in standing_opinions(connection, number)[-1:])
    if not (is_repeat or available(connection, seat, number, lock=True)):
        raise why_gone(connection, seat.pile, number)
    verdict = Verdict(**as_fields(said), note=note)
    return give_opinion(connection, seat.caller, _public_id(connection, number), verdict, rules)


def undo_opinion(connection: Connection, seat: Seat, number: int, opinion_id: int) -> None:
    """The seat is handed the case again."""
    take_opinion_back(connection, seat.caller, _public_id(connection, number), opinion_id)
    keep(connection, seat, number)


def _public_id(connection: Connection, number: int) -> str:
    return connection.scalar(select(cases.c.public_id).where(cases.c.id == number)) or ""
