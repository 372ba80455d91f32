"""From a record's cells to a label or a report.

A cell that is at fault is noted and then read as empty, so that the row's other faults are found too.
"""

import sys
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

from app.errors import Invalid
from app.files.answers import AnswerReader
from app.files.cells import Cells
from app.files.columns import OPTIONS, SPLITS
from app.files.dates import EARLIEST_EXPORTED_YEAR, EARLIEST_YEAR, evident_order, parse_date
from app.files.faults import FileFaults
from app.files.fields import FieldColumns
from app.files.ids import Ids
from app.files.lists import Names
from app.files.marks import YES_OR_NO
from app.files.opinion_columns import Judged, OpinionReader
from app.files.options import ReadOptions
from app.files.rows import NamesByKey, ReportRow, Row
from app.files.sources import Given
from app.files.table import Record
from app.labels.rules import check_date
from app.labels.weights import APPEAL, HEAVIEST
from app.text import clean, fold
from app.wording.message import Field, Message, Option, Place

_T = TypeVar("_T")
_SAID_ONCE = "separator_unclear", "needs_form", "takes_one"  # One choice settles each for all rows.


class _Maker:
    def __init__(self, cells: Cells, fields: FieldColumns, options: ReadOptions, faults: FileFaults) -> None:
        self.prefix = f"{source}:" if (source := _typed(options.source)) else ""
        self._ids, self._options, self._faults = Ids(self.prefix), options, faults
        dates = (value for role in ("time", "decided_at") for value in cells.column(role))
        self._order = options.date_order or evident_order(dates)
        self._has_sheets, self._field_columns = bool(cells.table.sheets), fields

    def _fields(self, record: Record) -> dict[str, Any]:
        if self._field_columns.columns:
            with self._faults.at(record.place):
                return self._field_columns.read(record)
        return {}

    def _has_text(self, text: str, place: Place) -> bool:
        if not text.strip():
            empty = Message(
                "empty_text",
                "{field} is empty. Fill it in, delete the row, or check {option}.",
                field=Field("text"),
                option=OPTIONS["text"],
            )
            self._note_empty(empty, place)
        return bool(text.strip())

    def _note_empty(self, fault: Message, place: Place) -> None:
        if self._has_sheets and place.unit == "row":
            fault = Message(
                "empty_or_error", "{cause} A cell that shows an error, such as #NAME?, counts as empty.", cause=fault
            )
        self._faults.note(fault, place)

    def _given_id(self, own_id: str, text: str, place: Place, label: str = "") -> str | None:
        with self._faults.at(place):
            return self._ids.given(own_id, text, place, label)
        return None


class ReportMaker(_Maker):
    """A report needs no date, so one that cannot be read is a fault only in a column that the user chose."""

    def __init__(self, cells: Cells, fields: FieldColumns, options: ReadOptions, faults: FileFaults) -> None:
        super().__init__(cells, fields, options, faults)
        self.undated: list[Place] = []

    def row(self, record: Record, cells: dict[str, str]) -> ReportRow | None:
        place, fields = record.place, self._fields(record)
        text, link, own_id = cells["text"], cells.get("link") or None, cells.get("id") or None
        occurred_at = day = None
        if date := cells.get("time"):
            occurred_at = self._date(date, place)
            with suppress(Invalid):
                day = occurred_at or parse_date(date, evident_order([date]) or "dmy")
        report_id = self._given_id(own_id, text, place) if own_id else self._ids.of_report(text, link, day)
        if self._has_text(text, place) and report_id:
            return ReportRow(place, report_id, text, link, occurred_at, own_id, **fields)
        return None

    def _date(self, cell: str, place: Place) -> datetime | None:
        try:
            moment = parse_date(cell, self._order)
            check_date("occurred_at", moment)
        except Invalid as error:
            self.undated.append(place)
            if self._options.time_column:
                self._faults.add(error, place)
            return None
        return moment


