"""The document of GET /metrics: the stored evaluation and the live counts, from one transaction."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.database.connection import read_state
from app.database.tables import cases, events, rebuilds
from app.erasure.erasing import erasures_pending
from app.labels.classes import Classes
from app.metrics.figures import Figures, PeriodFigures
from app.metrics.past import historical_periods, stored_figures
from app.training.lease import trainer_is_alive
from app.training.progress import Progress, pending_labels
from app.training.requests import rebuild_is_due
from app.training.versions import serving_version
from cl_engine import Settings


class LabelCounts(BaseModel):
    total: int = Field(description="Cases that have a label.")
    pending: int = Field(description="Labels and corrections that wait to be learned.")
    trained: int
    held_out: int


class BufferCounts(BaseModel):
    size: int
    capacity: int


class TrainerStatus(BaseModel):
    alive: bool
    paused: bool
    rebuilding: bool
    error: str | None = Field(description="Why the last attempt failed. It is being retried.")
    notice: str | None = Field(description="The last thing that it recovered from.")
    rebuild_error: str | None = Field(description="Why the last rebuild was given up.")
    seconds_remaining: float | None = Field(description="Under a backlog, at the pace of the last version.")


class HistoricalPeriod(PeriodFigures):
    historical: Literal[True] = True


class Metrics(Figures):
    model_version: int = Field(description="The version being served.")
    latest_version: int
    evaluated_version: int = Field(description="The version that the scores describe.")
    updates: int
    preset: str
    update_every: int
    labels: LabelCounts
    buffer: BufferCounts
    erasures_pending: int
    trainer: TrainerStatus
    historical_periods: list[HistoricalPeriod] = Field(description="Scores from before retention erased the cases.")


def read_metrics(connection: Connection) -> Metrics:
    current, progress, classes = read_state(connection), Progress.latest(connection), Classes(connection)
    settings = Settings.model_validate(current.learner_settings)
    evaluated, figures = stored_figures(connection)
    labels = _label_counts(connection, progress)
    backlog = labels.pending >= settings.update_every and not current.paused
    return Metrics(
        **dict(figures, periods=[_named(period, classes) for period in figures.periods]),
        model_version=serving_version(current),
        latest_version=current.latest_version,
        evaluated_version=evaluated,
        updates=progress.updates,
        preset=settings.preset,
        update_every=settings.update_every,
        labels=labels,
        buffer=BufferCounts(
            size=sum(count for _, _, count in progress.buffer),
            capacity=settings.buffer.size if settings.strategy == "replay" else 0,
        ),
        erasures_pending=erasures_pending(connection),
        trainer=TrainerStatus(
            alive=trainer_is_alive(connection),
            paused=current.paused,
            rebuilding=rebuild_is_due(connection),
            error=current.trainer_error,
            notice=current.trainer_notice,
            rebuild_error=connection.scalar(select(rebuilds.c.error).order_by(rebuilds.c.id.desc()).limit(1)),
            seconds_remaining=labels.pending / progress.labels_per_second
            if backlog and progress.labels_per_second
            else None,
        ),
        historical_periods=[HistoricalPeriod(**dict(_named(each, classes))) for each in historical_periods(connection)],
    )


def _label_counts(connection: Connection, progress: Progress) -> LabelCounts:
    by_side = select(cases.c.split, func.count()).where(cases.c.status == "labelled").group_by(cases.c.split)
    # A case that was learned and now waits with a correction counts as learned.
    new = select(events.c.case_id).where((events.c.kind == "label") & progress.is_pending() | progress.is_waiting())
    everything, waiting = (
        Counter({row[0]: row[1] for row in connection.execute(query)})
        for query in (by_side, by_side.where(cases.c.id.in_(new)))
    )
    learned = everything - waiting
    return LabelCounts(
        total=everything.total(), pending=pending_labels(connection), trained=learned["train"], held_out=learned["test"]
    )


def _named(period: PeriodFigures, classes: Classes) -> PeriodFigures:
    return period.model_copy(
        update={"classes": {classes.own_names[int(id)]: each for id, each in period.classes.items()}}
    )
