"""Why settings are refused. Pydantic's own sentences are repeated here, so that an application can translate them."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from pydantic import ValidationError

from cl_engine.errors import SettingsError


def unknown_setting(name: str, known: Iterable[str]) -> SettingsError:
    choices = ", ".join(known)
    return SettingsError(
        "unknown_setting", "There is no setting {name!r}. Choose from {choices}.", name=name, choices=choices
    )


def refusal_of(error: ValidationError) -> SettingsError:
    return reduce(
        lambda first, second: SettingsError("bad_settings", "{first} {second}", first=first, second=second),
        map(_refusal, error.errors()),
    )


def _refusal(finding: Mapping[str, Any]) -> SettingsError:
    values = {"setting": f"{'.'.join(map(str, finding['loc']))}={finding['input']}"}
    # Each of the kinds below has one value in its context. It stays text, since it is typed as it is shown.
    limit = str(next(iter(finding.get("ctx", {}).values()), "")).removesuffix(".0")
    match finding["type"]:
        case "greater_than_equal":
            return SettingsError(
                "setting_too_small",
                "{setting}: Input should be greater than or equal to {limit}.",
                limit=limit,
                **values,
            )
        case "greater_than":
            return SettingsError(
                "setting_not_above", "{setting}: Input should be greater than {limit}.", limit=limit, **values
            )
        case "less_than_equal":
            return SettingsError(
                "setting_too_large", "{setting}: Input should be less than or equal to {limit}.", limit=limit, **values
            )
        case "less_than":
            return SettingsError(
                "setting_not_below", "{setting}: Input should be less than {limit}.", limit=limit, **values
            )
        case "literal_error" if " or " in limit:
            values["choices"], _, values["last"] = limit.rpartition(" or ")
            return SettingsError("setting_not_a_choice", "{setting}: Input should be {choices} or {last}.", **values)
    return SettingsError(
        "bad_setting", "{setting}: This value does not fit.", hint="{cause}.", cause=finding["msg"], **values
    )
