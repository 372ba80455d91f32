"""The document of GET /metrics: the stored evaluation and the live counts, from one transaction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select, union

from app.database.lease import trainer_is_alive
from app.database.tables import cases, choices, events, rebuilds, versions
from app.labels import log
from app.labels.choices import IS_CURRENT_COPY
from app.labels.classes import Classes
from app.labels.form import Form, Question
from app.labels.rebuilds import Reason, erasures_pending, rebuild_is_due
from app.labels.tallies import count_labelled, count_labelled_by
from app.metrics.alert import baseline_version
from app.metrics.figures import Alert, Counts, FiguresBy, Interval, PeriodFigures, PeriodFiguresBy, Trend
from app.metrics.past import kept_periods, stored_figures
from app.metrics.timeline import timeline
from app.versions.learning import read_learning
from app.versions.lineages import Status, live_lineages
from app.versions.progress import Progress, pending_labels
from app.versions.published import PUBLISHED, read_pointer
from app.versions.source_alert import SourceAlert, read_source_alert
from app.wording.audiences import API, Audience
from app.wording.message import translatable
from app.wording.stored import worded
from cl_engine.kinds import KindName

T = TypeVar("T")

_MERGED = translatable("{name} (merged)")


class _Latest(NamedTuple):
    """Columns of the latest version's row. The defaults hold before there is one."""

    updates: int = 0
    labels_per_second: float | None = None
    periods: Sequence[str] = ()
    buffer: Sequence[tuple[int, str, int]] = ()
    buffer_sizes: Sequence[tuple[int, int]] = ()


class LabelCounts(BaseModel):
    total: int = Field(description="Cases that have a label: with a form, an answer to the question.")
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
    rebuild_progress: float | None = Field(description="How far the rebuild has come, from 0 to 1.")
    error: str | None = Field(description="Why the last attempt failed. It is being retried.")
    notice: str | None = Field(description="The last thing that it recovered from.")
    rebuild_error: str | None = Field(description="Why the last rebuild was given up.")
    seconds_remaining: float | None = Field(description="Under a backlog, at the pace of the last version.")


class StandingAlert(Alert):
    can_roll_back: bool = Field(description="False once the baseline has lost its weights, as in an erasure.")


class NamedPeriod(PeriodFiguresBy[str]):
    pass


class HistoricalPeriod(NamedPeriod):
    historical: Literal[True] = True


class QuestionSummary(BaseModel):
    key: str
    kind: KindName
    title: str | None
    retired: bool
    answers: int = Field(description="Cases that answer it.")
    macro_f1: float | None
    macro_f1_interval: Interval | None
    trend: Trend | None
    alert: StandingAlert | None


class Metrics(FiguresBy[str]):
    question: str = Field(description="The key of the question that the scores, labels and buffer are about.")
    questions: list[QuestionSummary] = Field(description="All of the form's. Empty without a form.")
    periods: list[NamedPeriod]
    alert: StandingAlert | None
    source_alert: SourceAlert | None = Field(description="An officer or import whose labels contradict the model.")
    model_version: int = Field(description="The version being served.")
    latest_version: int
    evaluated_version: int = Field(description="The version that the scores describe.")
    rolled_back: bool
    resuming: bool = Field(description="The rollback ends by itself, once withdrawn labels are unlearned.")
    updates: int
    preset: str
    update_every: int
    labels: LabelCounts
    buffer: BufferCounts
    buffer_contents: dict[str, dict[str, int]] = Field(description="Its examples by period, then by class.")
    erasures_pending: int
    trainer: TrainerStatus
    historical_periods: list[HistoricalPeriod] = Field(description="Those of which retention has erased cases.")
    period_order: list[str] = Field(description="The names in `historical_periods` and `periods`, in one order.")


