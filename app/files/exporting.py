"""The current labels as a file."""

from typing import Any

from sqlalchemy import Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database import tables
from app.database.connection import Database
from app.files.writing import ExportedCase, write_labels
from app.labels.form import Form
from app.labels.history import Case, Filters, labelled_cases
from app.labels.opinions import Opinion, read_opinions
from app.wording.message import translatable


def export_labels(database: Database, caller: Caller, suffix: str, filters: Filters | None = None) -> tuple[bytes, int]:
    """The file, with a row for each case in the order that a rebuild learns them, and the number of rows."""
    with database.reading() as connection:
        form = Form(connection)
        cases = _with_reviews(connection, form, list(labelled_cases(connection, filters)))
    data = write_labels(cases, suffix, () if form.is_plain else form.questions)
    # Without their values, since a search may quote a text, which no erasure would reach in the audit log.
    used = [name for name in Filters.model_fields if getattr(filters, name, None)]
    detail = f"{len(cases)} labels" + (f", filtered by {', '.join(used)}" if used else "")
    with database.writing() as connection:
        audit.record(connection, caller.name, translatable("exported"), detail)
    return data, len(cases)


def _with_reviews(connection: Connection, form: Form, cases: list[Case]) -> list[Case]:
    waiting = select(*tables.reviews.c["case_id", "origin"]).filter_by(state="waiting")
    origins, id = {row.case_id: row.origin for row in connection.execute(waiting)}, tables.cases.c.id
    is_reviewed = id.in_(select(tables.opinions.c.case_id).union(waiting.with_only_columns(tables.reviews.c.case_id)))
    reviewed, listed = select(tables.cases.c.public_id, id).where(is_reviewed), {case.id for case in cases}
    numbers = {row.public_id: row.id for row in connection.execute(reviewed) if row.public_id in listed}
    stored = read_opinions(connection, numbers.values())

    def with_review(case: Case, number: int) -> Case:
        opinions = [
            _as_object(form, each) for each in stored[number] if not each.withdrawn and form.merged(each.choices)
        ]
        return ExportedCase(**dict(case), review_origin=origins.get(number), opinions=opinions or None)

    return [with_review(case, numbers[case.id]) if case.id in numbers else case for case in cases]


def _as_object(form: Form, opinion: Opinion) -> dict[str, Any]:
    return {
        "officer": opinion.officer,
        "answers": form.answers(opinion.choices),
        "note": opinion.note,
        "time": opinion.created_at,
        "origin": opinion.origin,
    }
