"""A file's rows as an experiment's stream, with the order, periods and splits that importing it would give them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from sqlalchemy import Connection

from app.files.answers import as_answers
from app.files.faults import FileFaults
from app.files.options import Split
from app.files.rows import Row
from app.labels.answering import Answering
from app.labels.choices import Choices
from app.labels.form import Answer, Form
from app.labels.rules import ALWAYS_TRAINED, is_held_out, period_of
from app.labels.schemas import Label
from app.settings import LabelRules
from app.text import name_key
from cl_engine import Example
from cl_engine.experiment.stream import Stream


def as_stream(rows: Iterable[Row], rules: LabelRules) -> Stream:
    """A case that was corrected stands at its first place, with its last label."""
    ordered, spellings = _oldest_first(rows), dict[str, str]()
    labels = {row.id: spellings.setdefault(name_key(str(row.label)), str(row.label)) for row in ordered}
    return Stream(*_split(ordered, rules, labels))


def as_form_stream(connection: Connection, rows: Iterable[Row], rules: LabelRules, dropped: Counter[str]) -> Stream:
    """By the rules of the stored form, which gains the rows' classes. `dropped` counts answers that do not apply."""
    ordered, form, faults = _oldest_first(rows), Form(connection), FileFaults()
    answering, cases = Answering(connection, form, rules, takes_retired=True, dropped=dropped), dict[str, Choices]()
    for row in ordered:
        with faults.at(row.place):
            label = Label.model_construct(text=row.text, answers={**as_answers(form, row.answers)})
            cases[row.id] = answering.revise(cases.get(row.id, {}), label).choices
    faults.refuse()
    answers = {id: form.answers(choices) for id, choices in cases.items() if choices}
    return Stream(*_split(ordered, rules, answers), {question.key: question.kind for question in form.questions})


def _oldest_first(rows: Iterable[Row]) -> list[Row]:
    now = datetime.now(UTC)
    return sorted(rows, key=lambda row: row.occurred_at or now)


def _split(
    rows: Iterable[Row], rules: LabelRules, outcomes: Mapping[str, str | dict[str, Answer]]
) -> tuple[list[Example], list[Example]]:
    """The training and the test examples. `outcomes` has each case's label, or its answers."""
    now, splits, cases = datetime.now(UTC), dict[str, Split](), dict[str, Example]()
    for row in rows:
        if row.id not in cases and (outcome := outcomes.get(row.id)):
            held_out = len(cases) >= ALWAYS_TRAINED and is_held_out(row.text, rules.holdout)
            splits.setdefault(row.text, row.split or ("test" if held_out else "train"))
            period = row.period or period_of(row.occurred_at or now, rules.period)
            label, answers = (outcome, None) if isinstance(outcome, str) else (None, outcome)
            cases[row.id] = Example(row.text, label, id=row.id, period=period, answers=answers)
    train, test = ([case for case in cases.values() if splits[case.text] == split] for split in ("train", "test"))
    return train, test
