"""A moderator's verdict on a comment: a report for an officer to confirm or, where it is trusted, a label."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.access.roles import Right
from app.desk.inbox import Report, change_link, receive
from app.errors import Invalid
from app.labels.form import Form
from app.labels.history import choices_of
from app.labels.intake import submit
from app.labels.particulars import MAX_LINK_LENGTH
from app.labels.rules import check_id, check_text
from app.labels.texts import texts_by_id
from app.settings import ServiceSettings
from app.text import clean, digest
from app.web.adapters.answers import as_label
from app.web.adapters.perspective.attributes import names_of
from app.web.adapters.perspective.implied import ImpliedAnswers
from app.web.adapters.perspective.schemas import SuggestCommentScoreRequest
from app.web.context import Context

HIGH = 0.5  # From this score on, the comment has the attribute.


def take_suggestion(context: Context, request: SuggestCommentScoreRequest) -> None:
    settings, text = context.service.settings, request.comment.text
    if settings.trust_suggestions:
        context.caller.require(Right.LABEL)
    check_text("comment.text", text, settings)
    names_of(request.attribute_scores, settings)
    if request.do_not_store:
        return
    with context.writing() as connection:
        case_id = _case_id(request, settings, partial(texts_by_id, connection, prefer="case"))
        if settings.trust_suggestions:
            form = Form(connection)
            high = {name: scores.value >= HIGH for name, scores in request.attribute_scores.items()}
            if answers := ImpliedAnswers(form, choices_of(connection, form, case_id), high, settings).changed_answers():
                submit(connection, context.caller, [as_label(form, answers, text=text, id=case_id)], settings)
        else:
            link = _link(request)
            [receipt] = receive(connection, context.caller, [Report(text=text, id=case_id, link=link)], settings)
            if receipt.status == "duplicate":  # New scores change what the officer is told, but undo no decision.
                change_link(connection, receipt.id, link)


def _case_id(
    request: SuggestCommentScoreRequest,
    settings: ServiceSettings,
    look_up: Callable[[list[str]], dict[str, str | None]],
) -> str | None:
    """The client's token, or an id made from token and text if the token is unusable or already names another text.

    Coral makes a token for each comment, but a widget sends one for a whole visit. An erased token stays refused, since
    nothing tells any more which text it stood for.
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


def _link(request: SuggestCommentScoreRequest) -> str:
    """What the report shows as its link: the scores and, where Coral tells it, the comment's address."""
    parts = [f"{name} = {scores.value:g}" for name, scores in request.attribute_scores.items()]
    for entry in request.context.entries[:1]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):  # Other clients send an article here.
            parts.append(clean(json.loads(entry.text)["url"]))
    return " · ".join(parts)[:MAX_LINK_LENGTH]
