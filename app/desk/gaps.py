"""Finding the decided cases that lack an answer, without searching all cases for each screen.

For each question that officers are working on, a server remembers the newest such cases. It reads on from where it
stopped as they get their answers, and follows the log and the opinions for cases that changed. A claim
checks each case again.
"""

import threading
import time

from sqlalchemy import Connection, func, select

from app.database.connection import Database
from app.database.tables import cases, opinions
from app.desk.piles import Pile
from app.desk.ranking import Ranking
from app.labels import log
from app.serving.snapshot import Serving

WINDOW = 5000  # Cases that are remembered and scored. More than a tab may skip, so that others remain for it.
IDLE_SECONDS = 600


class QuestionGaps:
    def __init__(self, database: Database, serving: Serving, pile: Pile) -> None:
        self.pile, self.used_at = pile, time.monotonic()
        self.ranking = Ranking(database, serving, pile, self.numbers)
        self._lock = threading.Lock()
        self._found: set[int] = set()
        self._followed = 0  # The last event that was read.
        self._last_opinion = 0  # The last opinion that was read. A case is left out while it waits for one.
        self._unread_below = 0  # The cases with a lower id have not been looked at.

    @property
    def has_more(self) -> bool:
        """Whether there may be more cases than `numbers` gives."""
        return self._unread_below > 0

    def numbers(self, connection: Connection) -> set[int]:
        with self._lock:
            head = log.head(connection)
            if head >= self._followed:  # Else this transaction began before the one that came here last.
                self._follow(connection, head)
                self._fill(connection)
            return self._found.copy()

    def _follow(self, connection: Connection, head: int) -> None:
        last_opinion = connection.scalar(select(func.max(opinions.c.id))) or 0
        news = head - self._followed + last_opinion - self._last_opinion
        if not self._followed or news + len(self._found) > 2 * WINDOW:
            self._found, self._unread_below = set(), head + 1  # Starting anew is less work, as after an import.
        else:
            judged = select(opinions.c.case_id).where(opinions.c.id > self._last_opinion)
            for has_changed in cases.c.last_event > self._followed, cases.c.id.in_(judged):
                for id, waits in connection.execute(select(cases.c.id, self.pile.waiting).where(has_changed)):
                    (self._found.add if waits else self._found.discard)(id)
        self._followed, self._last_opinion = head, last_opinion

    def _fill(self, connection: Connection) -> None:
        if self.has_more and (room := WINDOW - len(self._found)) > 0:
            older = select(cases.c.id).where(self.pile.waiting, cases.c.id < self._unread_below)
            ids = connection.scalars(older.order_by(cases.c.id.desc()).limit(room)).all()
            self._found.update(ids)
            self._unread_below = ids[-1] if len(ids) == room else 0


class Gaps:
    def __init__(self, database: Database, serving: Serving) -> None:
        self._database, self._serving = database, serving
        self._by_question: dict[int | None, QuestionGaps] = {}

    def of(self, pile: Pile) -> QuestionGaps:
        """The pile's remembered cases. They are searched anew once its question's condition has changed."""
        gaps = self._by_question.get(pile.question_id)
        if gaps is None or not gaps.pile.waiting.compare(pile.waiting):
            gaps = QuestionGaps(self._database, self._serving, pile)
            gaps.ranking.work()  # So that the model has a say in the very first case.
            self._by_question[pile.question_id] = gaps
        gaps.used_at = time.monotonic()
        return gaps

    def work(self) -> bool:
        """Score the cases for a moment, and forget the questions that nobody works on. True if there may be more."""
        unfinished = False
        for question_id, gaps in self._by_question.copy().items():
            if time.monotonic() > gaps.used_at + IDLE_SECONDS:
                del self._by_question[question_id]
            else:
                unfinished |= gaps.ranking.work()
        return unfinished
