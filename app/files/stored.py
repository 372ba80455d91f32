"""What the service already holds under the ids of a file's rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, exists, select

from app.database.batches import rows_in
from app.database.tables import cases, choices, events, imports, reports, texts
from app.files.ids import as_saved_anywhere
from app.labels.form import Form, Question
from app.labels.texts import texts_by_id


@dataclass(slots=True)
class StoredText:
    text: str | None  # None once it is erased.
    occurred_at: datetime | None = None
    answers: set[tuple[int, frozenset[int]]] = field(default_factory=set)  # Past and present: question id, class ids.

    def has_text(self, text: str) -> bool:
        return self.text is not None and as_saved_anywhere(self.text) == as_saved_anywhere(text)

    def has_had(self, question: Question, names: Iterable[str]) -> bool:
        return (question.id, frozenset(map(question.classes.find, names))) in self.answers


LookUp = Callable[[Iterable[str]], dict[str, StoredText]]


def has_cases(connection: Connection) -> bool:
    return connection.scalar(select(cases.c.id).limit(1)) is not None


def stored_reports(connection: Connection, ids: Iterable[str]) -> dict[str, StoredText]:
    return {id: StoredText(text) for id, text in texts_by_id(connection, ids, prefer="report").items()}


def stored_case_texts(connection: Connection, ids: Iterable[str]) -> dict[str, StoredText]:
    """The cases with these ids, and the erased reports that never became cases, whose ids stay refused too."""
    wanted = list(ids)
    erased = select(reports.c.public_id).where(reports.c.text_id.is_(None))
    found = {row.public_id: StoredText(None) for row in rows_in(connection, erased, reports.c.public_id, wanted)}
    known = select(cases.c.public_id, cases.c.occurred_at, texts.c.text).outerjoin_from(cases, texts)
    for row in rows_in(connection, known, cases.c.public_id, wanted):
        found[row.public_id] = StoredText(row.text, row.occurred_at)
    return found


def stored_cases(connection: Connection, ids: Iterable[str]) -> dict[str, StoredText]:
    """Like `stored_case_texts`, with the answers that each case has had."""
    found, form = stored_case_texts(connection, ids), Form(connection)
    given: defaultdict[tuple[str, int, int], set[int]] = defaultdict(set)
    for id, event, question_id, class_id in rows_in(connection, _ANSWERS_HAD, cases.c.public_id, found):
        if question := form.by_id.get(question_id):
            given[id, event, question_id].update(question.classes.merged([class_id] if class_id else []))
    for (id, _, question_id), chosen in given.items():
        found[id].answers.add((question_id, frozenset(chosen)))
    return found


# A withdrawn import's answers are left out, so that its file can come again, unless their question was decided since.
_later, _again = events.alias(), choices.alias()
_decided_since = exists().where(
    (_later.c.case_id == cases.c.id) & ~_later.c.withdrawn,
    (_later.c.created_at > imports.c.created_at) | (_later.c.import_id > imports.c.id),
    (_again.c.event == _later.c.number) & (_again.c.question_id == choices.c.question_id) & _again.c.is_given,
)
_ANSWERS_HAD = (
    select(cases.c.public_id, *choices.c["event", "question_id", "class_id"])
    .join_from(cases, events)
    .join(choices, choices.c.event == events.c.number)
    .outerjoin(imports, imports.c.id == events.c.import_id)
    .where(choices.c.is_given, imports.c.withdrawn.is_not(True) | _decided_since)
)
