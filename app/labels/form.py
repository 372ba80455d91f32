"""The form: the questions that are asked about each text. A service without one has the one question `label`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from app.database.tables import class_names, classes, questions
from app.errors import Invalid, NotFound
from app.labels.choices import Choice, Choices
from app.labels.classes import Classes
from app.settings import LabelRules
from app.text import name_key
from app.wording.message import Field
from cl_engine.examples import LABEL
from cl_engine.kinds import KindName

Answer = str | list[str]
"""As the API has it: a class's name for the kind `one`, and a list of names for `many`."""

_CLASSES, _SPELLINGS = select(classes).order_by(classes.c.id), select(class_names)
_QUESTIONS = select(questions).where(questions.c.place >= 0).order_by(questions.c.place)


@dataclass(frozen=True, eq=False)
class Question:
    id: int
    key: str
    aliases: tuple[str, ...]  # Its former keys.
    kind: KindName
    title: str | None
    is_first: bool
    retired: bool
    classes: Classes
    listed: Mapping[int, str | None]  # The only classes that it takes, each with its description. Empty if any will do.
    when: Mapping[int, tuple[int, ...]]  # For each of some earlier questions, the classes of which one must be chosen.

    def applies(self, choices: Choices) -> bool:
        """After these answers to the earlier questions, whose classes are as they are after merges."""
        return not self.unmet(choices)

    def unmet(self, choices: Choices) -> list[int]:
        """The earlier questions that lack the answer which this one depends on."""
        return [id for id, own in self.when.items() if id not in choices or set(own).isdisjoint(choices[id].class_ids)]

    def allowed(self, rules: LabelRules) -> list[int]:
        """The only classes that it takes, or none if it takes any. The setting `classes` is for the first question."""
        named = map(self.classes.find, rules.classes if self.is_first else ())
        return list(self.listed or dict.fromkeys(filter(None, named)))

    def admit(self, connection: Connection, field: str, name: str, rules: LabelRules) -> int:
        """The class of that name, added if it is new and the question takes new ones."""
        if (allowed := self.allowed(rules)) and self.classes.find(name) not in allowed:
            raise Invalid(
                "class_not_allowed",
                "{field} {name!r} is not allowed. Use: {classes}.",
                hint="The form fixes them." if self.listed else "The setting classes fixes them.",
                field=Field(field),
                name=name,
                classes=[self.classes.name(id) for id in allowed],
            )
        return self.classes.admit(connection, field, name, rules)

    def answer(self, choice: Choice, *, as_given: bool = False) -> Answer:
        """With `as_given`, a class that was merged since keeps its own name."""
        class_ids = choice.class_ids if as_given else self.classes.merged(choice.class_ids)
        names = [self.classes.own_names[id] for id in class_ids]
        return names if self.kind == "many" else names[0]

    def label(self, choices: Choices, *, as_given: bool = False) -> str | None:
        """The class that was chosen first. None if the question is unanswered, or its answer is "none"."""
        for class_id in choices[self.id].class_ids if self.id in choices else ():
            return self.classes.own_names[class_id] if as_given else self.classes.name(class_id)
        return None


class Form:
    """As one transaction sees it."""

    def __init__(self, connection: Connection) -> None:
        rows: defaultdict[int, list[Row[Any]]] = defaultdict(list)
        spellings: defaultdict[int, dict[str, int]] = defaultdict(dict)
        for row in connection.execute(_CLASSES):
            rows[row.question_id].append(row)
        for row in connection.execute(_SPELLINGS):
            spellings[row.question_id][row.folded] = row.class_id
        self.by_id: dict[int, Question] = {}  # In their order.
        for row in connection.execute(_QUESTIONS):
            self.by_id[row.id] = self._question(row, Classes(row.id, rows[row.id], spellings[row.id]))
        self.questions = list(self.by_id.values())
        self.first = self.questions[0]

    @property
    def is_plain(self) -> bool:
        """Whether it is no form at all, so that nothing about forms is shown."""
        only = self.first
        return (len(self.questions), only.key, only.kind) == (1, LABEL, "one") and not (only.title or only.listed)

    def find(self, key: str) -> Question | None:
        return next((each for each in self.questions if key == each.key or key in each.aliases), None)

    def get(self, key: str | None) -> Question:
        """The question that a request names, or the first if it names none."""
        if question := self.find(key) if key else self.first:
            return question
        raise NotFound.of(*self.unknown(str(key)).messages)

    def unknown(self, key: str) -> Invalid:
        return unknown_question(key, self.questions)

    def merged(self, choices: Choices) -> dict[int, Choice]:
        """With the classes that they now belong to, and without the questions that have left the form."""
        return {
            id: choices[id]._replace(class_ids=question.classes.merged(choices[id].class_ids))
            for id, question in self.by_id.items()
            if id in choices
        }

    def answers(self, choices: Choices, *, as_given: bool = False) -> dict[str, Answer]:
        return {own.key: own.answer(choices[id], as_given=as_given) for id, own in self.by_id.items() if id in choices}

    def conditions(self, question: Question) -> dict[str, list[str]]:
        """The question's `when`, with keys and names in place of ids."""
        return {self.by_id[id].key: list(map(self.by_id[id].classes.name, own)) for id, own in question.when.items()}

    def _question(self, row: Row[Any], known: Classes) -> Question:
        listed: dict[int, str | None] = {}
        for class_id, description in row.listed:  # Of merged classes, the description of the one that remains counts.
            if (current := known.current[class_id]) not in listed or current == class_id:
                listed[current] = description
        return Question(
            id=row.id,
            key=row.key,
            aliases=tuple(row.aliases),
            kind=row.kind,
            title=row.title,
            is_first=not self.by_id,
            retired=row.retired,
            classes=known,
            listed=listed,
            when={id: self.by_id[id].classes.merged(class_ids) for id, class_ids in row.conditions},
        )


def question_named(name: str, known: Iterable[Question]) -> Question | None:
    """For names from files and other tools: a key or a former key, in any letter case."""
    return next((each for each in known if name_key(name) in map(name_key, (each.key, *each.aliases))), None)


def unknown_question(key: str, known: Iterable[Question]) -> Invalid:
    return Invalid(
        "unknown_question",
        "There is no question {key!r}. The questions are: {keys}.",
        key=key,
        keys=[question.key for question in known],
    )


def admit_fixed_classes(connection: Connection, rules: LabelRules) -> None:
    """Make the classes of the setting `classes` known before their first label, unless the form lists others."""
    first = Form(connection).first
    for name in () if first.listed else rules.classes:
        first.classes.admit(connection, "classes", name, rules)
