"""spaCy's text categories: `cats` gives each class a score, which in training data is 1 or 0."""

from functools import partial

from app.files.columns import role_of
from app.files.readers.values import as_cell
from app.files.table import Nested, Record, Table


def read_spacy(table: Table) -> Table | None:
    column = table.column("cats")
    if column is None or "label" in map(role_of, table.header or ()):
        return None
    return table.mapped(partial(_with_label, column), known_columns={"label": column}, judged_columns=(column,))


def _with_label(column: int, record: Record) -> Record:
    """Scores that are all low say only what the text is not."""
    cell = record.cell(column)
    if not isinstance(cell, Nested) or not isinstance(cell.value, dict):
        return record
    try:
        names = [name for name, score in cell.value.items() if score is not None and float(score) >= 0.5]
    except (TypeError, ValueError):
        return record
    cells = [*record.cells[:column], as_cell(names), *record.cells[column + 1 :]]
    return record._replace(cells=cells, verdict="rejected" if cell.value and not names else None)
