"""Labels and reports from a file's bytes.

A file is read whole or not at all. A caller that has more to check passes `faults`, gets the rows that can be checked
further, and refuses in the end.
"""

from app.errors import Invalid
from app.files import notes
from app.files.cells import Cells
from app.files.faults import FileFaults
from app.files.makers import LabelMaker, ReportMaker
from app.files.options import ReadOptions
from app.files.readers import read_table
from app.files.rows import File, ReportRow, Row

_LABEL_ROLES = "text", "label", "time", "id", "period", "split", "officer", "suggested", "decided_at", "legal_hold"
_REPORT_ROLES = "text", "time", "id", "link"


def read_labels(data: bytes, name: str, options: ReadOptions, faults: FileFaults | None = None) -> File[Row]:
    found = FileFaults() if faults is None else faults
    table = read_table(data, name, options, labelled=True)
    cells = Cells(table, _LABEL_ROLES, options, found, dispensable=("officer",))
    maker = LabelMaker(cells, options, found)
    rows = [row for record, by_role in cells.rows() if (row := maker.row(record, by_role))]
    if not rows and not found:
        raise Invalid("no_labels", "No row of the file has a label.")
    if faults is None:
        found.refuse()
    told = [*notes.on_columns(table, cells.found, options), *notes.on_labels(rows, maker.skipped, options)]
    return File(name, rows, found, told, table.encoding, maker.prefix)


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
