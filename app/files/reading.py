"""Labels and reports from a file's bytes.

A file is read whole or not at all. A caller that has more to check passes `faults`, gets the rows that can be checked
further, and refuses in the end.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from app.errors import Invalid
from app.files import notes
from app.files.answer_columns import find_answer_columns
from app.files.answers import AnswerReader
from app.files.cells import Cells
from app.files.columns import column_key, listing, named_columns
from app.files.faults import FileFaults
from app.files.fields import export_field_columns, export_fields, report_fields
from app.files.majority import Vote
from app.files.makers import LabelMaker, ReportMaker
from app.files.opinion_columns import (
    OpinionReader,
    chosen_opinion_columns,
    holds_opinions,
    list_of_opinions,
    names_label,
)
from app.files.options import ReadOptions
from app.files.readers import read_table
from app.files.rows import File, ReportRow, Row
from app.labels.classes import Classes
from app.labels.form import Form, Question
from cl_engine.examples import LABEL

_LABEL_ROLES = (
    "text",
    "label",
    "time",
    "id",
    "period",
    "split",
    "officer",
    "suggested",
    "decided_at",
    "legal_hold",
    "review_weight",
)
_REPORT_ROLES = "text", "time", "id", "link"
_ONLY_QUESTION = Question(0, LABEL, (), "one", None, True, False, Classes(0, [], {}), {}, {})


class LabelTable:
    """A file's table, and the columns that answer each question by its key or by the user's choice."""

    def __init__(self, data: bytes, name: str, options: ReadOptions, form: Form | None) -> None:
        asked = form.questions if form and not form.is_plain else []
        self.questions = asked or [_ONLY_QUESTION]
        self.vote = Vote(form.questions if form else self.questions)  # It knows merged classes, also without a form.
        self.options = replace(options, questions=tuple(own for each in asked for own in (each.key, *each.aliases)))
        self.table = read_table(data, name, self.options, labelled=True)
        self.opinion_columns, self.faults = chosen_opinion_columns(self.table, options)
        self.columns, faults = find_answer_columns(self.table, self.questions, self.options, self.opinion_columns)
        self.faults += faults
        self._wants_no_label = column_key(options.label_column or "") == "none"
        has_label = options.label_column or names_label(self.table)
        if not (options.opinion_columns or any(self.columns.values())) and (self._wants_no_label or not has_label):
            self.opinion_columns = list_of_opinions(self.table)
        self._is_voted = bool(self.opinion_columns)
        keys = *(each.key for each in asked), *options.answers
        self.fields = export_field_columns(self.table, keys, {at for columns in self.taken.values() for at in columns})
        exported = self.fields.pop("opinions", None)
        if exported is not None and not self._is_voted and holds_opinions(self.table, exported):
            self.opinion_columns = [exported]

    @property
    def taken(self) -> dict[str, list[int]]:
        """The columns that give answers, by question; the annotators' come last, under a key that no question has."""
        return self.columns | ({"": self.opinion_columns} if self._is_voted else {})

    def open_roles(self, roles: Iterable[str]) -> tuple[str, ...]:
        """The roles that still need a column: not the label, if other columns answer the first question.

        A column such as `category` may mean something else, so the annotators' majority is overruled only by a column
        that the user chose or that is named `label`.
        """
        may_overrule = not self._wants_no_label and (self.options.label_column or named_columns(self.table, "label"))
        is_answered = (self._is_voted and not may_overrule) or self.questions[0].key in self.columns
        return tuple(role for role in roles if role != "label" or not is_answered)

    def readers(self, by_role: Mapping[str, int]) -> tuple[AnswerReader, OpinionReader | None]:
        label = {self.questions[0].key: [by_role["label"]]} if "label" in by_role else {}
        reader = AnswerReader(self.table, self.questions, self.columns | label, self.options)
        if not self.opinion_columns:
            return reader, None
        parts = self.table, self.questions, self.opinion_columns, self.options, reader.renaming
        return reader, OpinionReader(*parts, self.vote if self._is_voted else None)


def read_labels(
    data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None, *, form: Form | None = None
) -> File[Row]:
    refuses_here = faults is None
    faults = FileFaults() if faults is None else faults
    read = LabelTable(data, name, options, form)
    table, options = read.table, read.options
    if read.faults:
        faults.add(Invalid.of(*read.faults, *listing(table)))
        faults.refuse()  # Its rows would seem to lack answers.
    cells = Cells(table, read.open_roles(_LABEL_ROLES), options, faults, dispensable=("officer",), answers=read.taken)
    fields, (reader, opinions) = export_fields(table, read.fields), read.readers(cells.found)
    maker = LabelMaker(cells, fields, reader, opinions, options, faults)
    rows = [row for record, by_role in cells.rows() if (row := maker.row(record, by_role))]
    if not rows and not faults:
        raise Invalid("no_labels", "No row of the file has a label.")
    if refuses_here:
        faults.refuse()
    further = fields.columns | {"opinions": read.opinion_columns}
    told = [*notes.on_columns(table, cells.found, options, read.columns, further), *reader.notes()]
    if opinions:
        told += opinions.answers.notes()
        reader.dropped.update(opinions.answers.dropped)
        rows = opinions.vote.joined(rows) if opinions.vote else rows
    elif maker.has_members and (judged := read.vote.of_members(rows)):
        told.append(notes.on_members(rows := judged))
    told += [*notes.on_opinions(rows), *notes.on_labels(rows, maker.skipped)]
    told += [*reader.renaming.notes(), *notes.on_classes(rows, options)]
    return File(name, rows, faults, told, table.encoding, maker.prefix, dropped=reader.dropped)


def read_reports(data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None) -> File[ReportRow]:
    refuses_here = faults is None
    faults = FileFaults() if faults is None else faults
    table = read_table(data, name, options, labelled=False)
    cells = Cells(table, _REPORT_ROLES, options, faults, dispensable=("time",))
    fields = report_fields(table, options, cells.found.values(), faults)
    maker = ReportMaker(cells, fields, options, faults)
    rows = [row for record, by_role in cells.rows() if (row := maker.row(record, by_role))]
    if refuses_here:
        faults.refuse()
    told = [*notes.on_columns(table, cells.found, options, fields=fields.columns)]
    return File(name, rows, faults, [*told, *notes.on_reports(rows, maker.undated)], table.encoding, maker.prefix)
