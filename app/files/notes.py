"""What to tell the user about how a file was read, so that no choice is made in silence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from app.errors import Invalid
from app.files.columns import NEEDS_FORM, OPTIONS, field_of, titles
from app.files.dates import parse_date
from app.files.lists import looks_like_several
from app.files.options import ReadOptions
from app.files.rows import ReportRow, Row
from app.files.table import Record, Table
from app.wording.message import Message, Option, Place, Plural

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?%?", re.IGNORECASE)
_FRACTION = re.compile(r"[+-]?0?[.,]\d*[1-9]\d*|.*[.,]\d{3,}.*")
_JOINED = re.compile(r"[^#]+(#[^#]+)+")

BY_MAJORITY = Message(
    "by_majority",
    "Each annotator's answer is kept as an opinion, and the most frequent one is the label. "
    "In a tie the earliest stands, and the case is a conflict.",
)


def on_columns(
    table: Table,
    found: dict[str, int],
    options: ReadOptions,
    answers: Mapping[str, list[int]] | None = None,
    fields: Mapping[str, list[int]] | None = None,
) -> Iterator[Message]:
    names, head = titles(table), table.head()
    yield from table.notes
    if table.header is None and options.header is None:
        yield Message(
            "no_header",
            "No header: the first row, {cells!r}, is read as data. If it is a header, choose {option}.",
            cells=head[0].cells,
            option=Option("header", True),
        )
    taken = [
        Message("column_taken", "{field} from {column!r}", field=field_of(role), column=names[column])
        for role, column in found.items()
    ]
    for key, columns in (answers or {}).items():
        if columns:
            own = [names[column] for column in columns]
            taken.append(Message("answer_taken", "answers to {key!r} from {columns!r}", key=key, columns=own))
    for field, columns in (fields or {}).items():
        if own := [names[column] for column in columns]:
            taken.append(Message("column_taken", "{field} from {column!r}", field=field_of(field), column=own))
    yield Message("columns_taken", "Columns: {columns}.", columns=taken)
    read = {*found.values(), table.known_columns.get("verdict")}.union(
        *(answers or {}).values(), *(fields or {}).values()
    )
    named = [column for column in range(table.width) if table.header and table.header[column].strip()]
    used = {*named, *(column for record in head for column, cell in enumerate(record.cells[: table.width]) if cell)}
    if unread := sorted(used - read):
        yield Message("columns_not_read", "Not read: {columns!r}.", columns=[names[column] for column in unread])
    for column in unread:
        if "time" not in found and _has_dates(head, column):
            yield Message(
                "unread_dates",
                "Column {column!r} seems to hold dates; {option} would use them.",
                column=names[column],
                option=OPTIONS["time"],
            )


def on_labels(rows: list[Row], skipped: Counter[str]) -> Iterator[Message]:
    if count := skipped["ignored"]:
        yield Message("ignored_rows", "Rows skipped because the annotator ignored them: {count}.", count=count)
    if count := skipped["rejected"]:
        yield Message("rejected_rows", "Rows skipped because the annotator rejected them: {count}.", count=count)
    if count := skipped["unlabelled"]:
        yield Message("unlabelled_rows", "Rows skipped because they have no label: {count}.", count=count)
    yield from _on_dates(rows)
    if count := sum(row.occurred_at is None and row.period is None for row in rows):
        yield Plural(
            "undated_rows",
            "{count} undated row lands in the current period (by default, this month); {option} names another.",
            "{count} undated rows land in the current period (by default, this month); {option} names another.",
            count=count,
            option=Option("period"),
        )


def on_opinions(rows: list[Row]) -> Iterator[Message]:
    if any(row.voted for row in rows):
        yield BY_MAJORITY


def on_members(rows: list[Row]) -> Message:
    return Message(
        "members_as_annotators",
        "The files of the zip disagree on some ids, so they are read as the opinions of {names!r}. "
        "If they are not, import one at a time with {option}.",
        names=list(dict.fromkeys(opinion.officer for row in rows for opinion in row.opinions)),
        option=Option("sheet"),
    )


def on_classes(rows: list[Row], options: ReadOptions) -> Iterator[Message]:
    by_question: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for answers in {id(row.answers): row.answers for row in rows}.values():  # Equal answers are one object.
        for key, names in answers.items():
            by_question[key] |= dict.fromkeys(names)
    for classes in by_question.values():
        yield from _on_odd_classes(list(classes), has_form=bool(options.questions))


def on_dropped(dropped: Counter[str]) -> Iterator[Message]:
    for key, count in dropped.items():
        yield Message(
            "answers_dropped",
            "Answers to {key!r} that are dropped, since the question does not apply to their rows: {count}.",
            key=key,
            count=count,
        )


def on_reports(rows: list[ReportRow], undated: list[Place]) -> Iterator[Message]:
    yield from _on_dates(rows)
    if any(row.occurred_at for row in rows):
        yield Message("reports_dated", "A report counts as received on its date in the file, for retention too.")
    if undated:
        yield Message(
            "report_dates_unread",
            "These reports count as received now, since their dates are unclear or lie ahead: {places}. "
            "{order} settles the order of day and month, and {column} chooses another column.",
            places=undated,
            order=Option("date_order"),
            column=OPTIONS["time"],
        )


def _on_dates(rows: Sequence[Row | ReportRow]) -> Iterator[Message]:
    """A mistyped date, or 25-02-01 meant with the year first, still reads as a date; only the user can tell."""
    if dates := [row.occurred_at for row in rows if row.occurred_at]:
        first, last = min(dates).date(), max(dates).date()
        yield Message("dates_read", "The dates run from {first} to {last}.", first=first, last=last)


def _on_odd_classes(labels: list[str], *, has_form: bool) -> Iterator[Message]:
    fractions = [label for label in labels if len(label) < 40 and _FRACTION.fullmatch(label)]
    if fractions and all(len(label) < 40 and _NUMBER.fullmatch(label) for label in labels):
        yield Message(
            "labels_like_scores",
            "The labels look like scores, such as {label!r}, but each of the {count} values is a class of its own. "
            "Turn them into names in the file, or with {option}.",
            label=fractions[0],
            count=len(labels),
            option=Option("map"),
        )
    if joined := [label for label in labels if _JOINED.fullmatch(label)]:
        yield Message(
            "labels_joined",
            "Each of these looks like several labels joined by #, as doccano writes them, but is read as one class: "
            "{labels!r}. {option} can give it the name of one.",
            labels=joined,
            option=Option("map"),
        )
    others = set(labels).difference(joined)
    if lists := [label for label in labels if label in others and looks_like_several(label, others)]:
        yield Message(
            "labels_like_lists", "Each of these looks like a list, but is read as one class: {labels!r}.", labels=lists
        )
    if (joined or lists) and not has_form:
        yield NEEDS_FORM


def _has_dates(head: list[Record], column: int) -> bool:
    values = [value for record in head[:20] if (value := record.cell(column).strip())]
    return any(not value.isdigit() and _is_date(value) for value in values)


def _is_date(value: str) -> bool:
    try:
        parse_date(value, "dmy")
    except Invalid:
        return False
    return True
