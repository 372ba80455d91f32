"""Which column plays which role: as the user says, or else by its name."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from app.errors import Faults, Invalid
from app.files.marks import share_of
from app.files.options import ReadOptions, Split
from app.files.table import ANSWERS, CASE, Nested, Table
from app.text import fold
from app.wording.message import Field, Message, Option

# For each role, groups of names from the surest to the least sure. Two columns in one group are a tie.
# A new name for the text, label, time or id would give the rows of an imported file other ids.
_NAMES = {
    "text": (
        "text",
        "comment comment_text kommentar kommentartext tweet tweet_text post posting beitrag message nachricht",
        "content inhalt body sentence description beschreibung meldung",
    ),
    "label": (
        "label",
        "labels class klasse category kategorie decision entscheidung bewertung einstufung choice sentiment",
    ),
    "time": (
        "occurred_at",
        "date datum timestamp zeitstempel zeitpunkt datetime created_at reported_at eingang eingangsdatum meldedatum",
        "time zeit",
    ),
    "id": ("id", "case_id fall_id"),
    "period": ("period",),
    "split": ("split",),
    "officer": ("officer",),
    "suggested": ("suggested",),
    "link": ("link", "url permalink"),
}
# These are as likely to be a cell's value, so they name a column without showing that a row is the header.
_WEAK_NAMES = {
    "officer": (
        "bearbeiter bearbeiterin bearbeiter/in bearbeiter*in bearbeiter:in bearbeitet_von sachbearbeiter "
        "sachbearbeiterin entschieden_von decided_by labelled_by labeled_by",
        "prüfer prüferin geprüft_von moderator moderatorin reviewer reviewed_by annotator annotator_id",
    ),
    "urgent": ("urgent urgent?", "dringend dringend? eilig eilig?"),
    "context": ("context", "kontext", "thread"),
}
_ONLY_IN_EXPORTS = "decided_at", "legal_hold", "review_weight"  # In other files, such columns may mean anything.
REQUIRED = ("text", "label")
OPTIONS = {
    "text": Option("text_column"),
    "label": Option("label_column"),
    "time": Option("time_column"),
    "id": Option("id_column"),
    "officer": Option("officer_column"),
    "urgent": Option("urgent_column"),
    "context": Option("context_column"),
}
NEEDS_FORM = Message(
    "needs_form",
    "Each text can have only one label.",
    hint="Several questions, or several classes in one answer, need a form. Set one up on the admin page or with "
    "`replaydesk form apply FILE`. `replaydesk experiment` takes one with --form.",
)
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "dev", "development", "val", "valid", "validation", "eval"), "test"),
}


def column_key(name: str) -> str:
    """The form in which two spellings of a column's name are equal."""
    return re.sub(r"[\s_-]+", "", fold(name))


_RANKS = {
    role: {
        column_key(name): rank
        for rank, group in enumerate((*_NAMES.get(role, ()), *_WEAK_NAMES.get(role, ())))
        for name in group.split()
    }
    for role in _NAMES | _WEAK_NAMES
}
_ROLES = {column_key(name): role for role, groups in _NAMES.items() for group in groups for name in group.split()}


def role_of(name: str) -> str | None:
    return _ROLES.get(column_key(name))


def may_name(role: str, name: str) -> bool:
    return column_key(name) in _RANKS[role]


def hints_at_text(name: str) -> bool:
    """Whether it holds a word for the text, as Meldungstext and Kommentare do."""
    return any(word in column_key(name) for word in (*_RANKS["text"], "wortlaut"))


def field_of(role: str) -> Field:
    return Field("occurred_at" if role == "time" else role)


def chosen(options: ReadOptions) -> dict[str, str]:
    """The columns that the user named or numbered, by role."""
    return {role: column for role, option in OPTIONS.items() if (column := getattr(options, option.name))}


def position_in(choice: str) -> int | None:
    """From 1, if the user gave a column or a sheet by its number."""
    return int(choice) if re.fullmatch(r"\s*[0-9]{1,6}\s*", choice) else None


def titles(table: Table) -> list[str]:
    """What to call each column so that it is found: its name if that is unique, else its number."""
    if table.header is None:
        return [str(index + 1) for index in range(table.width)]
    keys = [column_key(name) for name in table.header]
    counts = Counter(keys)
    return [
        name.strip() if own and counts[own] == 1 and position_in(name) is None else str(index + 1)
        for index, (name, own) in enumerate(zip(table.header, keys, strict=True))
    ]


def find_columns(
    table: Table,
    roles: tuple[str, ...],
    options: ReadOptions,
    faults: Faults,
    dispensable: Iterable[str] = (),
    answers: Mapping[str, list[int]] | None = None,
) -> dict[str, int]:
    """The column, from 0, of each of these roles that has one. A tie for a dispensable role leaves it without.

    `answers` are the columns that questions have taken. If there are any, the label is not required.
    """
    found: dict[str, int] = {}
    choices, problems = chosen(options), list[Message]()
    taken = {column for columns in (answers or {}).values() for column in columns}
    for role in sorted(roles, key=lambda role: role not in choices):
        try:
            if role in choices:
                matches = _as_chosen(table, role, choices[role])
            else:
                matches = _by_name(table, role, {*found.values(), *taken})
        except Invalid as error:
            problems += error.messages
            continue
        if len(matches) == 1:
            found[role] = matches[0]
        elif role == "label" and (matches or not taken):
            problems.append(table.no_label or (no_answers() if options.questions else unclear_column(role, matches)))
            problems += [NEEDS_FORM] if not options.questions and _answers_several(table) else []
        elif role == "text" or (matches and role not in dispensable):
            problems.append(unclear_column(role, matches))
    if found.get("text") in taken:
        del found["text"]
        problems.append(_same_as_text(Option("answer")))
    if "text" in found and found["text"] == found.get("label"):
        del found["label"]
        problems.append(_same_as_text(OPTIONS["label"]))
    if problems:
        faults.add(Invalid.of(*problems, *listing(table)))
    return {role: found[role] for role in roles if role in found}


