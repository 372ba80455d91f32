"""Taking labels into the log. Routes, the desk, adapters and imports all come through `submit`."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.connection import read_state
from app.database.tables import cases, now, reports
from app.errors import Conflict, Invalid
from app.labels import log
from app.labels.classes import Classes
from app.labels.rules import ALWAYS_TRAINED, check_id, check_name, check_text, is_held_out, period_of
from app.labels.schemas import Label, Receipt, Split
from app.labels.texts import store_texts
from app.settings import LabelRules

Place = Callable[[int], str]
"""How messages point to the label at an index, such as "items.3." or "line 5: "."""


def submit(
    connection: Connection,
    caller: Caller,
    labels: Sequence[Label],
    rules: LabelRules,
    *,
    place: Place = lambda _: "",
    blind: bool = False,
    import_id: int | None = None,
) -> list[Receipt]:
    """Queue labels in a writing transaction. Raises at the first bad one, so that the transaction takes all or none.

    An import keeps its file's officers and is audited as a whole; other labels are the caller's and audited singly.
    """
    for index, label in enumerate(labels):
        check(label, rules, place(index))
    intake = _Intake(connection, rules, blind, import_id)
    if import_id is None:
        labels = [label.model_copy(update={"officer": caller.officer(label.officer)}) for label in labels]
    receipts = [receipt for batch in batches(list(enumerate(labels))) for receipt in intake.take(batch, place)]
    if import_id is None:
        actions = {"queued": "labelled", "corrected": "corrected"}
        audit.record_many(
            connection,
            (
                (_actor(caller, label.officer), actions[receipt.status], receipt.id)
                for label, receipt in zip(labels, receipts, strict=True)
                if receipt.status in actions
            ),
        )
    return receipts


def check(label: Label, rules: LabelRules, place: str) -> None:
    check_text(f"{place}text", label.text, rules)
    check_id(f"{place}id", label.id, rules)
    for field in "label", "period":
        check_name(place + field, getattr(label, field), rules)
    for field in "officer", "suggested":
        check_name(place + field, getattr(label, field) or None, rules)
    if label.occurred_at and label.occurred_at > now() + timedelta(days=1):
        raise Invalid(f"{place}occurred_at {label.occurred_at:%Y-%m-%d} is more than a day ahead. Correct the date.")


def erased_ids(connection: Connection, ids: Sequence[str]) -> set[str]:
    """Those that stay refused: of an erased case, or of an erased report that never became a case."""
    has_text = {
        row.public_id: row.text_id is not None
        for table in (reports, cases)
        for row in connection.execute(select(*table.c["public_id", "text_id"]).where(table.c.public_id.in_(ids)))
    }
    return {public_id for public_id in has_text if not has_text[public_id]}


def _actor(caller: Caller, officer: str | None) -> str:
    return caller.name if officer in {None, "", caller.name} else f"{officer} (through {caller.name})"


@dataclass(slots=True)
class _Case:
    id: int
    text_id: int | None
    class_id: int | None
    split: Split


class _Intake:
    """Works out a batch's events in memory, so that the number of queries does not grow with its size."""

    def __init__(self, connection: Connection, rules: LabelRules, blind: bool, import_id: int | None) -> None:
        self._connection, self._rules, self._blind, self._import_id = connection, rules, blind, import_id
        self._classes = Classes(connection)
        self._now = now()
        self._last_event: int = read_state(connection).last_event
        first_cases = select(cases.c.id).where(cases.c.status == "labelled").limit(ALWAYS_TRAINED).subquery()
        self._case_count: int = connection.execute(select(func.count()).select_from(first_cases)).scalar_one()

    def take(self, batch: Sequence[tuple[int, Label]], place: Place) -> list[Receipt]:
        connection = self._connection
        self._text_ids = store_texts(connection, (label.text for _, label in batch))
        ids = [label.id for _, label in batch if label.id]
        known, self._erased = select(cases).where(cases.c.public_id.in_(ids)), erased_ids(connection, ids)
        self._cases = {
            row.public_id: _Case(row.id, row.text_id, row.class_id, row.split) for row in connection.execute(known)
        }
        sides = select(cases.c.text_id, cases.c.split).where(cases.c.text_id.in_(self._text_ids.values()))
        self._sides: dict[int, Split] = {row.text_id: row.split for row in connection.execute(sides)}
        self._new_cases: list[dict[str, Any]] = []
        self._events: list[log.Event] = []
        receipts = [self._take_one(label, place(index)) for index, label in batch]
        if self._new_cases:
            connection.execute(cases.insert(), self._new_cases)
        log.append(connection, self._events)
        return receipts

    def _take_one(self, label: Label, place: str) -> Receipt:
        public_id = label.id or str(uuid.uuid4())
        case = self._cases.get(public_id)
        if public_id in self._erased:
            raise Conflict(f"{place}id {public_id!r} was erased and stays refused.")
        if case and case.text_id != self._text_ids[label.text]:
            remedy = "Give this file's ids a prefix with --source NAME." if self._import_id else "Use a new id."
            raise Conflict(f"{place}id {public_id!r} already belongs to another text. {remedy}")
        class_id = self._classes.admit(self._connection, f"{place}label", label.label, self._rules)
        if case and case.class_id == class_id:
            return Receipt(id=public_id, status="duplicate", split=case.split)
        self._last_event += 1
        corrects = case is not None and case.class_id is not None
        case = case or self._open_case(public_id, label, class_id)
        case.class_id = class_id
        self._events.append(
            log.Event(
                "correction" if corrects else "label",
                case.id,
                class_id,
                label.officer or None,
                label.suggested or None,
                self._blind,
                self._import_id,
            )
        )
        return Receipt(id=public_id, status="corrected" if corrects else "queued", split=case.split)

    def _open_case(self, public_id: str, label: Label, class_id: int) -> _Case:
        text_id, occurred_at = self._text_ids[label.text], label.occurred_at or self._now
        held_out = self._case_count >= ALWAYS_TRAINED and is_held_out(label.text, self._rules.holdout)
        split = self._sides.setdefault(text_id, label.split or ("test" if held_out else "train"))
        self._case_count += 1
        self._new_cases.append(
            {
                "id": self._last_event,
                "public_id": public_id,
                "status": "labelled",
                "last_event": self._last_event,
                "text_id": text_id,
                "class_id": class_id,
                "split": split,
                "period": label.period.strip() if label.period else period_of(occurred_at, self._rules.period),
                "occurred_at": occurred_at,
            }
        )
        case = self._cases[public_id] = _Case(self._last_event, text_id, class_id, split)
        return case
