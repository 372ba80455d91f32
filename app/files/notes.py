"""What to tell the user about how a file was read, so that no choice is made in silence."""

from app.errors import Invalid
from app.files.columns import titles
from app.files.dates import parse_date
from app.files.options import ReadOptions
from app.files.rows import Row
from app.files.table import Table, shown
from app.text import fold


def describe(table: Table, found: dict[str, int], rows: list[Row], options: ReadOptions) -> list[str]:
    names = titles(table)
    taken = ", ".join(f"{role} from {shown(names[column])}" for role, column in found.items())
    notes = [*table.notes, f"Columns: {taken}."]
    if undated := sum(row.occurred_at is None and row.period is None for row in rows):
        subject = "1 undated row lands" if undated == 1 else f"{undated:,} undated rows land"
        notes.append(f"{subject} in the current period (by default, this month); --period names another.")
    if "time" not in found and not options.time_column:
        unused = [name for index, name in enumerate(names) if index not in found.values() and _dated(table, index)]
        notes += [f"Column {shown(name)} seems to hold dates; --time-column would use them." for name in unused]
    if options.mapping:
        labels = {fold(label) for label in {record.cell(found["label"]) for record in table.records}}
        notes += [f"--map: no row has the label {shown(old)}." for old in options.mapping if fold(old) not in labels]
    return notes


def _dated(table: Table, column: int) -> bool:
    values = [value for record in table.records[:20] if (value := record.cell(column).strip())]
    return any(not value.isdigit() and _is_date(value) for value in values)


def _is_date(value: str) -> bool:
    try:
        parse_date(value, "dmy")
    except Invalid:
        return False
    return True
