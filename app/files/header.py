"""Where the header of a sheet or a delimited file is, if it has one: there may be a title above it."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice
from statistics import mode

from app.files.columns import chosen, column_key, hints_at_text, position_in, role_of
from app.files.options import ReadOptions
from app.files.table import HEAD, Record, Records, Table
from app.wording.message import Message, Option

_NAME = re.compile(r"[^\W\d][\w./()-]{0,30}( [\w./()-]{1,30}){0,2}")


def locate(head: list[Record], options: ReadOptions) -> tuple[int, int] | None:
    """The header's index among a table's first rows, and how many familiar names speak for it."""
    if options.header is False or not head:
        return None
    scores = [_score(record, options) for record in head]
    if max(scores) > 1:
        return scores.index(max(scores)), max(scores)
    # A lone column name could be a label or a text. It counts only in the top row, and if no row below repeats it.
    counts = [sum(bool(cell.strip()) for cell in record.cells) for record in head]
    usual = mode(counts)
    top = next(index for index, count in enumerate(counts) if count >= usual)
    if scores[0] and len(head[0].cells) == 1 and role_of(head[0].cells[0]) == "text" and counts.count(1) > 1:
        top = 0  # A single column of texts. The commas in the texts made its rows look wider than its header.
    # A user who numbers the columns may have no header, so a short first row is then read as data, not as a title.
    below_a_title = (
        top > 0 and position_in(options.text_column or "") is None and _names_only(head[top], head[top + 1 :])
    )
    if options.header or below_a_title or (scores[top] and not _recurs(head[top], head[top + 1 :])):
        return top, scores[top]
    return None


def as_table(records: Records, options: ReadOptions) -> Table:
    head = list(islice(records(), HEAD))
    located = locate(head, options)
    if located is None:
        return Table(None, records, max((len(record.cells) for record in records()), default=0))
    index = located[0]
    place, header = head[index].place, head[index].cells

    def body() -> Iterator[Record]:
        # Files that were joined end to end repeat their header.
        return (each for each in islice(records(), index + 1, None) if each.cells != header or len(header) == 1)

    skipped = Message("title_skipped", "The header is {place}; what stands above it is skipped.", place=place)
    doubts = [record.fault.at(record.place) for record in head[:index] if record.fault]
    return Table(header, body, len(header), [skipped] if index else [], doubts)


def doubt_header(table: Table, found: dict[str, int]) -> Message | None:
    """Asks about a first row that was taken for data, but looks like a header in unfamiliar words."""
    head = table.head()
    if "label" in found:
        # A header would be the first row with a label, with a short text and a label that no other row has.
        first = next(dropwhile(lambda record: not record.cell(found["label"]), head), head[0])
        name, words = first.cell(found["label"]), len(first.cell(found["text"]).split())
        labels = Counter(record.cell(found["label"]) for record in islice(table.records(), head.index(first) + 1, None))
        odd = words <= 3 and name != "" and name not in labels and len(labels) < labels.total()
    else:
        # A header would be a row of short names above much longer texts. One column needs a telling name too.
        first, *others = head
        name = first.cell(found["text"])
        longer = sum(len(record.cell(found["text"]).split()) >= 2 * len(name.split()) for record in others)
        is_table = table.width > 1 or (len(name.split()) == 1 and hints_at_text(name))
        odd = is_table and "text" not in table.known_columns and _names_only(first, others) and 2 * longer > len(others)
    if not odd:
        return None
    return Message(
        "header_unclear",
        "This may be a header, as {cells!r} is unlike the other rows. Choose {yes} or {no}.",
        cells=first.cells,
        yes=Option("header", True),
        no=Option("header", False),
    ).at(first.place)


def _score(record: Record, options: ReadOptions) -> int:
    """A point for each role that the row names, and two for each name that the user gave.

    A question's key may well be a label too, so a lone key adds no point.
    """
    lists = *options.answers.values(), options.opinion_columns, options.detail_columns
    choices = (
        *chosen(options).values(),
        *(name for each in filter(None, lists) for name in (each, *each.split(","))),
    )
    given = {column_key(choice) for choice in choices if position_in(choice) is None} - {"none", ""}
    numbered = {position_in(choice): role for role, choice in chosen(options).items()}
    short = {position: cell for position, cell in enumerate(record.cells, 1) if len(cell) <= 200}
    # "comment" in the column that the user calls the label is a label.
    roles = {role for at, cell in short.items() if (role := role_of(cell)) and numbered.get(at, role) == role}
    names = set(map(column_key, short.values()))
    keys = len(names & set(map(column_key, options.questions)))
    return len(roles) + (keys if roles or keys > 1 else 0) + 2 * len(given & names)


def _recurs(top: Record, below: list[Record]) -> bool:
    named = [column for column, cell in enumerate(top.cells) if role_of(cell)]
    return len(top.cells) > 1 and any(record.cell(column) == top.cell(column) for record in below for column in named)


def _names_only(top: Record, below: list[Record]) -> bool:
    """Whether each cell is a word or three that its column does not repeat."""
    return bool(below) and all(
        _NAME.fullmatch(cell.strip()) and all(record.cell(column) != cell for record in below)
        for column, cell in enumerate(top.cells)
        if cell.strip()
    )
