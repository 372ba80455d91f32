"""What a report says about its text: link, context, details and urgency. They are shown, and never learned."""

import json
from typing import Any

from sqlalchemy import ColumnElement, Table, Text, or_, type_coerce

from app.database.search import contains
from app.errors import Invalid
from app.labels.rules import check_length
from app.labels.schemas import Particulars
from app.wording.message import Field

MAX_LINK_LENGTH, MAX_CONTEXT_LENGTH = 2000, 20_000
MAX_DETAIL_NAME_LENGTH, MAX_DETAIL_LENGTH = 100, 1000

PARTICULARS = tuple(Particulars.model_fields)
NO_PARTICULARS = Particulars().model_dump()


def check_particulars(given: Particulars) -> None:
    check_length("link", given.link or "", MAX_LINK_LENGTH)
    check_length("context", given.context or "", MAX_CONTEXT_LENGTH)
    for name, value in (given.details or {}).items():
        if not 0 < len(name.strip()) <= len(name) <= MAX_DETAIL_NAME_LENGTH:
            raise Invalid(
                "bad_detail_name",
                "Each name in {field} must have from 1 to {limit} characters.",
                field=Field("details"),
                limit=MAX_DETAIL_NAME_LENGTH,
            )
        check_length(f"details.{name}", value, MAX_DETAIL_LENGTH)


def as_columns(given: Particulars) -> dict[str, Any]:
    """Of `reports` and `cases`. What is blank is not stored."""
    return {
        "link": (given.link or "").strip() or None,
        "context": given.context if (given.context or "").strip() else None,
        "details": {name: value for name, value in (given.details or {}).items() if value.strip()} or None,
        "urgent": given.urgent,
    }


def particulars_of(row: Any) -> dict[str, Any]:
    """Those that a row of `reports` or `cases` has."""
    return {name: value for name in PARTICULARS if (value := getattr(row, name))}


def particulars_contain(table: Table, needle: str) -> ColumnElement[bool]:
    as_stored = json.dumps(needle, ensure_ascii=False)[1:-1]
    searched = (table.c.link, needle), (table.c.context, needle), (type_coerce(table.c.details, Text), as_stored)
    return or_(*(column.is_not(None) & contains(column, own) for column, own in searched))
