"""Whether learning is paused, and what the trainer has to tell."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from app.database.tables import learning
from app.wording.message import Message
from app.wording.stored import to_text

_LEARNING = select(learning.c.paused, learning.c.notice)


class Learning(NamedTuple):
    paused: bool
    notice: str | None


def read_learning(connection: Connection) -> Learning:
    return Learning(*connection.execute(_LEARNING).one())


def write_paused(connection: Connection, paused: bool) -> None:
    connection.execute(learning.update().values(paused=paused))


def write_notice(connection: Connection, notice: Message) -> None:
    connection.execute(learning.update().values(notice=to_text([notice])))
