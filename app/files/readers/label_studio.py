"""Label Studio's exports. JSON-MIN and CSV are tables with a row per annotation; full JSON is flattened to match."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.errors import Invalid
from app.files.columns import column_key, role_of
from app.files.label_studio import ID_PREFIX, objects_in, read_annotation
from app.files.table import Record, Table
from app.wording.message import Message, Place

_OWN = ("annotation_id", "annotator", "created_at")


def is_task(item: dict[str, Any]) -> bool:
    return isinstance(item.get("data"), dict) and isinstance(item.get("annotations"), list)


def flatten(tasks: list[tuple[Place, Any]]) -> tuple[list[tuple[Place, Any]], list[str]]:
    """An object for each annotation, or for a task that has none; and the names of the questions answered."""
    answered = [
        (place, task["data"], annotation.get("was_cancelled"), read_annotation(annotation))
        for place, task in tasks
        for annotation in objects_in(task["annotations"]) or [{}]
    ]
    questions = list(dict.fromkeys(question for *_, annotation in answered for question in annotation.choices))
    reserved = {column_key(name) for name in (*_OWN, *questions)}
    items = []
    for place, data, was_cancelled, annotation in answered:
        own = None if was_cancelled else annotation.id, annotation.annotator, annotation.created_at
        item = {question: annotation.choices.get(question) for question in questions}
        item |= dict(zip(_OWN, own, strict=True))
        item |= {f"data.{name}" if column_key(name) in reserved else name: value for name, value in data.items()}
        items.append((place, item))
    return items, questions


def with_roles(table: Table, questions: list[str]) -> Table:
    """Mark the choices of a flattened export, and its text if the tasks have no other data."""
    header, table.choice_columns = table.header or [], range(len(questions))
    if len(header) == len(questions) + len(_OWN) + 1:
        table.known_columns["text"] = len(header) - 1
    if len(questions) > 1:
        # A column of the task's own data must not pass for the annotator's answer.
        table.header = [
            f"data.{name}" if index >= len(questions) and role_of(name) == "label" else name
            for index, name in enumerate(header)
        ]
    return table


def read_label_studio(table: Table, *, keeps_empty: bool) -> Table | None:
    """The answered rows, under the ids that the webhook gives them. In a form, ticking nothing can be an answer."""
    column, annotator = table.column("annotation_id"), table.column("annotator")
    if column is None or annotator is None:
        return None

    def number_of(record: Record) -> str:
        is_empty = table.choice_columns is not None and not any(map(record.cell, table.choice_columns))
        return "" if is_empty and not (keeps_empty and table.choice_columns) else record.cell(column)

    def answered() -> Iterator[Record]:
        for record in table.records():
            if number := number_of(record):
                yield record._replace(cells=[*record.cells[:column], ID_PREFIX + number, *record.cells[column + 1 :]])
            elif record.fault:
                yield record

    if next(answered(), None) is None:
        raise Invalid("no_annotations", "The Label Studio export has no annotation with a choice.")
    count = sum(not number_of(record) for record in table.records())
    skipped = Message(
        "annotations_skipped",
        "Skipped as cancelled or without a choice: {count} of Label Studio's entries.",
        count=count,
    )
    known = table.known_columns | {"id": column, "officer": annotator}
    notes = [*table.notes, skipped] if count else table.notes
    return replace(table, records=answered, notes=notes, known_columns=known, is_label_studio=True)
