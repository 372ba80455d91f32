"""Annotations as labels. One that can never be accepted is logged and passed over, since nobody reads the answer."""

import logging
from collections import Counter
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from app.errors import Conflict, Invalid
from app.files.label_studio import ID_PREFIX, Annotation, read_annotation
from app.labels.form import Form
from app.labels.history import choices_of
from app.labels.intake import submit
from app.labels.schemas import Label, Text
from app.labels.texts import texts_by_id
from app.labels.withdrawal import withdraw_case
from app.web.adapters.answers import as_label
from app.web.adapters.label_studio.project import Project, read_project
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
    sent = [item if isinstance(item, dict) else {} for item in _listed(delivery.annotation or delivery.annotations)]
    if delivery.action in DELETED:
        return _withdraw(context, list(map(read_annotation, sent)))
    tasks = _listed(delivery.task)
    try:
        project = _project(context, delivery, whole=0 < len(tasks) == len(sent))
    except Invalid as cause:
        logger.warning("Label Studio's %s was not accepted. %s", delivery.action, cause)
        return Counter(refused=max(1, len(sent)))
    return Counter(_take(context, project, *pair) for pair in zip(sent, tasks, strict=True))


def _project(context: Context, delivery: Delivery, *, whole: bool) -> Project:
    configuration = delivery.project.get("label_config") if isinstance(delivery.project, dict) else None
    if not whole or not isinstance(configuration, str):
        raise Invalid("no_payload", "It lacks its annotation, task or project. Turn on the webhook's Send payload.")
    with context.reading() as connection:
        form = Form(connection)
    return read_project(configuration, form, context.service.settings.label_studio_question)


def _take(context: Context, project: Project, sent: dict[str, Any], task: Any) -> str:
    """In a transaction of its own, so that a refusal leaves nothing behind and spares the others."""
    annotation = read_annotation(sent)
    is_skipped = sent.get("was_cancelled") or not isinstance(sent.get("result"), list)
    try:
        answers = {} if is_skipped else project.answers(annotation.choices)  # A skipped task is not "none".
        if all(answer is None for answer in answers.values()):
            return _take_back(context, project, annotation)
        label = _label(project, annotation, project.text(task), answers)
        with context.writing() as connection:
            receipts = submit(connection, context.caller, [label], context.service.settings, dropped=Counter())
    except (Conflict, Invalid) as cause:
        logger.warning("Label Studio's annotation %s was not accepted. %s", _number(annotation), cause)
        if isinstance(cause, Invalid):  # The annotator has changed a choice, so the old ones are wrong.
            with suppress(Invalid):  # The same cause, such as the officer's name, may stop this too.
                _take_back(context, project, annotation)
        return "refused"
    if not receipts:  # The project does not ask what its questions depend on.
        logger.warning("Label Studio's annotation %s answers no question that applies.", _number(annotation))
    return receipts[0].status if receipts else "ignored"


def _label(project: Project, annotation: Annotation, text: str, answers: dict[str, Any]) -> Label:
    if _number(annotation) is None:
        raise Invalid("no_annotation_id", "It has no id.")
    fields = {"id": _case_id(annotation), "officer": _officer(annotation), "occurred_at": annotation.created_at}
    try:
        return as_label(project.form, answers, text=text, **fields)
    except ValidationError as error:  # Its own wording would quote the input.
        raise refusal_of(error.errors()) from None


def _take_back(context: Context, project: Project, annotation: Annotation) -> str:
    """Take back the case's answers to the project's questions. A case that has no others is withdrawn."""
    case_id, keys = _case_id(annotation), {question.id: question.key for question in project.tags}
    with context.writing() as connection:
        answered = choices_of(connection, Form(connection), case_id).keys()
        if answered.isdisjoint(keys):
            return "ignored"
        if answered <= keys.keys():
            withdraw_case(connection, context.caller, case_id)
        else:
            text = texts_by_id(connection, [case_id], prefer="case")[case_id]
            answers = dict.fromkeys(keys[id] for id in answered if id in keys)
            label = Label(id=case_id, text=text or "", answers=answers, officer=_officer(annotation))
            submit(connection, context.caller, [label], context.service.settings)
    return "withdrawn"


def _withdraw(context: Context, annotations: list[Annotation]) -> Counter[str]:
    with context.writing() as connection:
        found = [withdraw_case(connection, context.caller, _case_id(each)) for each in annotations]
    return Counter("withdrawn" if was_labelled else "ignored" for was_labelled in found)


def _case_id(annotation: Annotation) -> str:
    return f"{ID_PREFIX}{_number(annotation)}"


def _officer(annotation: Annotation) -> str | None:
    return str(annotation.annotator) if annotation.annotator else None


def _number(annotation: Annotation) -> int | None:
    return annotation.id if type(annotation.id) is int else None


def _listed(value: Any) -> list[Any]:
    """An action on many annotations has lists under the same keys."""
    return value if isinstance(value, list) else [value] if value else []
