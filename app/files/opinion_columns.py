"""Where a file has several annotators' opinions on each text: in a list of objects, or in a column for each."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from app.errors import Faults, Invalid
from app.files.answers import AnswerReader
from app.files.cells import is_whole_numbers
from app.files.columns import NEEDS_FORM, OPTIONS, column_key, find_columns, listed_columns, may_name, role_of, titles
from app.files.dates import EARLIEST_EXPORTED_YEAR, parse_date
from app.files.fields import as_json
from app.files.label_studio import objects_in
from app.files.majority import Majority, Vote
from app.files.options import ReadOptions
from app.files.readers.values import as_cell
from app.files.renaming import Renaming
from app.files.rows import RowOpinion
from app.files.table import ANSWERS, Nested, Record, Table
from app.labels.form import Question, question_named, unknown_question
from app.labels.opinions import Origin
from app.text import clean
from app.wording.message import Message, Option

MOST_OPINIONS = 100  # On one text, in one file. An export has all that its case has gathered.

_OPTION = Option("opinion_columns")
_USER = {column_key(name) for name in ("user", "user_id", "username", "worker", "worker_id", "rater")}


def chosen_opinion_columns(table: Table, options: ReadOptions) -> tuple[list[int], list[Message]]:
    """The columns, from 0, and the faults."""
    if not options.opinion_columns:
        return [], []
    try:
        columns = listed_columns(table, options.opinion_columns, _OPTION)
    except Invalid as error:
        return [], list(error.messages)
    text = find_columns(table, ("text",), options, Faults()).get("text")
    if text in columns:
        return [], [
            Message("same_column", "{text} and {label} name the same column.", text=OPTIONS["text"], label=_OPTION)
        ]
    return columns, []


def names_label(table: Table) -> bool:
    return "label" in (*table.known_columns, *map(role_of, table.header or []))


def list_of_opinions(table: Table) -> list[int]:
    """The column `annotations`, if it holds such lists."""
    columns = [at for at, name in enumerate(table.header or []) if column_key(name) == "annotations"]
    if len(columns) != 1 or table.is_label_studio:
        return []
    return columns if holds_opinions(table, columns[0]) else []


def holds_opinions(table: Table, column: int) -> bool:
    items = (item for record in table.records() for item in objects_in(as_json(record.cell(column))))
    return any(ANSWERS in item or "label" in map(role_of, item) for item in items)


class Judged(NamedTuple):
    opinions: tuple[RowOpinion, ...] = ()  # In the file's order, without the blank ones.
    majority: Majority = Majority({}, frozenset())


class _Entry(NamedTuple):
    """An opinion whose answers are still to be read."""

    opinion: RowOpinion
    cells: list[str]  # One for each question.


class OpinionReader:
    """Reads the opinions as the rows of a table of their own, so that they are spelled as freely as any answers."""

    def __init__(
        self,
        table: Table,
        questions: Sequence[Question],
        columns: Collection[int],
        options: ReadOptions,
        renaming: Renaming,
        vote: Vote | None,
    ) -> None:
        """`vote` is None for an export's opinions, since an export already has the label that came of them."""
        self._table, self._questions, self._has_form = table, questions, bool(options.questions)
        self.vote = vote
        table.check_size_of(columns)
        self._names = {column: titles(table)[column] for column in columns}
        self._lists = {column for column in columns if holds_opinions(table, column)}
        self._whole = {at for at in columns if is_whole_numbers(filter(None, (r.cell(at) for r in table.records())))}
        keys = [question.key for question in questions]
        own = Table(keys, self._records, len(keys), is_from_export=not vote)
        answered = range(len(keys) if self._lists else 1)
        self.answers = AnswerReader(
            own,
            questions,
            {keys[at]: [at] for at in answered},
            replace(options, answers={}, blank_is_none=False),
            renaming,
        )

    def read(self, record: Record) -> Judged:
        found = []
        for opinion, cells in self._entries(record):
            if answers := self.answers.answers(self.answers.given(Record(record.place, cells)), None):
                found.append(opinion._replace(answers=answers))
        if not self.vote:
            return Judged(tuple(found))
        _check(found)
        return Judged(tuple(found), self.vote.majority(found))

    def _records(self) -> Iterator[Record]:
        for record in self._table.records():
            with suppress(Invalid):  # The fault is reported when its row is read.
                yield from (Record(record.place, entry.cells) for entry in self._entries(record))

    def _entries(self, record: Record) -> Iterator[_Entry]:
        for column, name in self._names.items():
            cell = record.cell(column)
            if column not in self._lists:
                yield _Entry(RowOpinion(name, {}), [cell.removesuffix(".0") if column in self._whole else cell])
            elif cell.strip():
                items = as_json(cell)
                if not isinstance(items, list) or len(objects_in(items)) < len(items):
                    raise _bad_list(name, cell)
                yield from (_Entry(self._about(item, name), self._cells(item, name)) for item in items)

    def _about(self, item: dict[str, Any], column: str) -> RowOpinion:
        users = (value for name, value in item.items() if column_key(name) in _USER or may_name("officer", name))
        officer = _text(next((user for user in users if user is not None), None), column)
        if self.vote:
            return RowOpinion(officer.strip() or None, {})
        origin: Any = item.get("origin") or "import"
        time = _text(item.get("time"), column)
        if origin not in get_args(Origin):
            raise _bad_list(column, as_cell(item))
        given_at = parse_date(time, None, EARLIEST_EXPORTED_YEAR) if time else None
        return RowOpinion(officer or None, {}, _text(item.get("note"), column) or None, given_at, origin)

    def _cells(self, item: dict[str, Any], column: str) -> list[str]:
        answers = item.get(ANSWERS) or {}
        labels = [value for name, value in item.items() if role_of(name) == "label" and value is not None]
        if not isinstance(answers, dict) or len(labels) > 1 or not (ANSWERS in item or "label" in map(role_of, item)):
            raise _bad_list(column, as_cell(item))
        by_key = {self._questions[0].key: labels[0]} if labels else {}
        for name, answer in answers.items():
            if not (question := question_named(name, self._questions)):
                raise unknown_question(clean(name), self._questions) if self._has_form else Invalid.of(NEEDS_FORM)
            if answer is not None:
                by_key[question.key] = answer
        return [as_cell(by_key.get(question.key)) for question in self._questions]


def _text(value: object, column: str) -> str:
    if isinstance(cell := as_cell(value), Nested):
        raise _bad_list(column, cell)
    return str(cell)


def _check(opinions: Sequence[RowOpinion]) -> None:
    if len(opinions) > MOST_OPINIONS:
        raise Invalid(
            "too_many_opinions",
            "The row has {count} opinions. A text may have {limit} in one file.",
            count=len(opinions),
            limit=MOST_OPINIONS,
        )
    names = [opinion.officer for opinion in opinions if opinion.officer]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Invalid("annotator_twice", "The row has several opinions of {name!r}. Keep one.", name=twice)


def _bad_list(column: str, cell: str) -> Invalid:
    return Invalid(
        "bad_opinions",
        "Column {column!r} must list opinions like {example}, but has {value!r}.",
        column=column,
        example='[{"user": "Ada", "label": "hate"}]',
        value=cell,
    )
