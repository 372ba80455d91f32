"""A label as it is sent, and what is answered."""

from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.text import clean

Split = Literal["train", "test"]

MAX_NUMBER = 2**31 - 1  # The most that an Integer column holds on PostgreSQL.
MOST_QUESTIONS = 20
MOST_CHOSEN = 1000  # Classes in one answer.
MOST_DETAILS = 20
MOST_FIELDS = 30  # More than any body has.


def _from_iso(value: object) -> datetime:
    """Pydantic alone would take 2025 for a number of seconds since 1970."""
    try:
        return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write it like 2026-03-01 or 2026-03-01T10:00:00Z") from None


def _in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:
        raise ValueError("the year must lie between 2 and 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Text = Annotated[str, BeforeValidator(lambda value: clean(value) if isinstance(value, str) else value)]
Time = Annotated[datetime, BeforeValidator(_from_iso), AfterValidator(_in_utc)]


def _answer(value: object) -> object:
    """Pydantic would refuse a wrong value once for each part of the union, and each wrong entry of a list."""
    if isinstance(value, list) and len(value) > MOST_CHOSEN:
        raise ValueError(f"an answer holds at most {MOST_CHOSEN} classes")
    if value is None or all(isinstance(name, str) for name in (value if isinstance(value, list) else [value])):
        return value
    raise ValueError("give a class's name, a list of names, or null")


def _few_answers(value: object) -> object:
    if isinstance(value, dict) and len(value) > MOST_QUESTIONS:
        raise ValueError(f"a form has at most {MOST_QUESTIONS} questions")
    return value


def _few_details(value: object) -> object:
    if isinstance(value, dict) and len(value) > MOST_DETAILS:
        raise ValueError(f"give at most {MOST_DETAILS} details")
    return value


Details = Annotated[dict[Text, Text], BeforeValidator(_few_details)]
SentAnswers = Annotated[
    dict[Text, Annotated[Text | list[Text] | None, BeforeValidator(_answer)]], BeforeValidator(_few_answers)
]


class Body(BaseModel):
    """A request body. An unknown field is refused, since a misspelled one would otherwise be lost in silence."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _only_some_unknown_fields(cls, fields: object) -> object:
        """Each would get an error of its own, and a body can hold a million."""
        if isinstance(fields, dict) and len(fields) > MOST_FIELDS:
            unknown = islice((name for name in fields if name not in cls.model_fields), 1)
            return {name: fields[name] for name in (*cls.model_fields, *unknown) if name in fields}
        return fields


class Particulars(Body):
    link: Text | None = Field(None, description="Where the text was found. It is shown as text and never fetched.")
    context: Text | None = Field(None, description="The thread around the text. It is shown, but not learned.")
    details: Details | None = Field(None, description="A few strings by name, such as the platform and the author.")
    urgent: bool = Field(False, description="It comes first in every order, and is never decided automatically.")


class Verdict(Body):
    """What somebody says about a text."""

    label: Text | None = Field(None, description="The class. A new name adds one. Required unless there are `answers`.")
    answers: SentAnswers | None = Field(
        None,
        description="With a form, by question: a class, a list of classes, or null to take the answer back. A question "
        "that is left out stays as it was.",
    )
    officer: Text | None = None
    note: Text | None = Field(None, description="The officer's reasons. It stays with the case, and is not learned.")


class Label(Verdict):
    text: Text
    id: Text | None = Field(None, description="Your name for the case. Safe retries and corrections need one.")
    suggested: Text | None = Field(None, description="What the officer was shown.")
    model_version: int | None = Field(None, ge=0, le=MAX_NUMBER, description="The version that suggested it.")
    occurred_at: Time | None = Field(None, description="Now if absent; UTC if it has no offset.")
    period: Text | None = Field(None, description="By default the calendar period of `occurred_at`.")
    split: Split | None = Field(None, description="A text that is already known keeps its split.")


class Decided(Label, Particulars):
    """A label that was given elsewhere or earlier, with what else is known of its case. No route takes one."""

    decided_at: Time | None = None
    legal_hold: bool = False
    review_weight: float | None = None  # Only a new case takes it, and the particulars.
    copy_of: Text | None = None  # The id of the case that is learned in its place.


class Receipt(BaseModel):
    id: str
    status: Literal["queued", "duplicate", "corrected"]
    split: Split
