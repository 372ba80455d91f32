"""The service's settings, from `--set` and from REPLAYDESK_* variables."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from app.errors import Invalid
from app.text import name_key
from app.wording.engine import message_of
from cl_engine.refusals import refusal_of, unknown_setting
from cl_engine.settings import Group, Settings

PREFIX = "REPLAYDESK_"

PeriodUnit = Literal["day", "week", "month", "quarter", "year"]


def _commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _count_or_all(value: object) -> object:
    """Pydantic would refuse a wrong value once for each half of the union."""
    if value != "all" and not str(value).isdecimal():
        raise ValueError("give a number from 0 up, or all")
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_commas)]
CountOrAll = Annotated[int | Literal["all"], BeforeValidator(_count_or_all)]


class LabelRules(Group):
    """What decides whether and how a label is stored. A server records its rules, and `import` follows them."""

    holdout: float = Field(0.1, ge=0, lt=1, description="Share of labels held out for measuring.")
    period: PeriodUnit = Field("month", description="The length of a period.")
    classes: Names = Field((), description="The only classes allowed, separated by commas.")
    max_classes: int = Field(200, ge=1)
    max_text_length: int = Field(20_000, ge=1)
    max_name_length: int = Field(100, ge=1, le=500, description="For a label, id, period or officer.")
    second_opinion_share: float = Field(0, ge=0, le=1, description="Share of new cases drawn for a second opinion.")


class TrainerRules(Group):
    """A server that trains records them, and `rebuild` follows them."""

    keep_versions: int = Field(10, ge=2, description="Recent versions kept, besides the periods' ends.")
    keep_period_ends: CountOrAll = Field(12, description="The latest periods whose last version keeps its weights.")
    alert_drop: float = Field(0.1, gt=0, description="The least fall in held-out F1 that raises an alert.")
    watch_officers: bool = Field(False, description="Name an officer whose labels contradict the predictions.")
    search_doubtful: bool = Field(True, description="Search for doubtful labels in the background.")
    run_tuner: bool = Field(True, description="With the preset accurate, tune here unless another tuner runs.")
    lease_seconds: float = Field(8, ge=1, description="How long a silent trainer keeps its lease.")


class ServiceSettings(LabelRules, TrainerRules):
    max_items: int = Field(1000, ge=1, description="Texts, labels or reports in one request.")
    max_body_bytes: int = Field(10_000_000, ge=1)
    max_waiting: int = Field(32, ge=1, description="Requests that may wait for the model before the answer is 503.")
    wanted_precision: float = Field(0.9, gt=0, lt=1, description="How often answers not marked uncertain are right.")
    blind_share: float = Field(0.1, ge=0, le=1, description="Share of reports shown without a suggestion.")
    claim_seconds: float = Field(300, gt=0, le=86_400, description="How long an idle officer keeps a report.")
    perspective: dict[str, Names] = Field({}, description="perspective.ATTRIBUTE=CLASS,KEY:CLASS")
    harmless_class: str = Field("", description="The label that a low score from a Perspective client means.")
    trust_suggestions: bool = Field(False, description="Take Perspective clients' scores as labels, not as reports.")
    label_studio_question: str = Field("", description="The Choices tag for the label, if a project has several.")

    @field_validator("trust_suggestions")
    @classmethod
    def _low_scores_have_a_class(cls, trusted: bool, others: ValidationInfo) -> bool:
        mapped = {name_key(name) for names in others.data.get("perspective", {}).values() for name in names}
        harmless = name_key(others.data.get("harmless_class", ""))
        # For a question that is named by its key, a low score may mean "none" or the only other class.
        all_keyed = bool(mapped) and all(":" in name for name in mapped)
        if trusted and (harmless in mapped or not (harmless or all_keyed)):
            raise ValueError("also set harmless_class, to a class that no perspective.ATTRIBUTE names")
        return trusted


class Given(NamedTuple):
    """The settings that the operator named, not yet validated."""

    service: dict[str, Any]
    learner: dict[str, str]


def gather(flags: Mapping[str, str], environment: Mapping[str, str] = os.environ) -> Given:
    """Sort the settings by whom they are for. A flag beats a variable; `replay.size` is REPLAYDESK_REPLAY_SIZE."""
    learner_names = list(Settings().flat())
    service_names = [name for name in ServiceSettings.model_fields if name != "perspective"]
    variables = {PREFIX + name.replace(".", "_").upper(): name for name in service_names + learner_names}
    attribute_prefix = f"{PREFIX}PERSPECTIVE_"
    variables |= {
        variable: f"perspective.{variable.removeprefix(attribute_prefix)}"
        for variable in environment
        if variable.startswith(attribute_prefix)
    }
    values = {name: environment[variable] for variable, name in variables.items() if environment.get(variable)}
    given = Given({}, {})
    for name, value in {**values, **flags}.items():
        if name in learner_names:
            given.learner[name] = value
        elif name in service_names:
            given.service[name] = value
        elif name.startswith("perspective."):
            given.service.setdefault("perspective", {})[name.partition(".")[2].upper()] = value
        else:
            known = [*service_names, "perspective.ATTRIBUTE", *learner_names]
            raise Invalid.of(message_of(unknown_setting(name, known)))
    return given


Kind = TypeVar("Kind", bound=Group)


def validated(kind: type[Kind], values: Mapping[str, object]) -> Kind:
    """Those of the values that `kind` has, checked."""
    try:
        return kind.model_validate({name: value for name, value in values.items() if name in kind.model_fields})
    except ValidationError as error:
        raise Invalid.of(message_of(refusal_of(error))) from None


def overridden(kind: type[Kind], recorded: Group, flags: Mapping[str, str]) -> Kind:
    """A command's settings: the rules that a server recorded, except where a variable or a flag says otherwise."""
    return validated(kind, dict(recorded) | gather(flags).service)
