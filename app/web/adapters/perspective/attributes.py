"""What the setting `perspective` means in a form: an attribute stands for classes of any of its questions."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from app.errors import Conflict, Invalid
from app.labels.form import Form, Question
from app.settings import ServiceSettings
from app.text import name_key


@dataclass(frozen=True)
class Class:
    question: Question
    id: int | str  # For one that nobody has used yet, the `name_key` of its name.
    name: str = field(compare=False)


def names_of(attributes: Iterable[str], settings: ServiceSettings) -> dict[str, tuple[str, ...]]:
    mapped = {attribute: settings.perspective.get(attribute.upper(), ()) for attribute in attributes}
    for attribute, names in mapped.items():
        if not names:
            raise Invalid(
                "attribute_not_mapped",
                "The attribute {attribute!r} is not mapped to classes.",
                hint="Start the service with --set perspective.ATTRIBUTE=CLASS,CLASS (mapped: {mapped}).",
                attribute=attribute,
                mapped=[name for name, classes in settings.perspective.items() if classes] or "none",
            )
    return mapped


def classes_named(form: Form, names: Iterable[str]) -> list[Class]:
    """Each once, since two names may mean one class."""
    return list(dict.fromkeys(class_named(form, name) for name in names))


def class_named(form: Form, name: str) -> Class:
    """`KEY:CLASS`, or a class alone. The first question's classes go first, since their names may hold a colon.

    With a form, an unknown name with a colon is refused: a misspelled key must not become a class.
    """
    question, (key, colon, rest) = form.first, name.partition(":")
    if not (form.is_plain or question.classes.find(name)):
        having = [each for each in form.questions[1:] if each.classes.find(name)]
        if rest.strip() and (keyed := form.find(key.strip())):
            question, name = keyed, rest.strip()
        elif len(having) > 1:
            raise Conflict(
                "class_unclear",
                "The questions {keys!r} each have a class {name!r}.",
                hint="In the setting, write it as KEY:CLASS.",
                keys=[each.key for each in having],
                name=name,
            )
        elif having:
            [question] = having
        elif colon:
            raise Conflict.of(*form.unknown(key).messages)
    return class_of(question, name)


def class_of(question: Question, name: str) -> Class:
    return Class(question, question.classes.find(name) or name_key(name), name)


def stored_classes(question: Question, class_ids: Iterable[int]) -> list[Class]:
    return [Class(question, id, question.classes.name(id)) for id in class_ids]


def conditions(form: Form, question: Question) -> list[list[Class]]:
    """All that it takes for the question to apply, up the chain: one class out of each list."""
    chain, found = {question.id}, []
    for each in reversed(form.questions):  # A condition names only earlier questions.
        if each.id in chain:
            chain |= each.when.keys()
            found += [stored_classes(form.by_id[id], class_ids) for id, class_ids in each.when.items()]
    return found


def involved(form: Form, classes: Iterable[Class]) -> list[Question]:
    """The classes' questions and those that decide whether they apply, in the form's order."""
    own = {each.question for each in classes}
    earlier = {condition[0].question for question in own for condition in conditions(form, question)}
    return [question for question in form.questions if question in own or question in earlier]
