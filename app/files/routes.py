from dataclasses import fields
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field

from app.files.exporting import export_labels
from app.files.importing import Import, Imported, import_labels, list_imports
from app.files.options import DateOrder, ReadOptions
from app.files.reading import Preview, preview, read_labels
from app.labels.schemas import Body, Text
from app.web.context import Administering
from app.web.pages import render

router = APIRouter(tags=["files"])

_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Upload(Body):
    """Each field but the file is the flag of the same name of `replaydesk import`."""

    file: UploadFile
    text_column: Text | None = None
    label_column: Text | None = None
    time_column: Text | None = None
    id_column: Text | None = None
    sheet: Text | None = None
    source: Text | None = None
    period: Text | None = None
    map: list[Text] = Field([], description="OLD=NEW renames a class.")
    date_order: DateOrder | None = None
    delimiter: Text | None = None
    header: bool | None = None
    quotes: bool | None = None
    new_classes: bool = False
    dry_run: bool = False

    @property
    def name(self) -> str:
        return self.file.filename or "upload"

    def options(self) -> ReadOptions:
        mapping = {old.strip(): new for old, _, new in (pair.partition("=") for pair in self.map)}
        return ReadOptions(mapping=mapping, **self.model_dump(include={each.name for each in fields(ReadOptions)}))


UploadForm = Annotated[Upload, Form(media_type="multipart/form-data")]


class Imports(BaseModel):
    items: list[Import]


@router.get("/files", include_in_schema=False)
def files_page(request: Request, context: Administering) -> Response:
    return render(request, "files.html")


@router.post("/import/preview")
def preview_file(upload: UploadForm, context: Administering) -> Preview:
    """A file's first rows, and which column would be taken for what. Nothing is stored."""
    return preview(upload.file.file.read(), upload.name, upload.options())


@router.post("/import")
def import_file(upload: UploadForm, context: Administering) -> Imported:
    """Queue a file's labels, all or none. Importing it again adds nothing."""
    labels = read_labels(upload.file.file.read(), upload.name, upload.options())
    return import_labels(
        context.service.database,
        context.caller,
        upload.name,
        labels,
        context.service.settings,
        new_classes=upload.new_classes,
        dry_run=upload.dry_run,
    )


@router.get("/imports")
def read_imports(context: Administering) -> Imports:
    """The imports so far, newest first. POST /withdrawals takes one back."""
    with context.reading() as connection:
        return Imports(items=list_imports(connection))


@router.get(
    "/export", response_class=Response, responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}}
)
def export_file(context: Administering, format: Literal["jsonl", "csv", "xlsx"] = "jsonl") -> Response:
    """Every case with its current label, as a file that import reads back."""
    data, _ = export_labels(context.service.database, context.caller, f".{format}")
    headers = {
        "Content-Disposition": f'attachment; filename="labels.{format}"',
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(data, headers=headers, media_type=_MEDIA_TYPES[format])
