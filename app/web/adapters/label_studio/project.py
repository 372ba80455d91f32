"""Which of the form's questions a project asks, and what an annotation answers to them."""

from dataclasses import dataclass
from typing import Any

from app.errors import Invalid
from app.labels.form import Form, Question, question_named
from app.text import clean
from app.web.adapters.label_studio.tags import Tag, pick, read_tag, read_tags


@dataclass(frozen=True)
class Project:
    form: Form
    field: str  # Where a task's data holds the text.
    tags: dict[Question, Tag]  # In the form's order. Without retired questions, whose answers stay as they are.

    def text(self, task: Any) -> str:
        """Blank if the task has none. A number is a text too: an uploaded table's cells are typed by their look."""
        data = task.get("data") if isinstance(task, dict) else None
        value = data.get(self.field) if isinstance(data, dict) else None
        return clean(str(value)) if type(value) in {str, int, float} else ""

    def answers(self, choices: dict[str, Any]) -> dict[str, Any]:
        """By key, from an annotation's choices by tag. None stands for no answer.

        Label Studio leaves out a tag in which nothing is ticked, and may send the ticks of one that it has hidden.
        """
        answers: dict[str, Any] = {}
        chosen: dict[int, set[int | None]] = {}
        for question, tag in self.tags.items():
            if any(id in chosen and chosen[id].isdisjoint(class_ids) for id, class_ids in question.when.items()):
                answers[question.key], ticked = None, []
            else:
                ticked = choices.get(tag.name, [])
                answers[question.key] = ticked if question.kind == "many" else self._single(question, ticked)
            names = ticked if isinstance(ticked, list) else []
            chosen[question.id] = {question.classes.find(clean(name)) for name in names if isinstance(name, str)}
        return answers

    def _single(self, question: Question, ticked: Any) -> Any:
        if isinstance(ticked, list) and len(ticked) <= 1:
            return ticked[0] if ticked else None
        if self.form.is_plain:
            raise Invalid("not_one_choice", "It must have a single choice.")
        raise Invalid("not_one_answer", "It must have a single choice for the question {key!r}.", key=question.key)


def read_project(configuration: str, form: Form, first_name: str) -> Project:
    """A tag asks the question of its name. If none has the first question's, one of the other tags may ask that.

    `first_name` names that other tag. Without a form, no other name counts.
    """
    if form.is_plain:
        tags = {form.first: read_tag(configuration, first_name)}
    else:
        tags = _mapped(read_tags(configuration), form, first_name)
    asked = {question: tags[question] for question in form.questions if question in tags and not question.retired}
    fields = {tag.field for tag in (asked or tags).values()}
    if len(fields) > 1:
        raise Invalid(
            "several_texts",
            "The <Choices> tags {names!r} are about different texts, and a case has one. Give them the same toName.",
            names=[tag.name for tag in (asked or tags).values()],
        )
    return Project(form, fields.pop(), asked)


def _mapped(tags: list[Tag], form: Form, first_name: str) -> dict[Question, Tag]:
    named, others = dict[Question, Tag](), []
    for tag in tags:
        if (question := question_named(tag.name, form.questions)) is None:
            others.append(tag)
        elif named.setdefault(question, tag) is not tag:
            raise Invalid(
                "asked_twice",
                "The <Choices> tags {names!r} both stand for the question {key!r}. Keep one of them.",
                names=[named[question].name, tag.name],
                key=question.key,
            )
    if named:  # A project that asks later questions need not ask the first.
        fields = {tag.field for tag in named.values()}
        others = [tag for tag in others if (tag.name == first_name if first_name else tag.field in fields)]
    if others and form.first not in named:
        named[form.first] = pick(others, first_name, form.first.kind)
    return named
