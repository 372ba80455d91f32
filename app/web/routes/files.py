import base64
import io
import threading
from dataclasses import fields
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Form, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from app.errors import Invalid
from app.files.answer_columns import read_pairs
from app.files.earlier import read_every_way
from app.files.exporting import export_labels
from app.files.importing import Import, Imported, ImportOptions, import_labels, list_imports
from app.files.options import DateOrder, ReadOptions, Split
from app.files.predicting import FileToPredict
from app.files.preview import FormPreview, Preview, preview
from app.files.readers import read_table
from app.files.reading import read_labels
from app.files.reports import FileReceived, receive_file
from app.files.table import check_size
from app.labels import form
from app.labels.history import Filters
from app.labels.schemas import Body, Text
from app.web.context import Administering, Auditing, Context, Predicting
from app.web.pages import PAGE_HEADER, render
from app.wording import message

router = APIRouter(tags=["files"])

_Options = TypeVar("_Options", ReadOptions, ImportOptions)

_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}}

Format = Literal["jsonl", "csv", "xlsx"]


class TableUpload(Body):
    """Each field but the file is the flag of the same name of `replaydesk import`."""

    file: UploadFile
    text_column: Text | None = Field(None, description="A name, or a number from 1.")
    sheet: Text | None = None
    encoding: Text | None = None
    delimiter: Text | None = None
    header: bool | None = None
    quotes: bool | None = None

    @property
    def name(self) -> str:
        return self.file.filename or "upload"

    def options(self, kind: type[_Options], **more: Any) -> _Options:
        return kind(**self.model_dump(include={each.name for each in fields(kind)}) | more)


class PredictionUpload(TableUpload):
    """Each field but the file and the format is the flag of the same name of `replaydesk predict`."""

    format: Format = Field("jsonl", description="Of the answer.")
    scores: bool = Field(False, description="Add a column for each class's probability.")


class Upload(TableUpload):
    time_column: Text | None = Field(None, description="A name, a number from 1, or none.")
    id_column: Text | None = Field(None, description="A name, a number from 1, or none.")
    source: Text | None = None
    date_order: DateOrder | None = None


class ReportUpload(Upload):
    model_config = ConfigDict(extra="ignore")  # Case systems send fields of their own.

    urgent_column: Text | None = Field(None, description="Of yes/no marks: a name, a number from 1, or none.")
    context_column: Text | None = Field(None, description="A name, a number from 1, or none.")
    detail_columns: Text | None = Field(None, description="A,B,C keeps these columns as details; or none.")
    automate: bool = Field(False, description="Let the model decide the reports of which it is sure enough.")


class LabelUpload(Upload):
    label_column: Text | None = None
    opinion_columns: Text | None = Field(None, description="A,B,C: a column for each annotator.")
    answer: list[Text] = Field([], description="With a form: KEY=COLUMN, or KEY=A,B,C for yes/no columns.")
    threshold: Text | None = Field(None, description="The least share of votes that means yes. 0.5 if absent.")
    list_separator: Text | None = Field(None, description="What stands between the names in a cell, or none.")
    blank_is_none: bool = False
    officer_column: Text | None = None
    period: Text | None = None
    split: Split | None = None
    map: list[Text] = Field([], description="OLD=NEW renames a class.")
    rejected_class: Text | None = None
    skip_unlabelled: bool = False
    new_classes: bool = False
    mend_dates: bool = False
    dry_run: bool = False

    def read_options(self) -> ReadOptions:
        mapping = {old.strip(): new for old, _, new in (pair.partition("=") for pair in self.map)}
        return self.options(ReadOptions, mapping=mapping, answers=read_pairs(self.answer))


LabelForm = Annotated[LabelUpload, Form(media_type="multipart/form-data")]
PredictionForm = Annotated[PredictionUpload, Form(media_type="multipart/form-data")]
ReportForm = Annotated[ReportUpload, Form(media_type="multipart/form-data")]


class Export(Filters):
    model_config = ConfigDict(extra="forbid")  # A misspelled filter must never widen an export.

    format: Format = "jsonl"


class Imports(BaseModel):
    items: list[Import]


