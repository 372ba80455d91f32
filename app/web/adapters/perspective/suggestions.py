"""A moderator's verdict on a comment: a report for an officer to confirm or, where it is trusted, a label."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.access.roles import Right
from app.desk.inbox import MAX_LINK_LENGTH, Report, change_link, receive
from app.errors import Invalid
from app.labels.classes import Classes
from app.labels.form import Form
from app.labels.history import choices_of
from app.labels.intake import submit
from app.labels.rules import check_id, check_text
from app.labels.schemas import Label
from app.labels.texts import texts_by_id
from app.settings import ServiceSettings
from app.text import clean, digest, name_key
from app.web.adapters.perspective.schemas import SuggestCommentScoreRequest
from app.web.adapters.perspective.scores import classes_of
from app.web.context import Context

HIGH = 0.5  # From this score on, the comment has the attribute.


def take_suggestion(context: Context, request: SuggestCommentScoreRequest) -> None:
    settings, text = context.service.settings, request.comment.text
    if settings.trust_suggestions:
        context.caller.require(Right.LABEL)
    check_text("comment.text", text, settings)
    classes_of(request.attribute_scores, settings)
    if request.do_not_store:
        return
    with context.writing() as connection:
        case_id = _case_id(request, settings, partial(texts_by_id, connection, prefer="case"))
        if settings.trust_suggestions:
            form = Form(connection)
            known = form.first.classes
            fitting, current = (
                _fitting(request, known, settings),
                choices_of(connection, form, case_id).get(form.first.id),
            )
            # A case keeps a class that fits the scores, since an officer may have been more exact.
            name = next((name for name in fitting if current and known.find(name) in current.class_ids), fitting[0])
            submit(connection, context.caller, [Label(text=text, label=name, id=case_id)], settings)
        else:
            source = _source(request)
            [receipt] = receive(connection, [Report(text=text, id=case_id, link=source)], settings)
            if receipt.status == "duplicate":  # New scores change what the officer is told, but undo no decision.
                change_link(connection, receipt.id, source)


def _case_id(
    request: SuggestCommentScoreRequest,
    settings: ServiceSettings,
    look_up: Callable[[list[str]], dict[str, str | None]],
) -> str | None:
    """The token, which Coral makes for one comment. A widget sends one for a whole visit, so other texts get their own.

    An erased token stays refused, since nothing tells any more which text it stood for.
    """
    token, text = request.client_token, request.comment.text
    if not token:
        return None
    own = f"perspective:{digest(json.dumps([token, text]))[:24]}"
    try:
        check_id("clientToken", token, settings)
    except Invalid:
        return own
    stored = look_up([token, own])
    return own if own in stored or stored.get(token) not in {None, text} else token


def _source(request: SuggestCommentScoreRequest) -> str:
    """The scores and, where Coral tells it, the comment's address."""
    parts = [f"{name} = {scores.value:g}" for name, scores in request.attribute_scores.items()]
    for entry in request.context.entries[:1]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):  # Other clients send an article here.
            parts.append(clean(json.loads(entry.text)["url"]))
    return " · ".join(parts)[:MAX_LINK_LENGTH]


def _fitting(request: SuggestCommentScoreRequest, known: Classes, settings: ServiceSettings) -> list[str]:
    """The classes that are in every attribute with a high score and in none with a low one."""
    classes = classes_of(request.attribute_scores, settings)
    high = {name: scores.value >= HIGH for name, scores in request.attribute_scores.items()}
    if not any(high.values()):
        return [settings.harmless_class]

    def identity(name: str) -> int | str:
        return known.find(name) or name_key(name)

    members = {attribute: set(map(identity, names)) for attribute, names in classes.items()}
    fitting = [
        name
        for name in classes[next(filter(high.get, classes))]
        if all((identity(name) in members[attribute]) == high[attribute] for attribute in classes)
    ]
    if not fitting:
        raise Invalid(
            "no_single_class",
            "attributeScores fit no single class, and a case has one label. Suggest one attribute at a time.",
        )
    return fitting
