"""Putting the model card together, from one transaction."""

import re
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, select

from app.automation.automator import Automator
from app.automation.report import is_in_use, read_automation
from app.database.tables import now, versions
from app.labels.form import Form, Question
from app.metrics.agreement import OfficerAgreement, agreements
from app.metrics.report import Metrics, read_metrics
from app.model_card.learned import Known, read_known
from app.model_card.limits import automation_limits, general_limits, question_limits, state_limits
from app.model_card.schemas import ClassCard, HeldOutScores, Limit, ModelCard, QuestionCard, ServedModel
from app.wording.audiences import Audience
from app.wording.message import Message
from cl_engine import Settings

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")


def read_card(connection: Connection, automator: Automator, audience: Audience) -> ModelCard:
    form, snapshot = Form(connection), automator.serving.snapshot
    version, settings = snapshot.version, snapshot.classifier.settings
    known, agreed = read_known(connection, version), agreements(connection, form)
    metrics = {each.id: read_metrics(connection, audience, each.key) for each in form.questions}
    automation = read_automation(connection, automator) if is_in_use(connection) else None
    limits = [
        *state_limits(connection, metrics[form.first.id], version),
        *(automation_limits(automation) if automation else ()),
        *general_limits(settings, known.data),
    ]
    return ModelCard(
        made_at=now(),
        model=ServedModel(
            version=version,
            created_at=connection.scalar(select(versions.c.created_at).where(versions.c.version == version)),
            preset=settings.preset,
            features=settings.features,
            encoder=hub_name(settings),
            tuned_on=len(encoder.seen) if (encoder := snapshot.classifier.encoder) and encoder.is_tuned else None,
            model=settings.model,
            strategy=settings.strategy,
        ),
        scored_version=metrics[form.first.id].evaluated_version,
        data=known.data,
        has_form=not form.is_plain,
        questions=[_question(each, known, metrics[id], agreed[id], audience) for id, each in form.by_id.items()],
        automation=automation,
        limits=_worded(limits, audience),
    )


def hub_name(settings: Settings) -> str | None:
    """A folder's path tells about the machine, and the card is handed to outsiders."""
    is_public = _HUB_NAME.fullmatch(settings.encoder) and not Path(settings.encoder).exists()
    return settings.encoder if is_public and settings.has_encoder else None


def _question(
    question: Question, known: Known, metrics: Metrics, agreement: OfficerAgreement, audience: Audience
) -> QuestionCard:
    learned, held_out = (known.labels[question.id, split] for split in ("train", "test"))
    is_weighted = any(each.weighted for each in [*metrics.periods, *metrics.historical_periods])
    card = QuestionCard(
        key=question.key,
        kind=question.kind,
        title=question.title,
        retired=question.retired,
        learned=known.answers[question.id, "train"],
        held_out=known.answers[question.id, "test"],
        classes={
            question.classes.names[id]: ClassCard(learned=learned[id], held_out=held_out[id])
            for id in [*question.listed, *sorted(learned + held_out)]
        },
        scores=HeldOutScores.model_validate(dict(metrics, weighted=is_weighted, suggestions=metrics.agreement)),
        agreement=agreement,
        limits=[],
    )
    card.limits = _worded(question_limits(card, metrics.alert), audience)
    return card


def _worded(messages: Iterable[Message], audience: Audience) -> list[Limit]:
    return [Limit(code=each.code, text=audience.word(each)) for each in messages]
