"""A form as it is written down, and what it must satisfy whatever the service holds."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from app.errors import Faults, Invalid
from app.labels.rules import check_length, check_name
from app.labels.schemas import MOST_QUESTIONS, Body, Text
from app.settings import LabelRules
from app.text import name_key
from app.wording import message
from cl_engine.kinds import KindName

LONGEST_KEY, LONGEST_TITLE, LONGEST_DESCRIPTION = 50, 200, 1000
MOST_NAMES = 10_000  # In one list, before any is looked at. The setting `max_classes` is the limit that users meet.

_KEY = re.compile(r"\w[\w-]*")


class ClassSpec(Body):
    name: Text
    description: Text | None = Field(None, description="The desk shows it with the class.")


def _class_spec(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Class = Annotated[ClassSpec, BeforeValidator(_class_spec, json_schema_input_type=str | ClassSpec)]
Names = Annotated[list[Text], Field(max_length=MOST_NAMES), BeforeValidator(_listed)]


class QuestionSpec(Body):
    key: Text = Field(description="Letters, digits, _ and -. Answers and predictions name the question by it.")
    kind: KindName = Field(description="`one` takes one class, and `many` any number.")
    title: Text | None = None
    classes: list[Class] | None = Field(None, max_length=MOST_NAMES, description="Without them, a new name adds one.")
    when: dict[Text, Names] | None = Field(
        None, max_length=MOST_QUESTIONS, description="It applies if each of these earlier questions got such an answer."
    )
    retired: StrictBool = Field(False, description="It keeps its answers, and is asked no more.")
    was: Text | None = Field(None, description="Its key so far, to rename it. That stays an alias.")

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([self.key, self.was or self.key]))


class FormSpec(Body):
    questions: list[QuestionSpec]

    @model_validator(mode="before")
    @classmethod
    def _refuse_too_many(cls, fields: object) -> object:
        listed = fields.get("questions") if isinstance(fields, dict) else None
        if isinstance(listed, list) and not 0 < len(listed) <= MOST_QUESTIONS:
            raise Invalid(
                "question_count",
                "The form has {count} questions. It must have from 1 to {limit}.",
                count=len(listed),
                limit=MOST_QUESTIONS,
            )
        return fields

    def checked(self, rules: LabelRules) -> Self:
        """Refuses with all that is wrong."""
        faults, earlier = Faults(), dict[str, QuestionSpec]()
        for place, question in enumerate(self.questions):
            with faults.at():
                _check_keys(f"questions.{place}", question, earlier)
                _check_wording(f"questions.{place}", question, rules)
                _check_conditions(question, earlier, [key for each in self.questions for key in each.keys])
            earlier = dict.fromkeys(question.keys, question) | earlier
        if self.questions[0].retired:
            faults.add(
                Invalid("first_retired", "The first question, {key!r}, cannot be retired.", key=self.questions[0].key)
            )
        faults.refuse()
        return self


def repeated_key(key: str) -> Invalid:
    return Invalid("key_repeated", "The key {key!r} stands for two questions. Give each its own.", key=key)


def _check_keys(field: str, question: QuestionSpec, earlier: Iterable[str]) -> None:
    if not question.key:
        raise Invalid(
            "key_empty",
            "{field} is empty. Give the question a short name for files and programs.",
            field=message.Field(f"{field}.key"),
        )
    for key in question.keys:
        if len(key) > LONGEST_KEY or not _KEY.fullmatch(key):
            raise Invalid(
                "bad_key",
                "{key!r} cannot be a question's key. Use up to {limit} letters, digits, _ and -.",
                key=key,
                limit=LONGEST_KEY,
            )
        if name_key(key) in map(name_key, earlier):  # A file's columns are matched in any letter case.
            raise repeated_key(key)


def _check_wording(field: str, question: QuestionSpec, rules: LabelRules) -> None:
    check_length(f"{field}.title", question.title or "", LONGEST_TITLE)
    if len(question.classes or ()) > rules.max_classes:
        raise Invalid(
            "too_many_listed",
            "The question {key!r} lists {count} classes. At most {limit} are allowed.",
            hint="The setting max_classes raises that limit.",
            key=question.key,
            count=len(question.classes or ()),
            limit=rules.max_classes,
        )
    seen = set()
    for place, each in enumerate(question.classes or ()):
        check_name(f"{field}.classes.{place}.name", each.name, rules)
        check_length(f"{field}.classes.{place}.description", each.description or "", LONGEST_DESCRIPTION)
        if name_key(each.name) in seen:
            raise Invalid(
                "class_repeated",
                "The question {key!r} lists the class {name!r} twice.",
                key=question.key,
                name=each.name,
            )
        seen.add(name_key(each.name))
    for names in (question.when or {}).values():
        for name in names:
            check_name(f"{field}.when", name, rules)


def _check_conditions(question: QuestionSpec, earlier: Mapping[str, QuestionSpec], all_keys: list[str]) -> None:
    values: dict[str, Any] = {"key": question.key, "field": message.Field("when")}
    for other, names in (question.when or {}).items():
        if other not in all_keys:
            raise Invalid(
                "condition_unknown",
                "{field} of the question {key!r} names {other!r}, which is not a question of this form.",
                other=other,
                **values,
            )
        if other not in earlier:
            raise Invalid(
                "condition_not_earlier",
                "{field} of the question {key!r} names {other!r}. It may name only earlier questions, so that none "
                "depends on itself in a cycle.",
                other=other,
                **values,
            )
        if not names:
            raise Invalid(
                "condition_empty",
                "{field} of the question {key!r} names no answer to {other!r}, so it would never apply.",
                other=other,
                **values,
            )
        if earlier[other].retired and not question.retired:
            raise Invalid(
                "condition_retired",
                "{field} of the question {key!r} names {other!r}, which is retired. Retire both, or take it out.",
                other=other,
                **values,
            )