def _by_name(table: Table, role: str, taken: Collection[int]) -> list[int]:
    if role in table.known_columns:
        return [] if role == "label" and table.known_columns[role] in taken else [table.known_columns[role]]
    if role == "label" and len(left := [at for at in table.choice_columns or () if at not in taken]) == 1:
        return left
    if role == "label" and table.no_label:
        return []
    if role in _ONLY_IN_EXPORTS:
        return [column] if table.is_export and (column := table.column(role)) is not None else []
    if table.is_export and (column := table.column(CASE + role)) is not None:
        return [column]
    free = ((index, name) for index, name in enumerate(table.header or []) if index not in taken)
    ranks = {index: _RANKS[role][column_key(name)] for index, name in free if column_key(name) in _RANKS[role]}
    if not ranks and role == "text" and table.width == 1:
        return [0]
    best = min(ranks.values(), default=None)
    return [index for index, rank in ranks.items() if rank == best]


def named_columns(table: Table, choice: str, option: Option | None = None) -> list[int]:
    """The columns with this name or number. With `option`, several are refused in a message that names it."""
    position = position_in(choice)
    if position is not None and 1 <= position <= table.width:
        return [position - 1]
    matches = [index for index, name in enumerate(table.header or []) if column_key(name) == column_key(choice)]
    if len(matches) > 1 and option:
        raise Invalid(
            "column_named_twice",
            "{option}: several columns are named {column!r}. Give the number of one.",
            option=option,
            column=choice,
        )
    return matches


def listed_columns(table: Table, choice: str, option: Option) -> list[int]:
    """The columns of a choice such as A,B,C. A column's name may hold a comma, so the whole is tried first.

    "none" means no columns, so a column of that name must be given by its number.
    """
    if column_key(choice) == "none":
        return []
    if whole := named_columns(table, choice, option):
        return whole
    columns = []
    for name in [part.strip() for part in choice.split(",") if part.strip()] or [choice]:
        if not (matches := named_columns(table, name, option)):
            raise _no_such_column(option, name)
        columns += matches
    return list(dict.fromkeys(columns))


def _as_chosen(table: Table, role: str, choice: str) -> list[int]:
    matches = named_columns(table, choice, OPTIONS[role])
    if not matches and (column_key(choice) != "none" or role in REQUIRED):
        raise _no_such_column(OPTIONS[role], choice)
    return matches


def _answers_several(table: Table) -> bool:
    """Whether it has an object of answers, several of Label Studio's questions, or several yes/no columns."""
    head = table.head()
    columns = ([cell for record in head if (cell := record.cell(at).strip())] for at in range(table.width))
    marks = sum(bool(cells) and None not in map(share_of, cells) for cells in columns)
    has_objects = any(isinstance(record.cell(table.column(ANSWERS)), Nested) for record in head)
    return has_objects or len(table.choice_columns or ()) > 1 or marks > 1


def _no_such_column(option: Option, name: str) -> Invalid:
    return Invalid("no_such_column", "{option}: there is no column {column!r}.", option=option, column=name)


def _same_as_text(option: Option) -> Message:
    return Message("same_column", "{text} and {label} name the same column.", text=OPTIONS["text"], label=option)


def no_answers() -> Message:
    return Message(
        "answer_columns_missing",
        "It is unclear which columns answer the form's questions. Choose them with {option}.",
        hint="Write it as KEY=COLUMN, or as KEY=A,B,C for a yes/no column for each class.",
        option=Option("answer"),
    )


def unclear_column(role: str, matches: list[int]) -> Message:
    field, numbers = field_of(role), [index + 1 for index in matches]
    if not matches:
        return Message(
            "column_missing",
            "No column is clearly the {field}. Give its name or number with {option}.",
            field=field,
            option=OPTIONS[role],
        )
    if role not in OPTIONS:
        return Message(
            "column_twice", "Columns {columns} could each be the {field}. Rename one.", columns=numbers, field=field
        )
    return Message(
        "column_unclear",
        "Columns {columns} could each be the {field}. Choose one with {option}.",
        columns=numbers,
        field=field,
        option=OPTIONS[role],
    )


def listing(table: Table) -> list[Message]:
    """Shows the table's columns, so that the user can choose among them."""
    head = table.head()
    first = next((record for record in head if len(record.cells) > 1), head[0])
    cells = first.cells if table.header is None else table.header
    listed = [Message("column", "{number} {name!r}", number=at, name=name) for at, name in enumerate(cells, 1)]
    if table.header is None:
        shown = Message(
            "first_row", "No header was recognised; {place} holds: {columns}.", place=first.place, columns=listed
        )
    else:
        shown = Message("columns", "The columns are: {columns}.", columns=listed)
    hint = Message(
        "one_column",
        "If the columns are separated by another character, give it with {option}.",
        option=Option("delimiter"),
    )
    return [shown, hint] if len(cells) == 1 and table.encoding else [shown]
