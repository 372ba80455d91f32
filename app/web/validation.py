"""Pydantic's findings about a request, as messages of our own."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.errors import SCREENFUL, Invalid
from app.text import clean
from app.web.bodies import MANY, ONE
from app.wording.message import Field, Message, Place


def refusal_of(findings: Sequence[Mapping[str, Any]]) -> Invalid:
    return Invalid.of(*map(_placed, findings[:SCREENFUL]))


def _placed(finding: Mapping[str, Any]) -> Message:
    source, *path = (part for part in finding["loc"] if part not in {ONE.tag, MANY.tag})  # Source is "body" or "query".
    match path:
        case ["items", int() as index, *within] if within:
            return _message(finding, source, within).at(Place("items", index))
    return _message(finding, source, path)


def _message(finding: Mapping[str, Any], source: str, path: Sequence[str | int]) -> Message:
    kind, context = finding["type"], finding.get("ctx", {})
    if kind == "json_invalid":
        hint = "{cause}, at character {character}."
        return Message("bad_json", "The body is not valid JSON.", hint=hint, cause=context["error"], character=path[0])
    field = Field(".".join(clean(str(part)[:100]) for part in path) or source)
    if field.path == "body" and kind != "value_error":
        hint = "Send it with the header Content-Type: application/json."
        return Message("not_an_object", "The body must be a JSON object.", hint=hint)
    match kind:
        case "missing":
            return Message("missing_field", "{field}: Field required.", field=field)
        case "extra_forbidden":
            hint = "Check its spelling against /docs, or leave it out."
            return Message("unknown_field", "{field} is not a field here.", hint=hint, field=field)
        case "greater_than_equal":
            return Message("too_small", "{field} must be at least {limit}.", field=field, limit=context["ge"])
        case "less_than_equal":
            return Message("too_large", "{field} must be at most {limit}.", field=field, limit=context["le"])
    cause = clean(finding["msg"].removeprefix("Value error, "))
    return Message(
        "bad_value", "{field} is not valid.", hint="{cause}.", field=field, cause=cause[:1].upper() + cause[1:]
    )
