"""The current labels as a file."""

from app.access import audit
from app.access.roles import Caller
from app.database.connection import Database
from app.files.writing import write_labels
from app.labels.form import Form
from app.labels.history import Filters, labelled_cases
from app.wording.message import translatable


def export_labels(database: Database, caller: Caller, suffix: str, filters: Filters | None = None) -> tuple[bytes, int]:
    """The file, with a row for each case in the order that a rebuild learns them, and the number of rows."""
    with database.reading() as connection:
        cases, form = list(labelled_cases(connection, filters)), Form(connection)
    data = write_labels(cases, suffix, () if form.is_plain else form.questions)
    # Without their values, since a search may quote a text, which no erasure would reach in the audit log.
    used = [name for name in Filters.model_fields if getattr(filters, name, None)]
    detail = f"{len(cases)} labels" + (f", filtered by {', '.join(used)}" if used else "")
    with database.writing() as connection:
        audit.record(connection, caller.name, translatable("exported"), detail)
    return data, len(cases)
