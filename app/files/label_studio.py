"""Label Studio's exports. JSON-MIN and CSV are tables with a row per annotation; full JSON is flattened to match."""

from dataclasses import replace
from typing import Any, NamedTuple

from app.files.columns import key, role_of
from app.files.table import Record, Table

ID_PREFIX = "label-studio:"
_OWN = ("annotation_id", "annotator", "created_at")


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


def is_task(item: dict[str, Any]) -> bool:
    return isinstance(item.get("data"), dict) and isinstance(item.get("annotations"), list)


def flatten(tasks: list[tuple[str, Any]]) -> tuple[list[tuple[str, Any]], list[str]]:
    """An object for each annotation, or for a task that has none; and the names of the questions answered."""
    answered = [
        (place, task["data"], read_annotation(annotation))
        for place, task in tasks
        for annotation in _objects(task["annotations"]) or [{}]
    ]
    questions = list(dict.fromkeys(question for *_, annotation in answered for question in annotation.choices))
    reserved = {key(name) for name in (*_OWN, *questions)}
    items = []
    for place, data, (number, annotator, created_at, choices) in answered:
        own = number if choices else None, annotator, created_at
        item = {question: choices.get(question) for question in questions} | dict(zip(_OWN, own, strict=True))
        item |= {f"data.{name}" if key(name) in reserved else name: value for name, value in data.items()}
        items.append((place, item))
    return items, questions


def with_roles(table: Table, questions: list[str]) -> Table:
    """Mark the label and the text of a flattened export where each is the only one of its kind."""
    header = table.header or []
    if len(questions) == 1:
        table.known_columns["label"] = 0
    if len(header) == len(questions) + len(_OWN) + 1:
        table.known_columns["text"] = len(header) - 1
    if len(questions) > 1:
        # A column of the task's own data must not pass for the annotator's answer.
        table.header = [
            f"data.{name}" if index >= len(questions) and role_of(name) == "label" else name
            for index, name in enumerate(header)
        ]
    return table


def annotations_only(table: Table) -> Table:
    """If the table is Label Studio's, keep its answered rows, under the ids that its webhook gives them."""
    header = table.header or []
    if "annotation_id" not in header or "annotator" not in header:
        return table
    column = header.index("annotation_id")
    records = [
        Record(record.place, [*record.cells[:column], ID_PREFIX + record.cell(column), *record.cells[column + 1 :]])
        for record in table.records
        if record.cell(column)
    ]
    skipped = len(table.records) - len(records)
    notes = [f"Skipped as cancelled or without a choice: {skipped:,} of Label Studio's entries."] if skipped else []
    known = table.known_columns | {"id": column, "officer": header.index("annotator")}
    return replace(table, records=records, notes=table.notes + notes, known_columns=known)


def _choices(annotation: dict[str, Any]) -> dict[str, Any]:
    results = [] if annotation.get("was_cancelled") else _objects(annotation.get("result"))
    return {
        str(result.get("from_name", "label")): result["value"]["choices"]
        for result in results
        if isinstance(result.get("value"), dict) and result["value"].get("choices")
    }


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
