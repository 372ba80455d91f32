"""An export's copies, which are not learned because another case is learned in their place."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select

from app.database.batches import rows_in
from app.database.tables import cases
from app.files.rows import Row
from app.files.stored import stored_case_texts
from app.labels.choices import IS_COPY


def without_lost_originals(connection: Connection, rows: Sequence[Row]) -> tuple[list[Row], int]:
    """The rows without `copy_of` where the original is missing, and how many of those rows are not stored yet.

    A filtered export can hold a copy without its original.
    """
    named = {row.copy_of for row in rows if row.copy_of}
    stored = stored_case_texts(connection, named | {row.id for row in rows if row.copy_of})
    learned = select(cases.c.public_id).where(cases.c.status == "labelled", ~IS_COPY)
    there = {row.public_id for row in rows_in(connection, learned, cases.c.public_id, named)}
    there |= {row.id for row in rows if not row.copy_of and (row.id not in stored or stored[row.id].text)}
    lost = {row.id for row in rows if row.copy_of and row.copy_of not in there}
    return [replace(row, copy_of=None) if row.id in lost else row for row in rows], len(lost - stored.keys())