class LabelMaker(_Maker):
    def __init__(
        self,
        cells: Cells,
        fields: FieldColumns,
        reader: AnswerReader,
        opinions: OpinionReader | None,
        options: ReadOptions,
        faults: FileFaults,
    ) -> None:
        super().__init__(cells, fields, options, faults)
        self._opinions, self._vote = opinions, opinions.vote if opinions else None
        # A zip's files may be those of several annotators, unless their rows say who decided.
        self.has_members = not opinions and "officer" not in cells.found and len(cells.table.sheets) > 1
        self.skipped: Counter[str] = Counter()
        self._reader, self._first = reader, reader.first.key
        self._period = _typed(options.period)
        self._earliest_year = EARLIEST_EXPORTED_YEAR if cells.table.is_export else EARLIEST_YEAR
        # With a form, Label Studio's empty annotations are read, since they can mean "none". Those that answer no
        # question are skipped instead of refused, as they are without a form.
        self._skips_unlabelled = options.skip_unlabelled or bool(options.questions and cells.table.is_label_studio)
        with faults.at():
            reader.renaming.check()

    def row(self, record: Record, cells: dict[str, str]) -> Row | None:
        place, text, own_id = record.place, str(cells["text"]), cells.get("id") or None
        try:
            given, judged = self._reader.given(record), self._opinions.read(record) if self._opinions else Judged()
        except Invalid as error:
            for fault in error.messages:
                (self._faults.once if fault.code in _SAID_ONCE else self._faults.note)(fault, place)
            return None
        # A label that opinions may change is no part of a made id, so that the file can gain annotators.
        is_open = self._vote is not None
        own_label = sys.intern(given[self._first].spelled) if self._first in given and not is_open else ""
        answers = self._answers(record, given, judged.majority.answers)
        if not answers and self._skips_unlabelled and not (own_label or is_open):
            return None
        occurred_at = self._date(cells.get("time"), place)
        # Equal rows are numbered in their ids. A skipped row counts too, so that skipping changes no other row's id.
        made = None if own_id else self._ids.of_label(text, own_label, occurred_at)
        label = "" if is_open or self.has_members else _comparable(tuple(answers.items()))
        case_id = self._given_id(own_id, text, place, label) if own_id and answers else made
        split = self._choice("split", cells, SPLITS, place) or self._options.split
        decided_at = self._date(cells.get("decided_at"), place)
        held = self._choice("legal_hold", cells, YES_OR_NO, place)
        weight = self._weight(cells.get("review_weight"), place)
        fields = self._fields(record)
        if not (self._has_text(text, place) and answers and case_id):
            return None
        if "copy_of" in fields:
            fields["copy_of"] = self.prefix + fields["copy_of"]
        if self._vote and judged.opinions:
            own = {key for key, each in given.items() if not each.is_implied}
            voted = frozenset((answers.keys() & judged.majority.answers.keys()) - own)
            fields |= {"voted": voted, "review": self._vote.review(judged.majority, answers, voted)}
        return Row(
            place=place,
            id=case_id,
            text=text,
            answers=answers,
            occurred_at=occurred_at,
            period=cells.get("period") or self._period,
            split=split,
            officer=cells.get("officer") or None,
            suggested=self._reader.renaming.renamed(self._first, cells.get("suggested", ""), counts=False) or None,
            decided_at=decided_at,
            legal_hold=bool(held),
            review_weight=weight,
            own_answers=self._reader.shared({key: each.names for key, each in given.items()}),
            own_label=own_label,
            own_id=own_id,
            opinions=judged.opinions,
            **fields,
        )

    def _answers(self, record: Record, given: dict[str, Given], majority: NamesByKey) -> NamesByKey:
        verdict, skip = self._reader.verdict(record), Option("skip_unlabelled")
        if answers := self._reader.answers(given, verdict, majority):
            return answers
        if verdict == "unknown":
            unknown = Message("unknown_answer", "The answer is none of accept, reject and ignore. Correct it.")
            self._faults.note(unknown, record.place)
        elif verdict == "ignored" or self._skips_unlabelled:
            self.skipped[verdict or "unlabelled"] += 1
        elif verdict:
            rejected = Message(
                "rejected_row",
                "This row, like every rejected one, says only which class its text is not. "
                "Name a class for such rows with {option}, or leave them out with {skip}.",
                option=Option("rejected_class"),
                skip=skip,
            )
            self._faults.once(rejected, record.place)
        else:
            self._note_empty(self._on_no_answer(), record.place)
        return {}

    def _on_no_answer(self) -> Message:
        skip = Option("skip_unlabelled")
        if self._vote:
            return Message(
                "empty_opinions", "No annotator has judged this row. Leave such rows out with {skip}.", skip=skip
            )
        if not self._options.questions:
            return Message(
                "empty_label",
                "The label is empty. Fill it in, check {option}, or leave such rows out with {skip}.",
                option=OPTIONS["label"],
                skip=skip,
            )
        empty = Message(
            "empty_answers", "The row answers no question. Fill it in, or leave such rows out with {skip}.", skip=skip
        )
        if all(source.question.kind == "one" or source.question.when for source in self._reader.sources.values()):
            return empty
        return Message(
            "empty_or_none",
            "{cause} If a blank means “none”, choose {option}.",
            cause=empty,
            option=Option("blank_is_none"),
        )

    def _date(self, cell: str | None, place: Place) -> datetime | None:
        try:
            return parse_date(cell, self._order, self._earliest_year) if cell else None
        except Invalid as error:
            tell = self._faults.once if error.code == "date_order_unclear" else self._faults.note
            tell(error.messages[0], place)
            return None

    def _weight(self, cell: str | None, place: Place) -> float | None:
        if not cell:
            return None
        with suppress(ValueError):
            if (weight := float(cell.replace(",", "."))) == APPEAL or 1 <= weight <= HEAVIEST:
                return weight
        fault = Message(
            "bad_weight",
            "{field} is {value!r}. Write 0, a number from 1 up, or nothing.",
            field=Field("review_weight"),
            value=cell,
        )
        self._faults.note(fault, place)
        return None

    def _choice(self, role: str, cells: dict[str, str], meanings: dict[str, _T], place: Place) -> _T | None:
        cell = cells.get(role, "")
        if cell and cell.lower() not in meanings:
            fault = Message(
                "bad_cell",
                "{field} is {value!r}. Write one of {choices} or nothing, or rename the column.",
                field=Field(role),
                value=cell,
                choices=list(meanings),
            )
            self._faults.note(fault, place)
        return meanings.get(cell.lower())


@lru_cache(maxsize=1024)
def _comparable(answers: tuple[tuple[str, Names], ...]) -> str:
    return repr([(key, sorted(map(fold, names))) for key, names in answers])


def _typed(name: str | None) -> str | None:
    return clean(name or "").strip() or None
