"""A Label Studio annotation, as its exports and its webhook both give it."""

from typing import Any, NamedTuple

ID_PREFIX = "label-studio:"


class Annotation(NamedTuple):
    """What an export and a webhook both say of an annotation, not yet checked."""

    id: Any
    annotator: Any  # The user's number, which is all that a webhook tells.
    created_at: Any
    choices: dict[str, Any]  # By question. Empty if the task was skipped.


def read_annotation(item: dict[str, Any]) -> Annotation:
    by = item.get("completed_by")
    annotator = by.get("id") or by.get("email") if isinstance(by, dict) else by
    return Annotation(item.get("id"), annotator, item.get("created_at"), _choices(item))


def _choices(annotation: dict[str, Any]) -> dict[str, Any]:
    results = [] if annotation.get("was_cancelled") else objects_in(annotation.get("result"))
    return {
        str(result.get("from_name", "label")): result["value"]["choices"]
        for result in results
        if isinstance(result.get("value"), dict) and result["value"].get("choices")
    }


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
