"""Taking labels into the log. Routes, the desk, adapters and imports all come through `submit`."""

import random
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches, rows_in
from app.database.tables import cases, events, now
from app.errors import Faults, Invalid
from app.labels import log
from app.labels.answering import Answering, no_answer, same_answers
from app.labels.choices import IS_COPY, Choices, read_choices
from app.labels.conflicts import reconsider_reviews
from app.labels.dates import NewDate, change_dates
from app.labels.form import Form, admit_fixed_classes
from app.labels.notes import add_notes, check_note, tidied
from app.labels.opinions import Review, write_reviews
from app.labels.particulars import NO_PARTICULARS, as_columns, check_particulars
from app.labels.reports import Reported, close_or_appeal_reports, reopen_reports, reports_named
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
from app.labels.texts import delete_unused_texts, store_texts, texts_by_id
from app.labels.waves import former_copies, update_copies
from app.settings import LabelRules
from app.wording.message import Field, Place, translatable

_ACTIONS = {"queued": translatable("labelled"), "corrected": translatable("corrected")}
_NOTED = translatable("added a note")

Placed = tuple[Place | None, Label]

_KNOWN = (
    select(*cases.c["public_id", "id", "last_event", "text_id", "split", "occurred_at"])
    .add_columns(*events.c["copy_of", "officer", "import_id"])
    .outerjoin(events, events.c.number == cases.c.last_event)
)


def submit(
    connection: Connection,
    caller: Caller,
    labels: Sequence[Label],
    rules: LabelRules,
    *,
    places: Sequence[Place] = (),
    blind: bool = False,
    suggestions: log.Suggestions | None = None,
    import_id: int | None = None,
    faults: Faults | None = None,
    dropped: Counter[str] | None = None,
) -> list[Receipt]:
    """Queue labels in a writing transaction. Bad ones are refused together, so that it takes all or none.

    `places` say where each label stood. Given `faults`, the bad ones are added to those, and the caller refuses.
    An import keeps its file's officers and is audited as a whole; other labels are the caller's and audited singly.
    Given `dropped`, an answer to a question that is not asked is left out and counted there by the question's key,
    and a label that is left without any answer gets no receipt.
    """
    found = Faults() if faults is None else faults
    sound = found.passing(labels, places, lambda label: check(label, rules))
    if import_id is None:
        sound = [(place, label.model_copy(update={"officer": caller.officer(label.officer)})) for place, label in sound]
    if rules.classes:  # No server with this setting may have run on this database yet.
        admit_fixed_classes(connection, rules)
    answering = Answering(connection, Form(connection), rules, takes_retired=import_id is not None, dropped=dropped)
    intake = _Intake(answering, log.Event("label", blind=blind, import_id=import_id, suggestions=suggestions), found)
    taken = [each for batch in batches(sound) for each in intake.take(batch)]
    if faults is None:
        found.refuse()
    if import_id is None:
        entries = (
            (audit.actor(caller, label.officer), _ACTIONS.get(receipt.status, _NOTED), receipt.id)
            for label, receipt in taken
            if receipt.status in _ACTIONS or (label.note and receipt.id in intake.noted)
        )
        audit.record_many(connection, entries)
    return [receipt for _, receipt in taken]


def check(label: Label, rules: LabelRules) -> None:
    if label.label is None and label.answers is None:
        raise Invalid("missing_field", "{field}: Field required.", field=Field("label"))
    if label.label is not None and label.answers is not None:
        raise Invalid("label_and_answers", "A label has either `label` or `answers`. Leave one of them out.")
    check_text("text", label.text, rules)
    check_id("id", label.id, rules)
    for field in "label", "period":
        check_name(field, getattr(label, field), rules)
    for field in "officer", "suggested":
        check_name(field, getattr(label, field) or None, rules)
    check_date("occurred_at", label.occurred_at)
    check_note(label.note)
    if isinstance(label, Decided):
        check_date("decided_at", label.decided_at)
        check_id("copy_of", label.copy_of, rules)
        check_particulars(label)


def _copy_of(label: Label) -> str | None:
    return label.copy_of if isinstance(label, Decided) and label.copy_of != label.id else None


