"""Annotations as labels. One that can never be accepted is logged and passed over, since nobody reads the answer."""

import logging
from collections import Counter
from typing import Any

from pydantic import BaseModel, ValidationError

from app.errors import Conflict, Invalid
from app.files.label_studio import ID_PREFIX, Annotation, read_annotation
from app.labels.intake import submit
from app.labels.schemas import Label, Text
from app.labels.withdrawal import withdraw_case
from app.web.adapters.label_studio.question import Question, read_question
from app.web.context import Context
from app.web.validation import refusal_of

logger = logging.getLogger(__name__)

ANSWERED = {"ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED"}
DELETED = {"ANNOTATION_DELETED", "ANNOTATIONS_DELETED"}


class Delivery(BaseModel):
    """What the other fields hold depends on the action, and an unknown action is no error."""

    action: Text
    annotation: Any = None
    annotations: Any = None
    task: Any = None
    project: Any = None


def receive(context: Context, delivery: Delivery) -> Counter[str]:
    """How many annotations had each outcome."""
    if delivery.action not in ANSWERED | DELETED:
        return Counter()
    sent = _listed(delivery.annotation or delivery.annotations)
    annotations = [read_annotation(item if isinstance(item, dict) else {}) for item in sent]
    if delivery.action in DELETED:
        return _withdraw(context, annotations)
    tasks = _listed(delivery.task)
    try:
        question = _question(context, delivery, whole=0 < len(tasks) == len(annotations))
    except Invalid as cause:
        logger.warning("Label Studio's %s was not accepted. %s", delivery.action, cause)
        return Counter(refused=max(1, len(annotations)))
    return Counter(_take(context, question, *pair) for pair in zip(annotations, tasks, strict=True))


def _question(context: Context, delivery: Delivery, *, whole: bool) -> Question:
    configuration = delivery.project.get("label_config") if isinstance(delivery.project, dict) else None
    if not whole or not isinstance(configuration, str):
        raise Invalid("no_payload", "It lacks its annotation, task or project. Turn on the webhook's Send payload.")
    return read_question(configuration, context.service.settings.label_studio_question)


def _take(context: Context, question: Question, annotation: Annotation, task: Any) -> str:
    """In a transaction of its own, so that a refusal leaves nothing behind and spares the others."""
    if question.name not in annotation.choices:
        return "withdrawn" if _withdraw(context, [annotation])["withdrawn"] else "ignored"
    try:
        label = _label(question, annotation, task)
        with context.writing() as connection:
            return submit(connection, context.caller, [label], context.service.settings)[0].status
    except (Conflict, Invalid) as cause:
        logger.warning("Label Studio's annotation %s was not accepted. %s", _number(annotation), cause)
        if isinstance(cause, Invalid):
            _withdraw(context, [annotation])  # The annotator has changed the choice, so the old label is wrong.
        return "refused"


def _label(question: Question, annotation: Annotation, task: Any) -> Label:
    choices, number = annotation.choices[question.name], _number(annotation)
    if number is None:
        raise Invalid("no_annotation_id", "It has no id.")
    if not (isinstance(choices, list) and len(choices) == 1):
        raise Invalid("not_one_choice", "It must have a single choice.")
    try:
        return Label(
            id=f"{ID_PREFIX}{number}",
            text=question.text(task),
            label=choices[0],
            officer=annotation.annotator and str(annotation.annotator),
            occurred_at=annotation.created_at,
        )
    except ValidationError as error:  # Its own wording would quote the input.
        raise refusal_of(error.errors()) from None


def _withdraw(context: Context, annotations: list[Annotation]) -> Counter[str]:
    with context.writing() as connection:
        found = [withdraw_case(connection, context.caller, f"{ID_PREFIX}{_number(each)}") for each in annotations]
    return Counter("withdrawn" if was_labelled else "ignored" for was_labelled in found)


def _number(annotation: Annotation) -> int | None:
    return annotation.id if type(annotation.id) is int else None


def _listed(value: Any) -> list[Any]:
    """An action on many annotations has lists under the same keys."""
    return value if isinstance(value, list) else [value] if value else []
