from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy import select

from app.access.audit_wording import word_entry
from app.database.tables import MAX_NUMBER, audit
from app.web.context import Administering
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


@router.get("/audit")
def read_audit(
    context: Administering,
    before: Annotated[int, Query(ge=0, le=MAX_NUMBER, description="Only entries with a lower id.")] = MAX_NUMBER,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Audit:
    """Who did what, newest first."""
    with context.reading() as connection:
        rows = connection.execute(select(audit).where(audit.c.id < before).order_by(audit.c.id.desc()).limit(limit))
        entries = [AuditEntry(**row._mapping) for row in rows]
    if isinstance(reader := context.audience, PageReader):
        for entry in entries:
            entry.actor, entry.action, entry.subject = word_entry(reader, entry.actor, entry.action, entry.subject)
    return Audit(items=entries)
