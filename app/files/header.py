"""Where the header of a sheet or a delimited file is, if it has one: there may be a title above it."""

from statistics import mode

from app.files.columns import chosen, key, number, role_of
from app.files.options import ReadOptions
from app.files.table import Record, Table, shown

HEAD = 50  # A header is looked for in this many rows.


def locate(records: list[Record], options: ReadOptions) -> tuple[int, int] | None:
    """The header's index, and how much speaks for it."""
    head = records[:HEAD]
    if options.header is False or not head:
        return None
    scores = [_score(record, options) for record in head]
    if max(scores) > 1:
        return scores.index(max(scores)), max(scores)
    # One familiar word could as well be a label or a text, so it counts only atop the table, and only once.
    counts = [sum(bool(cell.strip()) for cell in record.cells) for record in head]
    usual = mode(counts)
    top = next(index for index, count in enumerate(counts) if count >= usual)
    if scores[0] and len(head[0].cells) == 1 and role_of(head[0].cells[0]) == "text" and counts.count(1) > 1:
        top = 0  # One column of texts, which only their own commas make look wider.
    if options.header or (scores[top] and not _recurs(head[top], head[top + 1 :])):
        return top, scores[top]
    return None


def as_table(records: list[Record], options: ReadOptions) -> Table:
    located = locate(records, options)
    if located is None:
        doubts = _doubts(records, options) if options.header is None and records else []
        notes = ["No header: the first row is read as data."]
        return Table(None, records, notes, doubts=doubts)
    index = located[0]
    place, header = records[index]
    # Files that were joined end to end repeat their header.
    body = [record for record in records[index + 1 :] if record.cells != header or len(header) == 1]
    return Table(header, body, [f"The header is {place}; what stands above it is skipped."] if index else [])


def _score(record: Record, options: ReadOptions) -> int:
    """A point for each role that the row names, and two for each name that the user gave."""
    given = {key(choice) for choice in chosen(options).values() if number(choice) is None} - {"none"}
    numbered = {number(choice): role for role, choice in chosen(options).items()}
    short = {position: cell for position, cell in enumerate(record.cells, 1) if len(cell) <= 200}
    # "comment" in the column that the user calls the label is a label.
    roles = {role for at, cell in short.items() if (role := role_of(cell)) and numbered.get(at, role) == role}
    return len(roles) + 2 * len(given & set(map(key, short.values())))


def _recurs(top: Record, below: list[Record]) -> bool:
    named = [column for column, cell in enumerate(top.cells) if role_of(cell)]
    return len(top.cells) > 1 and any(record.cell(column) == top.cell(column) for record in below for column in named)


def _doubts(records: list[Record], options: ReadOptions) -> list[str]:
    """A header in unfamiliar words shows as a short text with a label that, unlike the others, never comes again."""
    text, label = number(options.text_column or ""), number(options.label_column or "")
    if not text or not label:
        return []
    first, others = records[0], [record.cell(label - 1) for record in records[1:]]
    name = first.cell(label - 1)
    if name and name not in others and len(set(others)) < len(others) and len(first.cell(text - 1).split()) <= 3:
        return [
            f"{first.place} may be a header: no other row has the label {shown(name)}. Use --header or --no-header."
        ]
    return []
