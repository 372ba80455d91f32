"""From a record's cells to a label or a report.

A cell that is at fault is noted and then read as empty, so that the row's other faults are found too.
"""

import sys
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from app.errors import Invalid
from app.files.cells import Cells
from app.files.columns import OPTIONS, SPLITS
from app.files.dates import EARLIEST_YEAR, evident_order, parse_date
from app.files.faults import FileFaults
from app.files.ids import Ids
from app.files.options import ReadOptions
from app.files.rows import ReportRow, Row
from app.files.table import Record
from app.labels.rules import check_date
from app.text import clean, name_key
from app.wording.message import Field, Message, Option, Place

_T = TypeVar("_T")

_HOLDS = {
    **dict.fromkeys(("true", "wahr", "yes", "ja", "1"), True),
    **dict.fromkeys(("false", "falsch", "no", "nein", "0"), False),
}


class _Maker:
    def __init__(self, cells: Cells, options: ReadOptions, faults: FileFaults) -> None:
        self.prefix = f"{source}:" if (source := _typed(options.source)) else ""
        self._ids, self._options, self._faults = Ids(self.prefix), options, faults
        dates = (value for role in ("time", "decided_at") for value in cells.column(role))
        self._order = options.date_order or evident_order(dates)
        self._has_sheets = bool(cells.table.sheets)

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

    def _given(self, own_id: str, text: str, place: Place, label: str = "") -> str | None:
        with self._faults.at(place):
            return self._ids.given(own_id, text, place, label)
        return None


class ReportMaker(_Maker):
    """A report needs no date, so one that cannot be read is a fault only in a column that the user chose."""

    def __init__(self, cells: Cells, options: ReadOptions, faults: FileFaults) -> None:
        super().__init__(cells, options, faults)
        self.undated: list[Place] = []

    def row(self, place: Place, cells: dict[str, str]) -> ReportRow | None:
        text, link, own_id = cells["text"], cells.get("link") or None, cells.get("id") or None
        occurred_at = day = None
        if date := cells.get("time"):
            occurred_at = self._date(date, place)
            with suppress(Invalid):
                day = occurred_at or parse_date(date, evident_order([date]) or "dmy")
        report_id = self._given(own_id, text, place) if own_id else self._ids.of_report(text, link, day)
        if self._has_text(text, place) and report_id:
            return ReportRow(place, report_id, text, link, occurred_at, own_id)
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
    def __init__(self, cells: Cells, options: ReadOptions, faults: FileFaults) -> None:
        super().__init__(cells, options, faults)
        self.skipped: Counter[str] = Counter()
        self._heeds_verdicts = cells.found["label"] in cells.table.judged_columns
        self._period, self._rejected = _typed(options.period), _typed(options.rejected_class)
        self._earliest_year = 2 if cells.table.is_export else EARLIEST_YEAR  # An export gives back whatever was stored.
        self._mapping = {name_key(clean(old)): clean(new).strip() for old, new in options.mapping.items()}
        if not all(self._mapping.values()):
            faults.note(
                Message("bad_map", "{option} needs a name on both sides, as in Hass=hate.", option=Option("map"))
            )

    def row(self, record: Record, cells: dict[str, str]) -> Row | None:
        place, text, own_id = record.place, cells["text"], cells.get("id") or None
        own_label = sys.intern(cells["label"])
        label = self._label(record, own_label)
        if label is None and self._options.skip_unlabelled and not own_label:
            return None
        occurred_at = self._date(cells.get("time"), place)
        # Equal rows are numbered in their ids. A skipped row counts too, so that skipping changes no other row's id.
        made = None if own_id else self._ids.of_label(text, own_label, occurred_at)
        case_id = self._given(own_id, text, place, label) if own_id and label else made
        split = self._choice("split", cells, SPLITS, place) or self._options.split
        decided_at = self._date(cells.get("decided_at"), place)
        held = self._choice("legal_hold", cells, _HOLDS, place)
        if not (self._has_text(text, place) and label and case_id):
            return None
        return Row(
            place=place,
            id=case_id,
            text=text,
            label=label,
            occurred_at=occurred_at,
            period=cells.get("period") or self._period,
            split=split,
            officer=cells.get("officer") or None,
            suggested=self._renamed(cells.get("suggested", "")) or None,
            decided_at=decided_at,
            legal_hold=bool(held),
            own_label=own_label,
            own_id=own_id,
        )

    def _label(self, record: Record, own_label: str) -> str | None:
        verdict, skip = record.verdict if self._heeds_verdicts else None, Option("skip_unlabelled")
        if verdict == "rejected" and self._rejected:
            return self._rejected
        if not verdict and own_label.strip():
            return self._renamed(own_label)
        if verdict == "unknown":
            unknown = Message("unknown_answer", "The answer is none of accept, reject and ignore. Correct it.")
            self._faults.note(unknown, record.place)
        elif verdict == "ignored" or self._options.skip_unlabelled:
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
            empty = Message(
                "empty_label",
                "The label is empty. Fill it in, check {option}, or leave such rows out with {skip}.",
                option=OPTIONS["label"],
                skip=skip,
            )
            self._note_empty(empty, record.place)
        return None

    def _date(self, cell: str | None, place: Place) -> datetime | None:
        try:
            return parse_date(cell, self._order, self._earliest_year) if cell else None
        except Invalid as error:
            tell = self._faults.once if error.code == "date_order_unclear" else self._faults.note
            tell(error.messages[0], place)
            return None

    def _renamed(self, name: str) -> str:
        return self._mapping.get(name_key(name), name) if self._mapping and name else name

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


def _typed(name: str | None) -> str | None:
    return clean(name or "").strip() or None
