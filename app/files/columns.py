"""Which column plays which role: as the user says, or else by its name."""

import re

from app.errors import Invalid
from app.files.options import ReadOptions
from app.files.table import Table, shown
from app.text import fold

# For each role, groups of names from the surest to the least sure. Two columns in one group are a tie.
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
_REQUIRED = ("text", "label")


def key(name: str) -> str:
    """The form in which two spellings of a column's name are equal."""
    return re.sub(r"[\s_-]+", "", fold(name))


_RANKS = {
    role: {key(name): rank for rank, group in enumerate(groups) for name in group.split()}
    for role, groups in _NAMES.items()
}
_ROLES = {name: role for role, ranks in _RANKS.items() for name in ranks}


def role_of(name: str) -> str | None:
    return _ROLES.get(key(name))


def chosen(options: ReadOptions) -> dict[str, str]:
    """The columns that the user named or numbered, by role."""
    given = options.text_column, options.label_column, options.time_column, options.id_column
    return {role: column for role, column in zip(("text", "label", "time", "id"), given, strict=True) if column}


def number(choice: str) -> int | None:
    return int(choice) if re.fullmatch(r"\s*[0-9]{1,6}\s*", choice) else None


def titles(table: Table) -> list[str]:
    """What to call each column so that `find` finds it: its name if that is unique, else its number."""
    if table.header is None:
        return [str(index + 1) for index in range(table.width)]
    keys = [key(name) for name in table.header]
    return [
        name.strip() if own and keys.count(own) == 1 and number(name) is None else str(index + 1)
        for index, (name, own) in enumerate(zip(table.header, keys, strict=True))
    ]


def find_all(table: Table, roles: tuple[str, ...], options: ReadOptions) -> dict[str, int]:
    """The column, from 0, of each of these roles that has one. Text and label must."""
    found: dict[str, int] = {}
    problems = []
    for role in sorted(roles, key=lambda role: role not in chosen(options)):
        try:
            column = find(table, role, options, taken=set(found.values()))
        except Invalid as problem:
            problems.append(str(problem))
            continue
        if column is not None:
            found[role] = column
    if "text" in found and found["text"] == found.get("label"):
        problems.append("--text-column and --label-column name the same column.")
    if problems:
        raise Invalid("\n".join([*problems, _listing(table)]))
    return {role: found[role] for role in roles if role in found}


def find(table: Table, role: str, options: ReadOptions, taken: set[int]) -> int | None:
    if choice := chosen(options).get(role):
        return _as_chosen(table, role, choice)
    if role in table.known_columns:
        return table.known_columns[role]
    ranks = {index: _RANKS[role].get(key(name)) for index, name in enumerate(table.header or []) if index not in taken}
    best = min((rank for rank in ranks.values() if rank is not None), default=None)
    matches = [index for index, rank in ranks.items() if rank is not None and rank == best]
    if len(matches) > 1:
        remedy = f"Choose one with --{role}-column." if role in (*_REQUIRED, "time", "id") else "Rename one."
        raise Invalid(f"Columns {' and '.join(str(index + 1) for index in matches)} could each be the {role}. {remedy}")
    if matches:
        return matches[0]
    if role == "text" and table.width == 1:
        return 0
    if role in _REQUIRED:
        raise Invalid(f"No column is clearly the {role}. Give its name or number with --{role}-column.")
    return None


def _as_chosen(table: Table, role: str, choice: str) -> int | None:
    position = number(choice)
    if position is not None and 1 <= position <= table.width:
        return position - 1
    matches = [index for index, name in enumerate(table.header or []) if key(name) == key(choice)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Invalid(f"--{role}-column: several columns are named {shown(choice)}. Give the number of one.")
    if key(choice) == "none" and role not in _REQUIRED:
        return None
    raise Invalid(f"--{role}-column: there is no column {shown(choice)}.")


def _listing(table: Table) -> str:
    lead, cells = "The columns are", table.header
    if cells is None:
        first = next((record for record in table.records[:30] if len(record.cells) > 1), table.records[0])
        lead, cells = f"No header was recognised; {first.place} holds", first.cells
    listed = ", ".join(f"{index + 1} {shown(cell)}" for index, cell in enumerate(cells[:30]))
    hint = " If the columns are separated by another character, give it with --delimiter." if len(cells) == 1 else ""
    return f"{lead}: {listed}.{hint}"
