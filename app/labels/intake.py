"""Taking labels into the log. Routes, the desk, adapters and imports all come through `submit`."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, now, reports
from app.errors import Faults
from app.labels import log
from app.labels.classes import Classes
from app.labels.dates import NewDate, change_dates
from app.labels.reports import close_labelled_reports
from app.labels.rules import (
    ALWAYS_TRAINED,
    check_date,
    check_id,
    check_name,
    check_text,
    erased_id,
    is_held_out,
    period_for,
    taken_id,
)
from app.labels.schemas import Decided, Label, Receipt, Split
from app.labels.tallies import tallying
from app.labels.texts import store_texts, texts_by_id
from app.settings import LabelRules
from app.wording.message import Place, translatable

_ACTIONS = {"queued": translatable("labelled"), "corrected": translatable("corrected")}

Placed = tuple[Place | None, Label]


def submit(
    connection: Connection,
    caller: Caller,
    labels: Sequence[Label],
    rules: LabelRules,
    *,
    places: Sequence[Place] = (),
    blind: bool = False,
    import_id: int | None = None,
    faults: Faults | None = None,
) -> list[Receipt]:
    """Queue labels in a writing transaction. Bad ones are refused together, so that it takes all or none.

    `places` say where each label stood. Given `faults`, the bad ones are added to those, and the caller refuses.
    An import keeps its file's officers and is audited as a whole; other labels are the caller's and audited singly.
    """
    found = Faults() if faults is None else faults
    sound = found.passing(labels, places, lambda label: check(label, rules))
    if import_id is None:
        sound = [(place, label.model_copy(update={"officer": caller.officer(label.officer)})) for place, label in sound]
    intake = _Intake(connection, rules, blind, import_id, found)
    taken = [each for batch in batches(sound) for each in intake.take(batch)]
    if faults is None:
        found.refuse()
    if import_id is None:
        audit.record_many(
            connection,
            (
                (_actor(caller, label.officer), _ACTIONS[receipt.status], receipt.id)
                for label, receipt in taken
                if receipt.status in _ACTIONS
            ),
        )
    return [receipt for _, receipt in taken]


def check(label: Label, rules: LabelRules) -> None:
    check_text("text", label.text, rules)
    check_id("id", label.id, rules)
    for field in "label", "period":
        check_name(field, getattr(label, field), rules)
    for field in "officer", "suggested":
        check_name(field, getattr(label, field) or None, rules)
    check_date("occurred_at", label.occurred_at)
    check_date("decided_at", _decided_at(label))


def _decided_at(label: Label) -> datetime | None:
    return label.decided_at if isinstance(label, Decided) else None


def _actor(caller: Caller, officer: str | None) -> str:
    return caller.name if officer in {None, "", caller.name} else f"{officer} (through {caller.name})"


@dataclass
class _Case:
    id: int
    text_id: int | None
    class_id: int | None
    split: Split
    occurred_at: datetime


class _Intake:
    """Works out a batch's events in memory, so that the number of queries does not grow with its size."""

    def __init__(
        self, connection: Connection, rules: LabelRules, blind: bool, import_id: int | None, faults: Faults
    ) -> None:
        self._connection, self._rules, self._blind, self._import_id = connection, rules, blind, import_id
        self._faults = faults
        self._classes = Classes(connection)
        self._now = now()
        self._last_event = log.head(connection)
        first_cases = select(cases.c.id).where(cases.c.status == "labelled").limit(ALWAYS_TRAINED).subquery()
        self._case_count: int = connection.execute(select(func.count()).select_from(first_cases)).scalar_one()

    def take(self, batch: Sequence[Placed]) -> list[tuple[Label, Receipt]]:
        connection = self._connection
        self._text_ids = store_texts(connection, (label.text for _, label in batch))
        ids = [label.id for _, label in batch if label.id]
        self._erased = {id for id, text in texts_by_id(connection, ids, prefer="case").items() if text is None}
        known = select(cases).where(cases.c.public_id.in_(ids))
        self._cases = {
            row.public_id: _Case(row.id, row.text_id, row.class_id, row.split, row.occurred_at)
            for row in connection.execute(known)
        }
        splits = select(cases.c.text_id, cases.c.split).where(cases.c.text_id.in_(self._text_ids.values()))
        self._splits: dict[int, Split] = {row.text_id: row.split for row in connection.execute(splits)}
        self._new_cases: list[dict[str, Any]] = []
        self._events: list[log.Event] = []
        self._dates: dict[str, NewDate] = {}
        taken = []
        for place, label in batch:
            with self._faults.at(place):
                taken.append((label, self._take_one(label)))
        if self._new_cases:
            with tallying(connection, cases.c.id >= self._new_cases[0]["id"]):
                connection.execute(cases.insert(), self._new_cases)
        log.append(connection, self._events)
        if self._dates:
            change_dates(connection, self._dates, self._rules)
        if held := [receipt.id for label, receipt in taken if isinstance(label, Decided) and label.legal_hold]:
            connection.execute(cases.update().where(cases.c.public_id.in_(held)).values(legal_hold=True))
        close_labelled_reports(connection, reports.c.public_id.in_(ids))
        return taken

    def _take_one(self, label: Label) -> Receipt:
        public_id = label.id or str(uuid.uuid4())
        case = self._cases.get(public_id)
        if public_id in self._erased:
            raise erased_id(public_id)
        if case and case.text_id != self._text_ids[label.text]:
            raise taken_id(public_id, from_file=self._import_id is not None)
        class_id = self._classes.admit(self._connection, "label", label.label, self._rules)
        if case and case.class_id == class_id:
            return Receipt(id=public_id, status="duplicate", split=case.split)
        self._last_event += 1
        corrects = case is not None and case.class_id is not None
        if case and not corrects and (label.occurred_at or label.period):  # A withdrawn case takes the new date.
            occurred_at = label.occurred_at or case.occurred_at
            self._dates[public_id] = NewDate(occurred_at, period_for(occurred_at, label.period, self._rules))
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
                _decided_at(label),
            )
        )
        return Receipt(id=public_id, status="corrected" if corrects else "queued", split=case.split)

    def _open_case(self, public_id: str, label: Label, class_id: int) -> _Case:
        text_id, occurred_at = self._text_ids[label.text], label.occurred_at or self._now
        held_out = self._case_count >= ALWAYS_TRAINED and is_held_out(label.text, self._rules.holdout)
        split = self._splits.setdefault(text_id, label.split or ("test" if held_out else "train"))
        self._case_count += 1
        case = self._cases[public_id] = _Case(self._last_event, text_id, class_id, split, occurred_at)
        period = period_for(occurred_at, label.period, self._rules)
        self._new_cases.append(
            vars(case) | {"public_id": public_id, "status": "labelled", "last_event": case.id, "period": period}
        )
        return case
