"""The top of a file, for choosing its columns."""

from dataclasses import dataclass

from app.errors import Faults, Invalid
from app.files.answers import AnswerReader, as_answers
from app.files.columns import OPTIONS, find_columns, titles
from app.files.notes import BY_MAJORITY, on_dropped
from app.files.opinion_columns import OpinionReader
from app.files.options import ReadOptions
from app.files.reading import LabelTable
from app.files.rows import NamesByKey
from app.files.sources import MarkColumns
from app.files.table import Table
from app.labels.form import Answer, Form
from app.wording.audiences import Audience
from app.wording.message import Message
from cl_engine.kinds import KindName

_SHOWN = 5
_ROLES = "text", "label", "time", "id", "officer"


@dataclass(frozen=True)
class Preview:
    """The top of a table. Each of `columns` is a valid value for a column option, and each guess is one of them."""

    sheets: list[str]
    sheet: str | None
    columns: list[str]
    rows: list[list[str]]
    text_column: str | None
    label_column: str | None
    time_column: str | None
    id_column: str | None
    officer_column: str | None
    opinion_columns: list[str]  # The annotators', whose majority is the label.
    encoding: str | None
    notes: list[str]


@dataclass(frozen=True)
class QuestionPreview:
    """`answers` has an entry for each of the first rows, which is null if the row will not answer the question."""

    key: str
    title: str | None
    kind: KindName
    columns: list[str]
    column_per_class: bool
    answers: list[Answer | None]


@dataclass(frozen=True)
class FormPreview(Preview):
    questions: list[QuestionPreview]


def preview(data: bytes, name: str, options: ReadOptions, audience: Audience, form: Form | None = None) -> Preview:
    """Fails only if the file is no table; a column that is unclear is None."""
    read = LabelTable(data, name, options, form)
    table, names = read.table, titles(read.table)
    found = find_columns(table, read.open_roles(_ROLES), read.options, Faults(), answers=read.taken)
    head = table.head(_SHOWN)
    faults = [record.fault.at(record.place) for record in head if record.fault]
    top = Preview(
        sheets=table.sheets,
        sheet=table.sheet,
        columns=names,
        rows=[[str(record.cell(column)) for column in range(len(names))] for record in head],
        encoding=table.encoding,
        notes=[audience.word(note) for note in (*table.notes, *table.doubts, table.no_label, *faults) if note],
        opinion_columns=[names[column] for column in read.taken.get("", ())],
        **{OPTIONS[role].name: names[found[role]] if role in found else None for role in _ROLES},
    )
    top.notes.extend(map(audience.word, read.faults + [BY_MAJORITY] * bool(top.opinion_columns)))
    if form is None or form.is_plain:
        return top
    reader, opinions = read.readers(found)
    rows, notes = _read_answers(table, reader, opinions)
    top.notes.extend(map(audience.word, notes))
    shown = [
        QuestionPreview(
            key=each.key,
            title=each.title,
            kind=each.kind,
            columns=[names[column] for column in reader.sources[each.key].columns]
            if each.key in reader.sources
            else [],
            column_per_class=isinstance(reader.sources.get(each.key), MarkColumns),
            answers=[as_answers(form, row).get(each.key) for row in rows],
        )
        for each in read.questions
    ]
    return FormPreview(**vars(top), questions=shown)


def _read_answers(
    table: Table, reader: AnswerReader, opinions: OpinionReader | None
) -> tuple[list[NamesByKey], list[Message]]:
    """The first rows' answers; and the notes on all rows, with the first fault of each kind."""
    rows: list[NamesByKey] = []
    faults: dict[str, Message] = {}
    for record in table.records():
        answers: NamesByKey = {}
        try:
            if not record.fault:
                majority = opinions.read(record).majority.answers if opinions else None
                answers = reader.answers(reader.given(record), reader.verdict(record), majority)
        except Invalid as error:
            faults.setdefault(error.code, error.messages[0].at(record.place))
        if len(rows) < _SHOWN:
            rows.append(answers)
    return rows, [*faults.values(), *reader.notes(), *on_dropped(reader.dropped)]