def _need_first_answer(form: Form, choices: Choices, public_id: str) -> None:
    """A label closes its report, and only that answer can overrule or audit an automatic decision."""
    if form.first.id not in choices:
        raise Invalid(
            "first_answer_needed",
            "The report {id!r} cannot be decided without an answer to the question {key!r}.",
            id=public_id,
            key=form.first.key,
        )


@dataclass
class _Case:
    choices: Choices
    id: int
    last_event: int
    text_id: int | None
    split: Split
    occurred_at: datetime
    copy_of: str | None = None
    officer: str | None = None  # Of its latest event, like the import.
    import_id: int | None = None


class _Intake:
    """Works out a batch's events in memory, so that the number of queries does not grow with its size."""

    def __init__(self, answering: Answering, origin: log.Event, faults: Faults) -> None:
        """`origin` has what all the new events share."""
        self._answering, self._origin, self._faults = answering, origin, faults
        self._connection, self._rules = answering.connection, answering.rules
        self._now, self._is_import = now(), origin.import_id is not None
        self.noted: set[str] = set()  # The ids of the cases that have got a new note.
        first_cases = select(cases.c.id).where(cases.c.status == "labelled", ~IS_COPY).limit(ALWAYS_TRAINED).subquery()
        self._case_count: int = self._connection.execute(select(func.count()).select_from(first_cases)).scalar_one()

    def take(self, batch: Sequence[Placed]) -> list[tuple[Label, Receipt]]:
        connection = self._connection
        self._last_event = log.head(connection)
        self._text_ids = store_texts(connection, (label.text for _, label in batch))
        ids = [label.id for _, label in batch if label.id]
        self._erased = {id for id, text in texts_by_id(connection, ids, prefer="case").items() if text is None}
        self._cases, self._reports = self._known_cases(ids), reports_named(connection, ids)
        self._waves = self._read_waves()
        splits = select(cases.c.text_id, cases.c.split).where(cases.c.text_id.in_(self._text_ids.values()))
        self._splits: dict[int, Split] = {row.text_id: row.split for row in connection.execute(splits)}
        self._new_cases: list[dict[str, Any]] = []
        self._events: list[log.Event] = []
        self._dates: dict[str, NewDate] = {}
        taken, notes, known = [], {}, {case.id for case in self._cases.values()}
        for place, label in batch:
            with self._faults.at(place):
                if receipt := self._take_one(label):
                    taken.append((label, receipt))
                    if note := tidied(label.note):
                        notes[self._cases[receipt.id].last_event, label.officer or None, note] = receipt.id
        if self._new_cases:
            connection.execute(cases.insert(), self._new_cases)
        log.append(connection, self._events)
        changed = known.intersection(event.case_id for event in self._events)
        copies = update_copies(connection, changed)
        # An import reconsiders its own cases' reviews later, once it has added their opinions.
        reconsider_reviews(connection, self._answering.form, copies if self._is_import else changed | copies)
        noted = add_notes(connection, list(notes))
        self.noted.update(id for (event, _, _), id in notes.items() if event in noted)
        self._draw_reviews()
        if len(taken) < len(batch):
            delete_unused_texts(connection, list(self._text_ids.values()))
        reopen_reports(connection, log.emptied_cases(self._events))
        if self._dates:
            change_dates(connection, self._dates, self._rules)
        if held := [receipt.id for label, receipt in taken if isinstance(label, Decided) and label.legal_hold]:
            connection.execute(cases.update().where(cases.c.public_id.in_(held)).values(legal_hold=True))
        close_or_appeal_reports(connection, self._reports)
        return taken

    def _draw_reviews(self) -> None:
        """Among the cases that officers have just decided. Imported ones were decided elsewhere."""
        share = 0 if self._is_import else self._rules.second_opinion_share
        labelled = {case.id for case in self._cases.values() if case.choices}
        decided = labelled.intersection(event.case_id for event in self._events if event.kind == "label")
        drawn = [id for id in decided if random.random() < share]
        write_reviews(self._connection, dict.fromkeys(drawn, Review("waiting", "random", self._now)))

    def _read_waves(self) -> dict[str, list[str]]:
        """For each wave that has a copy in the batch: the ids of its cases that are learned, the original first."""
        originals = {case.copy_of for case in self._cases.values() if case.copy_of}
        former = former_copies(self._connection, originals)
        waves = {id: [id, *former[id]] for id in originals}
        self._cases |= self._known_cases({id for own in waves.values() for id in own} - self._cases.keys())
        return waves

    def _stand_in(self, wave: list[str], public_id: str, case: _Case) -> str | None:
        """The case that a corrected copy follows from now on, so that its text is not learned once for each copy.

        That case has the same answers from the same source, since their withdrawal will take this case's along.
        """
        for id in wave:
            other = self._cases.get(id)
            is_alike = other and (other.copy_of, other.officer, other.import_id) == (None, case.officer, case.import_id)
            if other and is_alike and same_answers(other.choices, case.choices):
                return id
        wave.append(public_id)
        return None

    def _known_cases(self, ids: Iterable[str]) -> dict[str, _Case]:
        rows = list(rows_in(self._connection, _KNOWN, cases.c.public_id, ids))
        answers, form = read_choices(self._connection, (row.last_event for row in rows)), self._answering.form
        return {row.public_id: _Case(form.merged(answers[row.last_event]), *row[1:]) for row in rows}

    def _take_one(self, label: Label) -> Receipt | None:
        public_id = label.id or str(uuid.uuid4())
        case = self._cases.get(public_id)
        if public_id in self._erased:
            raise erased_id(public_id)
        if case and case.text_id != self._text_ids[label.text]:
            raise taken_id(public_id, from_file=self._is_import)
        if case and (original := self._cases.get(case.copy_of or "")) and original.last_event > case.last_event:
            case.choices = original.choices or case.choices  # Its original may have been corrected in this batch.
        choices, taken_back = self._answering.revise(case.choices if case else {}, label)
        if label.answers == {} or not (case or choices):
            if self._answering.dropped is None:
                raise no_answer()
            return None
        if case and same_answers(case.choices, choices):
            return Receipt(id=public_id, status="duplicate", split=case.split)
        corrects, report = bool(case and case.choices), self._report_of(public_id, label)
        if not corrects and report and report.was_sure:
            _need_first_answer(self._answering.form, choices, public_id)
        self._last_event += 1
        if case and not corrects and (label.occurred_at or label.period):  # A withdrawn case takes the new date.
            occurred_at = label.occurred_at or case.occurred_at
            self._dates[public_id] = NewDate(occurred_at, period_for(occurred_at, label.period, self._rules))
        case = case or self._open_case(public_id, label, report)
        case.choices, case.last_event = choices, self._last_event
        case.officer, case.import_id = label.officer or None, self._origin.import_id
        copy_of, wave = _copy_of(label), self._waves.get(case.copy_of or "")
        case.copy_of = (copy_of or (wave and self._stand_in(wave, public_id, case)) or None) if choices else None
        self._events.append(
            replace(
                self._origin,
                kind="withdrawal" if not choices else "copy" if case.copy_of else "correction" if corrects else "label",
                case_id=case.id,
                choices=choices,
                taken_back=taken_back or None,
                officer=case.officer,
                suggested=label.suggested or None,
                model_version=label.model_version,
                created_at=label.decided_at if isinstance(label, Decided) else None,
                copy_of=case.copy_of,
            )
        )
        return Receipt(id=public_id, status="corrected" if corrects else "queued", split=case.split)

    def _report_of(self, public_id: str, label: Label) -> Reported | None:
        report = self._reports.get(public_id)
        return report if report and report.text_id == self._text_ids[label.text] else None

    def _open_case(self, public_id: str, label: Label, report: Reported | None) -> _Case:
        text_id = self._text_ids[label.text]
        occurred_at = label.occurred_at or (report and report.occurred_at) or self._now
        held_out = self._case_count >= ALWAYS_TRAINED and is_held_out(label.text, self._rules.holdout)
        split = self._splits.setdefault(text_id, label.split or ("test" if held_out else "train"))
        self._case_count += not _copy_of(label)
        case = self._cases[public_id] = _Case({}, self._last_event, self._last_event, text_id, split, occurred_at)
        period = period_for(occurred_at, label.period, self._rules)
        self._new_cases.append(
            {"id": case.id, "public_id": public_id, "status": "labelled", "last_event": case.id}
            | {"text_id": text_id, "split": split, "period": period, "occurred_at": occurred_at}
            | {"weight": label.review_weight if isinstance(label, Decided) else None}
            | (as_columns(label) if isinstance(label, Decided) else NO_PARTICULARS)
        )
        return case
