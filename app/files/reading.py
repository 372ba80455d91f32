"""Labels and reports from a file's bytes.

A file is read whole or not at all. A caller that has more to check passes `faults`, gets the rows that can be checked
further, and refuses in the end.
"""

from app.errors import Invalid
from app.files import notes
from app.files.answer_columns import find_answer_columns
from app.files.answers import AnswerReader, asked
from app.files.cells import Cells
from app.files.columns import listing
from app.files.faults import FileFaults
from app.files.makers import LabelMaker, ReportMaker
from app.files.options import ReadOptions
from app.files.readers import read_table
from app.files.rows import File, ReportRow, Row
from app.labels.form import Form

_LABEL_ROLES = "text", "label", "time", "id", "period", "split", "officer", "suggested", "decided_at", "legal_hold"
_REPORT_ROLES = "text", "time", "id", "link"


def read_labels(
    data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None, *, form: Form | None = None
) -> File[Row]:
    found = FileFaults() if faults is None else faults
    questions, options = asked(form, options)
    table = read_table(data, name, options, labelled=True)
    (columns, problems), first = find_answer_columns(table, questions, options), questions[0].key
    if problems:
        found.add(Invalid.of(*problems, *listing(table)))
        found.refuse()  # Its rows would seem to lack answers.
    roles = tuple(role for role in _LABEL_ROLES if role != "label" or first not in columns)
    cells = Cells(table, roles, options, found, dispensable=("officer",), answers=columns)
    label = {first: [cells.found["label"]]} if "label" in cells.found else {}
    reader = AnswerReader(table, questions, columns | label, options)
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
