"""Which columns answer which question: as the user says, or else by their names."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from app.errors import Invalid
from app.files.columns import NEEDS_FORM, chosen, column_key, listed_columns, named_columns, role_of, titles
from app.files.marks import share_of
from app.files.options import ReadOptions
from app.files.table import ANSWERS, CASE, CASE_FIELDS, FIELDS, REVIEW_FIELDS, Table
from app.labels.form import Question, question_named, unknown_question
from app.text import name_key
from app.wording.message import Message, Option

_ANSWER = Option("answer")
_FIXED = {column_key(name) for name in (*FIELDS, *REVIEW_FIELDS, ANSWERS)}


def column_name(question: Question) -> str:
    """A question's column in an export: its key, with the prefix `answers.` if a fixed column has that name."""
    is_the_label = question.is_first and (question.key, question.kind) == ("label", "one")
    return f"{ANSWERS}.{question.key}" if column_key(question.key) in _FIXED and not is_the_label else question.key


def field_column_name(field: str, questions: Sequence[Question]) -> str:
    """The column of one of `CASE_FIELDS` in an export: with the prefix `case.` if a question has that name."""
    return CASE + field if any(column_key(question.key) == column_key(field) for question in questions) else field


def read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """Parse the values of --answer, each KEY=COLUMN."""
    found: dict[str, str] = {}
    for pair in pairs:
        name, _, columns = map(str.strip, pair.partition("="))
        if not (name and columns) or name in found:
            raise Invalid(
                "bad_answer_option",
                "{option} is {value!r}. Name each question once, with its columns, as in groups=women,migrants.",
                option=_ANSWER,
                value=pair,
            )
        found[name] = columns
    return found


def find_answer_columns(
    table: Table, questions: Sequence[Question], options: ReadOptions, opinions: Collection[int] = ()
) -> tuple[dict[str, list[int]], list[Message]]:
    """Each question's columns by key, from 0, and the faults. A list is empty if none is wanted, or it is unclear.

    `opinions` are the annotators' columns.
    """
    found: dict[str, list[int]] = {}
    faults = list[Message]()
    strays = {name: index for index, name in _keys_in_header(table) if not question_named(name, questions)}
    for name, choice in options.answers.items():
        if question := question_named(name, questions):
            if question.key in found or (question.is_first and options.label_column):
                faults.append(Message("answer_twice", "The question {key!r} is given columns twice.", key=question.key))
            try:
                found[question.key] = listed_columns(table, choice, _ANSWER)
            except Invalid as error:
                found[question.key] = []
                faults += error.messages
        elif column_key(choice) != "none" or strays.pop(name, None) is None:
            faults += unknown_question(name, questions).messages if options.questions else [NEEDS_FORM]
    if options.questions:
        taken = {column for columns in (*found.values(), opinions) for column in columns}
        taken.update(column for choice in chosen(options).values() for column in named_columns(table, choice))
        # If the user has chosen columns for every question, the remaining ones are left out on purpose.
        if any(each.key not in found for each in questions):
            left = {name: at for name, at in strays.items() if at not in taken and not _is_field(table, at)}
            faults += [_stray(name, titles(table)[at], questions) for name, at in left.items()]
        for question in questions:
            if question.key in found or (question.is_first and options.label_column):
                continue
            if matches := _by_name(table, question, taken, questions):
                found[question.key] = matches if len(matches) == 1 else []
                faults += [_unclear(question, matches)] if len(matches) > 1 else []
            elif matches := _by_classes(table, question, taken, questions):
                found[question.key] = matches
    return found, faults


def _keys_in_header(table: Table) -> Iterator[tuple[int, str]]:
    """The index and question's key of each column that is named answers.KEY, or that a form added to an export."""
    for at, name in enumerate(table.header or ()):
        if name.startswith(f"{ANSWERS}.") or (table.is_export and column_key(name) and column_key(name) not in _FIXED):
            yield at, name.removeprefix(f"{ANSWERS}.")


def _is_field(table: Table, column: int) -> bool:
    return (table.header or [])[column].removeprefix(CASE) in CASE_FIELDS


def _by_name(table: Table, question: Question, taken: Collection[int], questions: Sequence[Question]) -> list[int]:
    """The columns that are named like the question: by its key, or else by an alias, or else by its title.

    An exact match wins over one that ignores _ and -, since a_b and a-b may be the keys of two questions.
    """
    eligible = range(table.width) if table.choice_columns is None else table.choice_columns
    header = {
        at: name.rstrip("?: ") for at, name in enumerate(table.header or ()) if at in eligible and at not in taken
    }
    for own in filter(None, (question.key, *question.aliases, (question.title or "").rstrip("?: "))):
        is_fixed = column_key(own) in _FIXED and (table.is_export or column_key(own) != "label")
        is_fixed |= (
            table.is_export
            and column_key(own) in map(column_key, CASE_FIELDS)
            and own not in (question.key, *question.aliases)
        )
        for name in [f"{ANSWERS}.{own}"] + [own] * (not is_fixed):
            exact = [at for at, title in header.items() if name_key(title) == name_key(name)]
            alike = [
                at
                for at, title in header.items()
                if column_key(title) == column_key(name) and not question_named(title, questions)
            ]
            if exact or (alike and column_key(name)):
                return exact or alike
    return []


def _by_classes(table: Table, question: Question, taken: Collection[int], questions: Sequence[Question]) -> list[int]:
    """For the kind `many`: the columns of marks that are named like one of its classes, and like nothing else."""

    def is_its_own(name: str) -> bool:
        owners = [each for each in questions if each.classes.find(name)]
        return owners == [question] and not (role_of(name) or question_named(name, questions))

    def has_marks(column: int) -> bool:
        return all(share_of(cell) is not None for cell in map(str.strip, table.cells_in(column)) if cell)

    named = enumerate(table.header or ()) if question.kind == "many" else ()
    columns = [at for at, name in named if at not in taken and is_its_own(name)]
    return columns if any(map(has_marks, columns)) else []


def _unclear(question: Question, matches: list[int]) -> Message:
    return Message(
        "answer_column_unclear",
        "Columns {columns} could each answer the question {key!r}. Choose one with {option}.",
        columns=[index + 1 for index in matches],
        key=question.key,
        option=_ANSWER,
    )


def _stray(name: str, column: str, questions: Sequence[Question]) -> Message:
    return Message(
        "stray_answers",
        "The file answers {key!r}, which is not a question. The questions are: {keys}.",
        hint="{option} KEY={column} gives these answers to one of them, and {option} {key}=none leaves them out.",
        key=name,
        column=column,
        keys=[question.key for question in questions],
        option=_ANSWER,
    )
