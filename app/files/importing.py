"""A file's rows into the log: all of them or none, and none twice."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.connection import Database
from app.database.tables import cases, events, imports, now, texts
from app.errors import Invalid
from app.files.rows import LabelFile, Row
from app.files.table import refuse
from app.labels.classes import Classes
from app.labels.intake import check, erased_ids, submit
from app.labels.schemas import Label
from app.settings import LabelRules
from app.text import clean, fold


class Imported(BaseModel):
    import_id: int | None = Field(description="Names these labels in a withdrawal. Null if none were added.")
    rows: int
    queued: int
    corrected: int
    known: int = Field(description="Rows skipped because their case has or had that label.")
    erased: int = Field(description="Rows skipped because their case was erased.")
    new_classes: list[str]
    notes: list[str]


def import_labels(
    database: Database,
    caller: Caller,
    name: str,
    file: LabelFile,
    rules: LabelRules,
    *,
    new_classes: bool = False,
    dry_run: bool = False,
    advance: Callable[[int], object] = int,
) -> Imported:
    """Queue the rows, dated ones oldest first. `advance` is told how many were done."""
    started = now()
    labels = _labels(sorted(file.rows, key=lambda row: row.occurred_at or started), rules)
    outcomes: Counter[str] = Counter()
    with database.writing() as connection:
        before = Classes(connection)
        added = imports.insert().values(file=clean(name), created_at=started).returning(imports.c.id)
        import_id: int = connection.execute(added).scalar_one()
        for batch in batches(labels):
            fresh = _unseen(connection, batch, outcomes)
            if before.names and not new_classes and not rules.classes:
                _refuse_new_classes(fresh, labels, before)
            places = [f"{place}: " for place, _ in fresh]
            sent = [label for _, label in fresh]
            receipts = submit(connection, caller, sent, rules, place=places.__getitem__, import_id=import_id)
            outcomes.update(receipt.status for receipt in receipts)
            advance(len(batch))
        count, after = outcomes["queued"] + outcomes["corrected"], Classes(connection)
        if count and not dry_run:
            connection.execute(imports.update().where(imports.c.id == import_id).values(labels=count))
            audit.record(connection, caller.name, "imported", f"{count} labels as import {import_id}")
        else:
            connection.rollback()
    return Imported(
        import_id=import_id if count and not dry_run else None,
        rows=len(labels),
        queued=outcomes["queued"],
        corrected=outcomes["corrected"],
        known=outcomes["known"] + outcomes["duplicate"],
        erased=outcomes["erased"],
        new_classes=[name for id, name in after.names.items() if id not in before.names],
        notes=file.notes,
    )


class Import(BaseModel):
    id: int
    file: str
    created_at: datetime
    labels: int
    withdrawn: bool


def list_imports(connection: Connection) -> list[Import]:
    return [Import(**row._mapping) for row in connection.execute(select(imports).order_by(imports.c.id.desc()))]


def _labels(rows: Sequence[Row], rules: LabelRules) -> list[tuple[str, Label]]:
    labels, problems = [], []
    for row in rows:
        try:
            label = Label(**{field: getattr(row, field) for field in Label.model_fields})
            check(label, rules, f"{row.place}: ")
            labels.append((row.place, label))
        except ValidationError as error:
            problems.append(f"{row.place}: {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.")
        except Invalid as error:
            problems.append(str(error))
    refuse(problems)
    return labels


def _unseen(
    connection: Connection, batch: Sequence[tuple[str, Label]], outcomes: Counter[str]
) -> list[tuple[str, Label]]:
    """Without erased cases and labels that a case has had, so that an old file undoes nothing."""
    classes, ids = Classes(connection), [label.id for _, label in batch if label.id]
    erased, had = erased_ids(connection, ids), _labels_had(connection, ids, classes)
    known = select(cases.c.public_id, texts.c.text).join(texts).where(cases.c.public_id.in_(ids))
    stored = {row.public_id: row.text for row in connection.execute(known)}
    fresh = []
    for place, label in batch:
        text = stored.get(label.id, label.text)
        if label.id in erased:
            outcomes["erased"] += 1
        elif _as_saved_anywhere(text) != _as_saved_anywhere(label.text):
            fresh.append((place, label))  # For `submit` to refuse.
        elif (label.id, classes.find(label.label)) in had:
            outcomes["known"] += 1
        else:
            fresh.append((place, label.model_copy(update={"text": text})))
    return fresh


def _labels_had(connection: Connection, ids: Sequence[str], classes: Classes) -> set[tuple[str, int]]:
    """A withdrawn import's label counts only if a later decision stands, or its mended file could never be imported."""
    latest = events.alias()
    decided_since = latest.c.class_id.is_not(None) & (latest.c.created_at > events.c.created_at)
    history = (
        select(cases.c.public_id, events.c.class_id)
        .join_from(cases, events)
        .join(latest, latest.c.number == cases.c.last_event)
        .outerjoin(imports, imports.c.id == events.c.import_id)
        .where(cases.c.public_id.in_(ids), events.c.class_id.is_not(None))
        .where(imports.c.withdrawn.is_not(True) | decided_since)
    )
    return {(row.public_id, classes.current[row.class_id]) for row in connection.execute(history)}


def _as_saved_anywhere(text: str) -> str:
    """Saving a file again on another system can change its line ends and how it spells accents."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def _refuse_new_classes(
    fresh: Sequence[tuple[str, Label]], labels: Sequence[tuple[str, Label]], known: Classes
) -> None:
    if all(known.find(label.label) for _, label in fresh):
        return
    new: dict[str, str] = {}
    for place, label in labels:
        if not known.find(label.label):
            new.setdefault(fold(label.label), f"{label.label!r} ({place})")
    raise Invalid(
        f"The file would add the classes {', '.join(list(new.values())[:10])} to {', '.join(known.names.values())}. "
        "Match them with --map OLD=NEW, or add them with --new-classes. Nothing was imported."
    )
