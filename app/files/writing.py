"""Labels as files that import reads back exactly."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from app.errors import Invalid
from app.files.answer_columns import column_name, field_column_name
from app.files.formats import SHEET_ROWS, Heading, fits_in_a_cell, is_sheet, writer_for
from app.files.table import CASE_FIELDS, FIELDS, REVIEW_FIELDS
from app.labels.form import Question
from app.labels.history import Case
from app.labels.opinions import Origin

_Row = list[object]


class ExportedCase(Case):
    review_origin: Origin | None = None
    opinions: list[dict[str, Any]] | None = None


def write_labels(cases: Sequence[Case], suffix: str, questions: Sequence[Question] = ()) -> bytes:
    """With a column for each of these questions, and for each further field that some case has."""
    keys = {name: question.key for question in questions if (name := column_name(question)) not in FIELDS}
    fields = FIELDS + (REVIEW_FIELDS if any(case.review_weight is not None for case in cases) else ())
    further = [field for field in CASE_FIELDS if any(_has(case, field) for case in cases)]
    columns = *fields, *keys, *(field_column_name(field, questions) for field in further)
    write, out, rows = writer_for(suffix), io.BytesIO(), (_values(case, fields, keys, further) for case in cases)
    write(out, Heading("labels", columns, FIELDS.index("text")), _for_a_sheet(rows) if is_sheet(suffix) else rows)
    return out.getvalue()


def _has(case: Case, field: str) -> bool:
    value = getattr(case, field, None)
    return value is not None and value is not False


def _values(case: Case, fields: Sequence[str], keys: Mapping[str, str], further: Sequence[str]) -> _Row:
    values = case.model_dump(mode="json", include={*fields, *further})
    answers = (case.answers.get(key) for key in keys.values())
    return [*map(values.get, fields), *answers, *map(values.get, further)]


def _for_a_sheet(rows: Iterable[_Row]) -> list[_Row]:
    """Every cell of an export's sheet is text."""
    texts: list[_Row] = [
        [json.dumps(value) if isinstance(value, int | float) else value for value in row] for row in rows
    ]
    if too_long := next((row for row in texts if not all(map(fits_in_a_cell, row))), None):
        raise Invalid(
            "cell_too_long",
            "The case {id!r} is too long for a spreadsheet cell. Export as JSON Lines or CSV.",
            id=too_long[0],
        )
    if len(texts) > SHEET_ROWS:
        raise Invalid(
            "sheet_too_long",
            "A sheet holds {limit} labels, and there are more. Export as JSON Lines or CSV.",
            limit=SHEET_ROWS,
        )
    return texts
