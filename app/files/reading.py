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
from app.files.columns import listing
from app.files.faults import FileFaults
from app.files.makers import LabelMaker, ReportMaker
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
        self.options = replace(options, questions=tuple(key for each in asked for key in (each.key, *each.aliases)))
        self.table = read_table(data, name, self.options, labelled=True)
        self.columns, self.problems = find_answer_columns(self.table, self.questions, self.options)

    def open_roles(self, roles: Iterable[str]) -> tuple[str, ...]:
        """Without the label, if the first question has columns of its own."""
        return tuple(role for role in roles if role != "label" or self.questions[0].key not in self.columns)

    def reader(self, by_role: Mapping[str, int]) -> AnswerReader:
        label = {self.questions[0].key: [by_role["label"]]} if "label" in by_role else {}
        return AnswerReader(self.table, self.questions, self.columns | label, self.options)


def read_labels(
    data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None, *, form: Form | None = None
) -> File[Row]:
    found = FileFaults() if faults is None else faults
    read = LabelTable(data, name, options, form)
    table, columns, options = read.table, read.columns, read.options
    if read.problems:
        found.add(Invalid.of(*read.problems, *listing(table)))
        found.refuse()  # Its rows would seem to lack answers.
    cells = Cells(table, read.open_roles(_LABEL_ROLES), options, found, dispensable=("officer",), answers=columns)
    reader = read.reader(cells.found)
    maker = LabelMaker(cells, reader, options, found)
    rows = [row for record, by_role in cells.rows() if (row := maker.row(record, by_role))]
    if not rows and not found:
        raise Invalid("no_labels", "No row of the file has a label.")
    if faults is None:
        found.refuse()
    told = [*notes.on_columns(table, cells.found, options, columns), *reader.notes()]
    told += [*notes.on_labels(rows, maker.skipped), *reader.renaming.notes(), *notes.on_classes(rows, options)]
    return File(name, rows, found, told, table.encoding, maker.prefix, dropped=reader.dropped)


def read_reports(data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None) -> File[ReportRow]:
    found = FileFaults() if faults is None else faults
    table = read_table(data, name, options, labelled=False)
    cells = Cells(table, _REPORT_ROLES, options, found, dispensable=("time",))
    maker = ReportMaker(cells, options, found)
    rows = [row for record, by_role in cells.rows() if (row := maker.row(record.place, by_role))]
    if faults is None:
        found.refuse()
    told = [*notes.on_columns(table, cells.found, options), *notes.on_reports(rows, maker.undated)]
    return File(name, rows, found, told, table.encoding, maker.prefix)
