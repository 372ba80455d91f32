"""A moderator's verdict on a comment: a report for an officer to confirm or, where it is trusted, a label."""

import json
from contextlib import suppress

from sqlalchemy import Connection, select

from app.access.roles import Caller, Right
from app.database.tables import cases, reports, texts
from app.desk.inbox import MAX_LINK_LENGTH, WAITING, Report, receive
from app.errors import Invalid
from app.labels.classes import Classes
from app.labels.intake import submit
from app.labels.rules import check_id, check_text
from app.labels.schemas import Label
from app.settings import ServiceSettings
from app.text import clean, digest, name_key
from app.web.adapters.perspective.schemas import SuggestCommentScoreRequest
from app.web.adapters.perspective.scores import classes_of
from app.web.context import Context

HIGH = 0.5  # From this score on, the comment has the attribute.


def take_suggestion(context: Context, request: SuggestCommentScoreRequest) -> None:
    settings = context.service.settings
    if settings.trust_suggestions:
        context.caller.require(Right.LABEL)
    check_text("comment.text", request.comment.text, settings)
    classes_of(request.attribute_scores, settings)
    if request.do_not_store:
        return
    with context.writing() as connection:
        if settings.trust_suggestions:
            _label(connection, context.caller, request, settings)
        else:
            _report(connection, request, settings)


def _case_id(connection: Connection, request: SuggestCommentScoreRequest, settings: ServiceSettings) -> str | None:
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
    stored = {
        row.public_id: row.text
        for table in (reports, cases)
        for row in connection.execute(
            select(table.c.public_id, texts.c.text)
            .outerjoin_from(table, texts)
            .where(table.c.public_id.in_([token, own]))
        )
    }
    return own if own in stored or stored.get(token) not in {None, text} else token


def _report(connection: Connection, request: SuggestCommentScoreRequest, settings: ServiceSettings) -> None:
    """A second thought changes what the officer is told, for as long as the report waits. It undoes no decision."""
    source = _source(request)
    report = Report(text=request.comment.text, id=_case_id(connection, request, settings), link=source)
    [receipt] = receive(connection, [report], settings)
    if receipt.status == "duplicate":
        connection.execute(reports.update().where(reports.c.public_id == receipt.id, WAITING).values(link=source))


def _source(request: SuggestCommentScoreRequest) -> str:
    """The scores and, where Coral tells it, the comment's address."""
    parts = [f"{name} = {scores.value:g}" for name, scores in request.attribute_scores.items()]
    for entry in request.context.entries[:1]:
        with suppress(ValueError, KeyError, TypeError, RecursionError):  # Other clients send an article here.
            parts.append(clean(json.loads(entry.text)["url"]))
    return " · ".join(parts)[:MAX_LINK_LENGTH]


def _label(
    connection: Connection, caller: Caller, request: SuggestCommentScoreRequest, settings: ServiceSettings
) -> None:
    """The first class that fits the scores, unless the case has one that does: an officer may have been more exact."""
    known = Classes(connection)
    fitting = _fitting(request, known, settings)
    case_id = _case_id(connection, request, settings)
    current = connection.scalar(select(cases.c.class_id).where(cases.c.public_id == case_id))
    name = next((name for name in fitting if current and known.find(name) == current), fitting[0])
    label = Label(text=request.comment.text, label=name, id=case_id)
    submit(connection, caller, [label], settings)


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
