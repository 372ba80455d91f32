"""spaCy's text categories: `cats` gives each class a score, which in training data is 1 or 0."""

from functools import partial

from app.files.columns import role_of
from app.files.readers.values import as_cell
from app.files.table import Nested, Record, Table


def read_spacy(table: Table, threshold: float) -> Table | None:
    column = table.column("cats")
    if column is None or "label" in map(role_of, table.header or ()):
        return None
    labelled = partial(_with_label, column, threshold)
    return table.mapped(labelled, known_columns={"label": column}, judged_columns=(column,))


def _with_label(column: int, threshold: float, record: Record) -> Record:
    """Scores that are all low say only what the text is not."""
    cell = record.cell(column)
    if not isinstance(cell, Nested) or not isinstance(cell.value, dict):
        return record
    try:
        names = [name for name, score in cell.value.items() if score is not None and float(score) >= threshold]
    except (TypeError, ValueError):
        return record
    cells = [*record.cells[:column], as_cell(names if cell.value else None), *record.cells[column + 1 :]]
    return record._replace(cells=cells, verdict="no class" if cell.value and not names else None)