def read_metrics(
    connection: Connection, audience: Audience = API, key: str | None = None, *, with_names: bool = False
) -> Metrics:
    """About the question with that key, or the first. Only `with_names` does an alert name an officer."""
    current, status, progress = read_pointer(connection), read_learning(connection), Progress.latest(connection)
    form = Form(connection)
    question = form.get(key)
    names = scored_names(question.classes, audience)
    live = live_lineages(connection)
    settings, building = live[Status.ACTIVE].settings, live.get(Status.BUILDING)
    latest_row = select(*versions.c[_Latest._fields]).where(versions.c.version == current.latest_version)
    latest = _Latest(*connection.execute(latest_row).first() or ())
    errors = (lineage.error for lineage in live.values() if lineage.error and lineage.status != Status.CANDIDATE)
    evaluated, figures = stored_figures(connection, question.id)
    over_time = timeline(figures, kept_periods(connection, question))
    labels = _label_counts(connection, question, progress)
    last_rebuild = (
        select(rebuilds.c.error).where(rebuilds.c.reason != Reason.CANDIDATE).order_by(rebuilds.c.id.desc()).limit(1)
    )
    backlog = labels.pending >= settings.update_every and not status.paused
    return Metrics(
        **dict(
            figures,
            periods=[_named_period(period, names) for period in over_time.periods],
            matrix=over_time.matrix,
            alert=_standing(connection, question, figures.alert),
            classes=_named(figures.classes, names),
            confusion={names[id]: _named(row, names) for id, row in figures.confusion.items()},
        ),
        question=question.key,
        questions=[] if form.is_plain else [_summary(connection, each) for each in form.questions],
        source_alert=read_source_alert(connection, with_names=with_names),
        model_version=current.served,
        latest_version=current.latest_version,
        evaluated_version=evaluated,
        rolled_back=current.pinned_version is not None,
        resuming=current.resuming,
        updates=latest.updates,
        preset=settings.preset,
        update_every=settings.update_every,
        labels=labels,
        buffer=BufferCounts(
            size=dict(latest.buffer_sizes).get(question.id, 0),
            capacity=settings.buffer.size if settings.strategy == "replay" else 0,
        ),
        buffer_contents=_buffer_contents(latest.periods, latest.buffer, names),
        erasures_pending=erasures_pending(connection),
        trainer=TrainerStatus(
            alive=trainer_is_alive(connection),
            paused=status.paused,
            rebuilding=rebuild_is_due(connection),
            rebuild_progress=building.share_done(log.head(connection), status.paused) if building else None,
            error=worded(next(errors, None), audience),
            notice=worded(status.notice, audience),
            rebuild_error=worded(connection.scalar(last_rebuild), audience),
            seconds_remaining=labels.pending / latest.labels_per_second
            if backlog and latest.labels_per_second
            else None,
        ),
        historical_periods=[HistoricalPeriod(**dict(_named_period(each, names))) for each in over_time.historical],
        period_order=over_time.order,
    )


def _summary(connection: Connection, question: Question) -> QuestionSummary:
    _, figures = stored_figures(connection, question.id)
    return QuestionSummary(
        key=question.key,
        kind=question.kind,
        title=question.title,
        retired=question.retired,
        answers=count_labelled(connection, question.id),
        macro_f1=figures.macro_f1,
        macro_f1_interval=figures.macro_f1_interval,
        trend=figures.trend,
        alert=_standing(connection, question, figures.alert),
    )


def _label_counts(connection: Connection, question: Question, progress: Progress) -> LabelCounts:
    everything = count_labelled_by(connection, "split", question.id)
    # A case that was learned and now waits with a correction counts as learned.
    new = select(events.c.case_id).where((events.c.kind == "label") & progress.is_pending() | progress.is_waiting())
    answers = exists().where(choices.c.event == cases.c.last_event, choices.c.question_id == question.id)
    copies = select(events.c.case_id).where(IS_CURRENT_COPY)
    unlearned = select(cases.c.split, func.count()).where(cases.c.id.in_(union(new, copies)), answers)
    learned = everything - Counter(dict(connection.execute(unlearned.group_by(cases.c.split)).all()))
    return LabelCounts(
        total=everything.total(), pending=pending_labels(connection), trained=learned["train"], held_out=learned["test"]
    )


def _standing(connection: Connection, question: Question, alert: Alert | None) -> StandingAlert | None:
    """With the baseline as it is now, which the trainer may have cleared or moved since the evaluation."""
    if not (alert and (baseline := baseline_version(connection, question.id))):
        return None
    is_kept = connection.scalar(PUBLISHED.where(versions.c.version == baseline)) is not None
    return StandingAlert(**dict(alert, baseline_version=baseline), can_roll_back=is_kept)


def scored_names(classes: Classes, audience: Audience) -> dict[int, str]:
    """By id. Earlier scores may speak of a class that was merged since, and whose name another has taken."""
    taken = set(classes.names.values())
    return {
        id: audience.translate(_MERGED).format(name=name) if id not in classes.names and name in taken else name
        for id, name in classes.own_names.items()
    }


def _named(by_id: Mapping[int, T], names: Mapping[int, str]) -> dict[str, T]:
    return {names[id]: value for id, value in by_id.items()}


def _named_period(period: PeriodFigures, names: Mapping[int, str]) -> NamedPeriod:
    by_class = {field: _named(getattr(period, field), names) for field in ("classes", "predicted", "labels")}
    return NamedPeriod(**dict(period, **by_class, weighted=period.weighted and _named_counts(period.weighted, names)))


def _named_counts(counts: Counts[int], names: Mapping[int, str]) -> Counts[str]:
    by_class = {field: _named(getattr(counts, field), names) for field in ("support", "predicted", "correct")}
    return Counts[str](**dict(counts, **by_class))


def _buffer_contents(
    periods: Sequence[str], buffer: Sequence[tuple[int, str, int]], names: Mapping[int, str]
) -> dict[str, dict[str, int]]:
    contents: dict[str, dict[str, int]] = {period: {} for period in periods}
    for class_id, period, count in buffer:
        if class_id in names:
            contents[period][names[class_id]] = count
    return contents
