"""The document of GET /automation, and what each precision would automate."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.automation.automator import Automator
from app.automation.policy import POLICY, Auditing, is_on
from app.automation.stops import Stop, waiting_audits, why_stopped
from app.automation.thresholds import ClassEvidence
from app.automation.watches import Evidence
from app.database.tables import automatic_decisions, now, reports
from app.labels.form import Form
from app.metrics.decisions import DecisionFigures, decision_figures, read_groups
from app.metrics.figures import Interval
from app.metrics.intervals import wilson

RECENT_DAYS = 30
PRECISIONS = [*(percent / 100 for percent in range(50, 100)), 0.995, 0.999]


class Estimate(BaseModel):
    """From the model's predictions made before learning."""

    wanted_precision: float
    threshold: float | None = Field(None, description="The least confidence. Null while the evidence is not enough.")
    share: float = Field(0, description="Of all reports, those of this class that reach it. It includes the audits.")
    precision: float | None = Field(None, description="Of the predictions that reach it.")
    precision_interval: Interval | None = None


class ClassAutomation(Estimate):
    state: Literal["automatic", "stopped", "too_little_evidence", "gone_wrong"] = Field(
        description="`gone_wrong`: the model has been wrong too often of late, and has to earn its threshold anew."
    )
    recent: DecisionFigures


class Recent(DecisionFigures):
    days: int
    reports: int = Field(description="All that came in.")
    share: float | None = Field(description="Of those, the automatic ones.")


class Automation(Auditing):
    precision: dict[str, float] = Field(description="As it was chosen. Empty while automatic decisions are off.")
    stopped: Stop | None = Field(description="Why nothing is automatic at the moment.")
    model_version: int = Field(description="The version that the thresholds belong to.")
    classes: dict[str, ClassAutomation]
    waiting_audits: int
    oldest_audit_at: datetime | None
    recent: Recent


class Curve(BaseModel):
    name: str
    predictions: int  # Of this class, that count as evidence.
    points: list[Estimate]


class Preview(BaseModel):
    last_week: int  # Reports.
    stopped: Stop | None  # What would keep a choice from taking effect now.
    classes: list[Curve]


def read_automation(connection: Connection, automator: Automator) -> Automation:
    policy, question, snapshot = POLICY.read(connection), Form(connection).first, automator.serving.snapshot
    wanted, since = policy.wanted(question), now() - timedelta(days=RECENT_DAYS)
    stopped = why_stopped(connection, policy, snapshot.classifier.settings) if wanted else None
    groups = read_groups(connection, question, automatic_decisions.c.made_at >= since)
    total, received, audits = decision_figures(groups), _count_arrived(connection, since), waiting_audits(connection)

    def of_class(evidence: Evidence, id: int) -> ClassAutomation:
        estimate = _estimate(evidence.of(id), wanted[id])
        lacking = "gone_wrong" if evidence.had_alarm(id) else "too_little_evidence"
        state = lacking if estimate.threshold is None else "stopped" if stopped else "automatic"
        own = decision_figures([each for each in groups if each.class_id == id])
        return ClassAutomation.model_validate(dict(estimate, state=state, recent=own))

    evidence = automator.evidence(connection, question, snapshot.version, policy) if wanted else None
    return Automation(
        **dict(policy, precision={question.classes.name(id): each for id, each in wanted.items()}),
        stopped=stopped,
        model_version=snapshot.version,
        classes={question.classes.name(id): of_class(evidence, id) for id in wanted if evidence},
        waiting_audits=audits.number,
        oldest_audit_at=audits.since,
        recent=Recent(
            **dict(total), days=RECENT_DAYS, reports=received, share=total.automatic / received if received else None
        ),
    )


def read_preview(connection: Connection, automator: Automator) -> Preview:
    """For each class that the served model can name."""
    policy, question, snapshot = POLICY.read(connection), Form(connection).first, automator.serving.snapshot
    evidence, wanted = automator.evidence(connection, question, snapshot.version, policy), policy.wanted(question)

    def curve(id: int) -> Curve:
        own, precisions = evidence.of(id), sorted({*PRECISIONS, wanted.get(id, PRECISIONS[0])})
        return Curve(
            name=question.classes.name(id), predictions=len(own), points=[_estimate(own, each) for each in precisions]
        )

    shown = {*snapshot.first.class_ids.values(), *wanted}
    return Preview(
        stopped=why_stopped(connection, policy, snapshot.classifier.settings),
        last_week=_count_arrived(connection, now() - timedelta(days=7)),
        classes=[curve(id) for id in {**question.listed, **question.classes.names} if id in shown],
    )


def is_in_use(connection: Connection) -> bool:
    """Whether the office has ever chosen automatic decisions, so that its pages speak of them."""
    return bool(is_on(connection) or connection.scalar(select(automatic_decisions.c.report_id).limit(1)))


def _estimate(evidence: ClassEvidence, wanted: float) -> Estimate:
    if (found := evidence.threshold(wanted)) is None:
        return Estimate(wanted_precision=wanted)
    return Estimate(
        wanted_precision=wanted,
        threshold=found.confidence,
        share=found.share,
        precision=found.precision,
        precision_interval=wilson(found.precision, found.precision * (1 - found.precision) / found.error**2),
    )


def _count_arrived(connection: Connection, since: datetime) -> int:
    return connection.execute(select(func.count()).where(reports.c.arrived_at >= since)).scalar_one()
