"""Labels and reports from a file's bytes.

A file is read whole or not at all. A caller that has more to check passes `faults`, gets the rows that can be checked
further, and refuses in the end.
"""

import sys
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from app.errors import Invalid
from app.files import notes
from app.files.cells import Cells, read_cells
from app.files.columns import OPTIONS
from app.files.dates import EARLIEST_YEAR, evident_order, parse_date
from app.files.faults import FileFaults
from app.files.ids import Ids
from app.files.options import ReadOptions, Split
from app.files.readers import read_table
from app.files.rows import File, ReportRow, Row
from app.files.table import Record, Table
from app.labels.rules import check_date
from app.text import clean, name_key
from app.wording.message import Field, Message, Option, Place

_T = TypeVar("_T")

_LABEL_ROLES = "text", "label", "time", "id", "period", "split", "officer", "suggested", "decided_at", "legal_hold"
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "dev", "development", "val", "valid", "validation", "eval"), "test"),
}
_HOLDS = {
    **dict.fromkeys(("true", "wahr", "yes", "ja", "1"), True),
    **dict.fromkeys(("false", "falsch", "no", "nein", "0"), False),
}


def read_labels(data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None) -> File[Row]:
    found = FileFaults() if faults is None else faults
    table = read_table(data, name, options, labelled=True)
    cells = read_cells(table, _LABEL_ROLES, options, found, dispensable=("officer",))
    maker = _LabelMaker(table, cells, options, found)
    rows = [row for record, by_role in cells.drain() if (row := maker.row(record, by_role))]
    if not rows and not found:
        raise Invalid("no_labels", "No row of the file has a label.")
    if faults is None:
        found.refuse()
    told = [*notes.on_columns(table, cells.found, options), *notes.on_labels(rows, maker.skipped, options)]
    return File(rows, told, table.encoding, maker.prefix)


def read_reports(data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None) -> File[ReportRow]:
    """A report needs no date, so one that cannot be read is a fault only in a column that the user chose."""
    found = FileFaults() if faults is None else faults
    table = read_table(data, name, options, labelled=False)
    cells = read_cells(table, ("text", "time", "id", "link"), options, found, dispensable=("time",))
    maker = _Maker(table, cells, options, found, FileFaults() if not options.time_column else found)
    rows, undated = [], list[Place]()
    for record, by_role in cells.drain():
        text, link, date = by_role["text"], by_role.get("link") or None, by_role.get("time")
        occurred_at = maker.date(date, record.place)
        if date and (occurred_at is None or _is_ahead(occurred_at)):
            occurred_at = None
            undated.append(record.place)
        own_id = by_role.get("id") or None
        report_id = (
            maker.given(own_id, text, record.place) if own_id else maker.ids.of_report(text, link, _any_day(date))
        )
        if maker.has("text", text, record.place) and report_id:
            rows.append(ReportRow(record.place, report_id, text, link, occurred_at, own_id))
    if faults is None:
        found.refuse()
    told = [*notes.on_columns(table, cells.found, options), *notes.on_reports(rows, undated)]
    return File(rows, told, table.encoding, maker.prefix)


def _is_ahead(moment: datetime) -> bool:
    with suppress(Invalid):
        check_date("occurred_at", moment)
        return False
    return True


def _any_day(value: str | None) -> datetime | None:
    with suppress(Invalid):
        return parse_date(value, evident_order([value]) or "dmy") if value else None
    return None


class _Maker:
    """Reads single cells. One that is at fault is noted and read as None, so that the row's other faults are found."""

    def __init__(
        self, table: Table, cells: Cells, options: ReadOptions, faults: FileFaults, date_faults: FileFaults
    ) -> None:
        source = clean(options.source or "").strip()
        self.prefix = f"{source}:" if source else ""
        self.ids = Ids(self.prefix)
        self._options, self._faults, self._date_faults = options, faults, date_faults
        dates = (value for role in ("time", "decided_at") for value in cells.column(role))
        self._order = options.date_order or evident_order(dates)
        self._earliest_year = 2 if table.is_export else EARLIEST_YEAR  # An export gives back whatever was stored.

    def has(self, role: str, cell: str, place: Place) -> bool:
        if not cell.strip():
            empty = Message(
                "empty_cell",
                "{field} is empty. Fill it in, delete the row, or check {option}.",
                field=Field(role),
                option=OPTIONS[role],
            )
            self._faults.note(empty, place)
        return bool(cell.strip())

    def given(self, own_id: str, text: str, place: Place, label: str = "") -> str | None:
        with self._faults.at(place):
            return self.ids.given(own_id, text, place, label)
        return None

    def date(self, cell: str | None, place: Place) -> datetime | None:
        try:
            return parse_date(cell, self._order, self._earliest_year) if cell else None
        except Invalid as error:
            tell = self._date_faults.once if error.code == "date_order_unclear" else self._date_faults.note
            tell(error.messages[0], place)
            return None


class _LabelMaker(_Maker):
    def __init__(self, table: Table, cells: Cells, options: ReadOptions, faults: FileFaults) -> None:
        super().__init__(table, cells, options, faults, faults)
        self.skipped: Counter[str] = Counter()
        self._heeds_verdicts = cells.found["label"] in table.judged_columns
        self._period, self._rejected = (
            clean(name or "").strip() or None for name in (options.period, options.rejected_class)
        )
        self._mapping = {name_key(clean(old)): clean(new).strip() for old, new in options.mapping.items()}
        if not all(self._mapping.values()):
            faults.note(
                Message("bad_map", "{option} needs a name on both sides, as in Hass=hate.", option=Option("map"))
            )

    def row(self, record: Record, cells: dict[str, str]) -> Row | None:
        place, text, own_label, own_id = (
            record.place,
            cells["text"],
            sys.intern(cells["label"]),
            cells.get("id") or None,
        )
        label = self._label(record, own_label)
        if label is None and self._options.skip_unlabelled and not own_label:
            return None
        occurred_at = self.date(cells.get("time"), place)
        # A skipped row takes its id too, or the rows like it would be numbered otherwise than when it was imported.
        made = None if own_id else self.ids.of_label(text, own_label, occurred_at)
        case_id = self.given(own_id, text, place, label) if own_id and label else made
        split = self._choice("split", cells, _SPLITS, place) or self._options.split
        decided_at, held = self.date(cells.get("decided_at"), place), self._choice("legal_hold", cells, _HOLDS, place)
        if not (self.has("text", text, place) and label and case_id):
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
        if verdict == "ignored" or self._options.skip_unlabelled:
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
            self._faults.note(empty, record.place)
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
