"""What the office has chosen: the automatic classes, how often each must be right, and how they are audited."""

from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.access import audit
from app.access.roles import Caller
from app.database.stored import Stored
from app.errors import Invalid, NotFound
from app.labels.form import Form, Question
from app.labels.schemas import MOST_CHOSEN, Body, Text
from app.labels.weights import HEAVIEST
from app.wording.message import translatable


class Auditing(BaseModel):
    audit_share: float = Field(
        0.1, ge=1 / HEAVIEST, le=1, description="Of the reports that pass, the share that officers decide anyway."
    )
    audit_days: float = Field(4, gt=0, le=365, description="Nothing is automatic while an audit has waited longer.")
    max_waiting_audits: int = Field(500, ge=1, le=100_000, description="Nothing is automatic while more audits wait.")


class Choice(Auditing, Body):
    precision: dict[Text, Annotated[float, Field(gt=0, lt=1)]] = Field(
        max_length=MOST_CHOSEN,
        description="For classes of the first question: how often an automatic decision must be right. Empty is off.",
        examples=[{}],
    )


class Policy(Auditing):
    """As it is stored: by the classes' ids, which outlast a new name."""

    precision: dict[int, float] = {}

    def wanted(self, question: Question) -> dict[int, float]:
        """The precision by class. A class that was merged away is left out, and does not pass its precision on."""
        return {id: precision for id, precision in self.precision.items() if id in question.classes.names}


POLICY = Stored("automation", Policy())


def is_on(connection: Connection) -> bool:
    return bool(POLICY.read(connection).wanted(Form(connection).first))


def set_policy(connection: Connection, caller: Caller, choice: Choice) -> None:
    known, precision = Form(connection).first.classes, dict[int, float]()
    for name, wanted in choice.precision.items():
        try:
            class_id = known.get("precision", name)
        except NotFound as error:
            raise Invalid.of(*error.messages) from None
        if precision.setdefault(class_id, wanted) != wanted:
            raise Invalid(
                "precision_twice", "The class {name!r} is given two precisions. Give one.", name=known.name(class_id)
            )
    policy = Policy(**dict(choice, precision=precision))
    if policy == POLICY.read(connection):
        return
    POLICY.write(connection, policy)
    if precision:
        named = choice.model_copy(update={"precision": {known.name(id): each for id, each in precision.items()}})
        audit.record(connection, caller.name, translatable("set automatic decisions"), named.model_dump_json())
    else:
        audit.record(connection, caller.name, translatable("turned automatic decisions off"))