async def _no_repeats(request: Request) -> None:
    """Of a field that is given twice, FastAPI would keep the last in silence."""
    given = request.query_params if request.method == "GET" else await request.form()
    bodies = LabelUpload, ReportUpload, PredictionUpload, Export
    for name in {name for body in bodies for name in body.model_fields} - {"map", "answer", "automate"}:
        if len(given.getlist(name)) > 1:
            raise Invalid("field_repeated", "{field} is given more than once. Give one.", field=message.Field(name))


_ONCE = [Depends(_no_repeats)]


def _form(context: Context) -> form.Form:
    with context.reading() as connection:
        return form.Form(connection)


@router.get("/files", include_in_schema=False)
def files_page(request: Request, context: Administering) -> Response:
    return render(request, "files.html", has_form=not _form(context).is_plain)


@router.post("/import/preview", dependencies=_ONCE)
def preview_file(upload: LabelForm, context: Administering) -> FormPreview | Preview:
    """A file's first rows, and which column would be taken for what. Nothing is stored."""
    return preview(upload.file.file.read(), upload.name, upload.read_options(), context.audience, _form(context))


@router.post("/import", dependencies=_ONCE)
def import_file(upload: LabelForm, context: Administering) -> Imported:
    """Queue a file's labels, all or none. Importing it again adds nothing."""
    service, options = context.service, upload.options(ImportOptions)
    read = partial(read_labels, form=_form(context))
    file = read_every_way(read, upload.file.file.read(), upload.name, upload.read_options())
    return import_labels(service.database, context.caller, file, service.settings, options, context.audience)


@router.post("/reports/file", status_code=202, dependencies=_ONCE, response_model_exclude_unset=True)
def upload_reports(upload: ReportForm, context: Predicting) -> FileReceived:
    """Put a table's rows, or the lines of a .txt, into the inbox. A row that came in before is not added again."""
    service, options = context.service, upload.options(ReadOptions)
    return receive_file(
        service.database,
        context.caller,
        upload.file.file.read(),
        upload.name,
        options,
        service.settings,
        context.audience,
        context.screen if upload.automate else None,
    )


@router.post("/predict/file", dependencies=_ONCE, response_class=Response, responses=_A_FILE)
async def predict_file(upload: PredictionForm, context: Administering) -> Response:
    """The file's rows with the served version's answers, as `replaydesk predict` writes them. Nothing is stored."""
    snapshot, over = context.service.serving.snapshot, threading.Event()

    def stop_if_over(rows: int) -> None:
        if over.is_set():  # A thread cannot be cancelled, so it must notice that its client has left.
            raise ClientDisconnect

    def work() -> Response:
        options, out = upload.options(ReadOptions), io.BytesIO()
        table = read_table(upload.file.file.read(), upload.name, options, labelled=False)
        file = FileToPredict(table, options, f".{upload.format}", context.service.settings)
        check_size(file.characters)  # A small workbook or Parquet file can refer to one long text from every row.
        notes = file.write(out, snapshot, stop_if_over, scores=upload.scores)
        if PAGE_HEADER in context.request.headers:
            worded = list(map(context.audience.word, notes))
            return JSONResponse({"file": base64.b64encode(out.getvalue()).decode(), "notes": worded})
        return _download(out.getvalue(), "predictions", upload.format, {"Model-Version": str(snapshot.version)})

    try:
        return await context.while_connected(run_in_threadpool(work))
    finally:
        over.set()


@router.get("/imports")
def read_imports(context: Auditing) -> Imports:
    """The imports so far, newest first. POST /withdrawals takes one back."""
    with context.reading() as connection:
        return Imports(items=list_imports(connection))


@router.get("/export", dependencies=_ONCE, response_class=Response, responses=_A_FILE)
def export_file(export: Annotated[Export, Query()], context: Administering) -> Response:
    """The cases that match the filters, with their current labels, as a file that import reads back."""
    data, _ = export_labels(context.service.database, context.caller, f".{export.format}", export)
    return _download(data, "labels", export.format, {})


def _download(data: bytes, stem: str, format: Format, more: dict[str, str]) -> Response:
    headers = more | {
        "Content-Disposition": f'attachment; filename="{stem}.{format}"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(data, headers=headers, media_type=_MEDIA_TYPES[format])
