"""Steps that the tests of files share."""

import io
import zipfile
from functools import partial

import openpyxl

from app.access.roles import COMMAND_LINE
from app.files.earlier import read_every_way
from app.files.importing import ImportOptions, import_labels
from app.files.options import ReadOptions
from app.files.reading import read_labels
from app.labels.form import Form
from app.wording.audiences import COMMAND


def load(service, content, name="file.csv", read=None, **options):
    data = content.encode() if isinstance(content, str) else content
    with service.database.reading() as connection:
        form = Form(connection)
    file = read_every_way(partial(read_labels, form=form), data, name, ReadOptions(**read or {}))
    rules, options = service.service.settings, ImportOptions(**options)
    return import_labels(service.database, COMMAND_LINE, file, rules, options, COMMAND)


def stored(service, *fields):
    return [tuple(case[field] for field in fields) for case in service.get("/labels").json()["items"]]


def send(service, content, name="reports.csv", **fields):
    data = content.encode() if isinstance(content, str) else content
    return service.post("/reports/file", files={"file": (name, data)}, data=fields).json()


def statuses(answer):
    return [item["status"] for item in answer["items"]]


def waiting(service, field="text"):
    return [report[field] for report in service.get("/reports").json()["items"]]


def packed(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(hidden=(), cells=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for address, value in (cells or {}).items():
            sheet[address] = value
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()
