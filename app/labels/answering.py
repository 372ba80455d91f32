"""What a label does to its case's answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import Invalid
from app.labels.choices import Choice, Choices
from app.labels.form import Answer, Form, Question
from app.labels.rules import check_name
from app.labels.schemas import Label
from app.settings import LabelRules
from app.wording.message import Field


class Revision(NamedTuple):
    choices: dict[int, Choice]  # All that the case has afterwards.
    taken_back: list[int]  # The questions that lose their answers, on purpose or because they no longer apply.


class _Sent(NamedTuple):
    field: str
    names: list[str] | None  # None takes the answer back.


def same_answers(first: Choices, second: Choices) -> bool:
    return first.keys() == second.keys() and all(same_answer(first[id], second[id]) for id in first)


def same_answer(first: Choice | None, second: Choice | None) -> bool:
    """The order of the classes does not count."""
    return (first and set(first.class_ids)) == (second and set(second.class_ids))


def carried_over(question: Question, before: Choices, after: Choices) -> Choice | None:
    """The answer to a question that a label leaves out. It goes if changes to earlier answers end its condition.

    One that only a change of the form has put outside its condition stays.
    """
    undisturbed = all(same_answer(before.get(id), after.get(id)) for id in question.when)
    if question.id in before and (undisturbed or question.applies(after)):
        return before[question.id]._replace(is_given=False)
    return None


@dataclass(frozen=True)
class Answering:
    """Within one writing transaction."""

    connection: Connection
    form: Form
    rules: LabelRules
    takes_retired: bool  # A file may bring the answers that a question got while it was asked.
    dropped: Counter[str] | None  # If given, it counts by key the answers that are not asked for, instead of refusing.

    def revise(self, before: Choices, label: Label) -> Revision:
        """The classes in `before` are as they are after merges. New classes are added."""
        sent, after = self._by_question(label), dict[int, Choice]()
        for question in self.form.questions:
            if question.id in sent and sent[question.id].names is None:
                continue
            choice = self._choice(question, sent[question.id], before, after) if question.id in sent else None
            if choice := choice or carried_over(question, before, after):
                after[question.id] = choice
        return Revision(after, [id for id in before if id not in after])

    def _by_question(self, label: Label) -> dict[int, _Sent]:
        if label.answers is None:
            return {self.form.first.id: _Sent("label", [str(label.label)])}
        sent: dict[int, _Sent] = {}
        for key, answer in label.answers.items():
            if (question := self.form.find(key)) is None:
                raise self.form.unknown(key)
            if question.id in sent:
                raise Invalid("answered_twice", "The question {key!r} is answered under two keys.", key=question.key)
            sent[question.id] = _Sent(field := f"answers.{key}", self._names(field, question, answer))
        return sent

    def _names(self, field: str, question: Question, answer: Answer | None) -> list[str] | None:
        if answer is None:
            return None
        if question.kind == "one" and isinstance(answer, list):
            raise Invalid("one_class_wanted", "The question {key!r} takes one class, not a list.", key=question.key)
        if question.kind == "many" and isinstance(answer, str):
            raise Invalid(
                "list_wanted",
                "The question {key!r} takes a list of classes.",
                hint='Send ["a"] for one class, and [] for none.',
                key=question.key,
            )
        names = [answer] if isinstance(answer, str) else list(dict.fromkeys(answer))
        for name in names:
            check_name(field, name, self.rules)
        return names

    def _choice(self, question: Question, sent: _Sent, before: Choices, after: Choices) -> Choice | None:
        """None if the answer is dropped. What the case has already stays, even if the form has become narrower."""
        known, names = question.classes, sent.names or []
        old = before.get(question.id)
        had = set(old.class_ids if old else ())
        is_repeat = old is not None and set(map(known.find, names)) == had
        stays = is_repeat and carried_over(question, before, after)
        if not stays and (refusal := self._why_not_asked(question, after)):
            if self.dropped is None:
                raise refusal
            self.dropped[question.key] += 1
            return None

        def class_of(name: str) -> int:
            found = known.find(name)
            return found if found in had else question.admit(self.connection, sent.field, name, self.rules)

        class_ids = dict.fromkeys(map(class_of, names))
        newest_class = max(known.current, default=0) if question.kind == "many" else 0
        return old._replace(is_given=True) if old and is_repeat else Choice(tuple(class_ids), newest_class)

    def _why_not_asked(self, question: Question, after: Choices) -> Invalid | None:
        if question.retired and not self.takes_retired:
            return Invalid(
                "question_retired", "The question {key!r} is retired, and takes no answer.", key=question.key
            )
        for id in question.unmet(after):
            return Invalid(
                "does_not_apply",
                "The question {key!r} does not apply. It is asked only if {other!r} is answered with: {classes}.",
                key=question.key,
                other=self.form.by_id[id].key,
                classes=list(map(self.form.by_id[id].classes.name, question.when[id])),
            )
        return None


def no_answer() -> Invalid:
    return Invalid("no_answer", "{field} answers no question. Give at least one answer.", field=Field("answers"))


def remaining(form: Form, standing: Sequence[Revision], history: Sequence[Choices]) -> Revision:
    """What is left of a case's answers after a withdrawal. `history` has the withdrawn revisions too.

    Each question gets its latest answer that was not withdrawn. The form's conditions can drop that answer only if
    the case never had it together with the remaining earlier answers.
    """
    said: dict[int, Choice] = {}
    for choices, taken_back in standing:
        said = {id: choice._replace(is_given=False) for id, choice in said.items() if id not in taken_back}
        said |= {id: choice for id, choice in choices.items() if choice.is_given}
    after: dict[int, Choice] = {}
    for id, question in form.by_id.items():
        if id in said and any(carried_over(question, earlier, after) for earlier in history):
            after[id] = said[id]
    return Revision(after, [id for id in said if id not in after])
