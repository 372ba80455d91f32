"""What the service already holds under the ids of a file's rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, select

from app.database.batches import rows_in
from app.database.tables import cases, choices, events, imports, reports, texts
from app.files.ids import as_saved_anywhere
from app.labels.choices import HAS_LABEL
from app.labels.form import Form
from app.labels.texts import texts_by_id


@dataclass(slots=True)
class StoredText:
    text: str | None  # None once it is erased.
    occurred_at: datetime | None = None
    class_ids: set[int] = field(default_factory=set)  # Of the labels that it has or had.

    def has_text(self, text: str) -> bool:
        return self.text is not None and as_saved_anywhere(self.text) == as_saved_anywhere(text)


LookUp = Callable[[Iterable[str]], dict[str, StoredText]]


def stored_reports(connection: Connection, ids: Iterable[str]) -> dict[str, StoredText]:
    return {id: StoredText(text) for id, text in texts_by_id(connection, ids, prefer="report").items()}


def stored_cases(connection: Connection, ids: Iterable[str]) -> dict[str, StoredText]:
    """With the erased reports that never became cases, whose ids stay refused as well."""
    wanted, current = list(ids), Form(connection).first.classes.current
    erased = select(reports.c.public_id).where(reports.c.text_id.is_(None))
    found = {row.public_id: StoredText(None) for row in rows_in(connection, erased, reports.c.public_id, wanted)}
    known = select(cases.c.public_id, cases.c.occurred_at, texts.c.text).outerjoin_from(cases, texts)
    for row in rows_in(connection, known, cases.c.public_id, wanted):
        found[row.public_id] = StoredText(row.text, row.occurred_at)
    for row in rows_in(connection, _LABELS_HAD, cases.c.public_id, wanted):
        if row.class_id in current:
            found[row.public_id].class_ids.add(current[row.class_id])
    return found


# A withdrawn import's labels are left out, so that its file can come in again, unless the case was decided since.
_latest = events.alias()
_decided_since = (_latest.c.created_at > imports.c.created_at) | (_latest.c.import_id > imports.c.id)
_LABELS_HAD = (
    select(cases.c.public_id, choices.c.class_id)
    .join_from(cases, events)
    .join(choices, choices.c.event == events.c.number)
    .join(_latest, _latest.c.number == cases.c.last_event)
    .outerjoin(imports, imports.c.id == events.c.import_id)
    .where(choices.c.class_id.is_not(None), choices.c.is_given)
    .where(imports.c.withdrawn.is_not(True) | (HAS_LABEL & _decided_since))
)
