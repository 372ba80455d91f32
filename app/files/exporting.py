"""The current labels as a file."""

from app.access import audit
from app.access.roles import Caller
from app.database.connection import Database
from app.files.rows import Row
from app.files.writing import write_labels
from app.labels.history import labelled_cases
from app.labels.schemas import Label


def export_labels(database: Database, caller: Caller, suffix: str) -> tuple[bytes, int]:
    """The file, with a row for each case in the order that a rebuild learns them, and the number of rows."""
    with database.reading() as connection:
        rows = [
            Row(place="", **case.model_dump(include=set(Label.model_fields))) for case in labelled_cases(connection)
        ]
    data = write_labels(rows, suffix)
    with database.writing() as connection:
        audit.record(connection, caller.name, "exported", f"{len(rows)} labels")
    return data, len(rows)
