"""The form as the officers' pages draw it."""

from pydantic import BaseModel
from sqlalchemy import Connection

from app.labels.form import Form, Question
from app.settings import LabelRules
from cl_engine.kinds import KindName


class DeskClass(BaseModel):
    id: int
    name: str
    description: str | None
    offered: bool  # False if it has no case. It then needs no key, and typing its name brings it back.


class DeskQuestion(BaseModel):
    id: int
    key: str
    kind: KindName
    title: str | None
    retired: bool
    when: dict[str, list[str]]
    open: bool  # Whether it takes new classes.
    classes: list[DeskClass]  # In the form's order, or else in the order in which they arose.


class DeskForm(BaseModel):
    plain: bool
    questions: list[DeskQuestion]


def desk_form(connection: Connection, rules: LabelRules) -> DeskForm:
    form = Form(connection)
    return DeskForm(plain=form.is_plain, questions=[_drawn(connection, form, each, rules) for each in form.questions])


def _drawn(connection: Connection, form: Form, question: Question, rules: LabelRules) -> DeskQuestion:
    known, allowed = question.classes, set(question.allowed(rules))
    in_conditions = {id for later in form.questions for id in later.when.get(question.id, ())}
    offered = allowed or known.in_use(connection) | in_conditions
    return DeskQuestion(
        id=question.id,
        key=question.key,
        kind=question.kind,
        title=question.title,
        retired=question.retired,
        when=form.conditions(question),
        open=not allowed,
        classes=[
            DeskClass(id=id, name=known.names[id], description=question.listed.get(id), offered=id in offered)
            for id in question.listed or known.names
        ],
    )
