from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from app.access.audit import list_entries
from app.access.audit_wording import word_entry
from app.labels.queries import Listing
from app.labels.schemas import MAX_NUMBER
from app.web.context import Auditing
from app.web.pages import render
from app.wording.page import PageReader

router = APIRouter(tags=["access"])


class AuditEntry(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str | None


class Audit(BaseModel):
    items: list[AuditEntry]


class AuditSearch(Listing):
    before: int = Field(MAX_NUMBER, ge=0, le=MAX_NUMBER, description="Only entries with a lower id.")


@router.get("/audit")
def read_audit(search: Annotated[AuditSearch, Query()], context: Auditing) -> Audit:
    """Who did what, newest first."""
    with context.reading() as connection:
        entries = [AuditEntry(**entry) for entry in list_entries(connection, search.before, search.limit)]
    if isinstance(reader := context.audience, PageReader):
        for entry in entries:
            entry.actor, entry.action, entry.subject = word_entry(reader, entry.actor, entry.action, entry.subject)
    return Audit(items=entries)


@router.get("/audit-log", include_in_schema=False)
def audit_page(request: Request, context: Auditing) -> Response:
    return render(request, "audit_log.html")
