"""Reading the stored evaluation, and keeping periods' scores when retention erases their cases.

A period's row holds its figures over the cases up to the id `through`, erased or not. Cases that the period gains later
have higher ids. They are added when it is read, and for good when retention next reaches it, so each case counts once.
A period that is still running stores only its erased cases, so that its figures go on following the others.
"""

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select

from app.database.lease import trainer_is_alive
from app.database.tables import cases, evaluations, events, now, past_scores
from app.labels import log
from app.labels.form import Form, Question
from app.labels.rules import calendar_periods
from app.metrics.figures import Figures, PeriodFigures
from app.metrics.parts import combined, evaluated_version, figures_of_parts
from app.versions.learning import read_learning
from app.versions.lineages import active_lineage, lineage_of
from app.versions.progress import Progress

_FIGURES = select(evaluations.c.figures).where(evaluations.c.question_id == bindparam("question"))
_PAST = select(past_scores).where(past_scores.c.question_id == bindparam("question")).order_by(past_scores.c.id)
_NEWEST_CASE = select(func.max(cases.c.id))


class _Kept(PeriodFigures):
    through: int


def stored_figures(connection: Connection, question_id: int) -> tuple[int, Figures]:
    """The version that was last evaluated, or 0, and its figures. A question that is newer has none yet."""
    figures = connection.scalar(_FIGURES, {"question": question_id})
    return evaluated_version(connection), Figures.model_validate(figures or {})


def ask_for_scores(connection: Connection, expired: ColumnElement[bool]) -> bool:
    """Have those cases learned now that still wait. True while scores for any of them are on their way.

    None are on their way without a trainer, nor for labels that wait during a pause or a failure. Retention is a legal
    duty and does not wait for those: they are counted, but have no score.
    """
    if not trainer_is_alive(connection):
        return False
    current, latest, evaluated = read_learning(connection), Progress.latest(connection), _evaluated_progress(connection)

    def newest(*conditions: ColumnElement[bool]) -> int | None:
        labels = select(func.max(events.c.number)).join_from(events, cases, events.c.number == cases.c.last_event)
        # The labels that a rebuild left waiting are stored with their period too.
        needed = expired | evaluated.is_waiting()
        number: int | None = connection.scalar(labels.where(cases.c.status == "labelled", needed, *conditions))
        return number

    if not (current.paused or active_lineage(connection).error) and (unlearned := newest(latest.is_pending())):
        flushes = exists().where(events.c.kind == "flush", events.c.number > unlearned, latest.is_pending())
        if not connection.scalar(select(flushes)):
            log.append(connection, [log.Event("flush")])
        return True
    return newest(evaluated.is_pending(), ~latest.is_pending()) is not None


def keep_scores(connection: Connection, expired: ColumnElement[bool]) -> None:
    """Store the figures of the periods that are about to lose these cases, as they stand while those are there."""
    scored = events.c.number <= _evaluated_progress(connection).last_event
    newest_scored = connection.scalar(select(func.max(events.c.case_id)).where(scored)) or 0
    newest = select(cases.c.period, func.max(cases.c.id)).where(expired).group_by(cases.c.period)
    ends = {
        period: max(last, newest_scored) for period, last in connection.execute(newest.order_by(func.min(cases.c.id)))
    }
    for question in Form(connection).questions:
        _keep_scores_of(connection, question, ends, expired)


def _keep_scores_of(
    connection: Connection, question: Question, ends: dict[str, int], expired: ColumnElement[bool]
) -> None:
    kept = _stored(connection, question)
    spans = {period: (kept[period].through if period in kept else 0, end) for period, end in ends.items()}
    evaluated = {each.period: each for each in stored_figures(connection, question.id)[1].periods}
    running = set(calendar_periods(now()).values())
    for period, part in figures_of_parts(connection, question, spans, expired | cases.c.period.not_in(running)).items():
        if period in kept:
            part = combined(kept[period], part)
        elif whole := evaluated.get(period):
            part.forgetting, part.at_end, part.new_word_share = whole.forgetting, whole.at_end, whole.new_word_share
        kept[period] = _Kept(**dict(part, through=spans[period][0] if period in running else ends[period]))
    connection.execute(past_scores.delete().where(past_scores.c.question_id == question.id))
    if kept:
        connection.execute(
            past_scores.insert().values(question_id=question.id),
            [{"period": name, "figures": each.model_dump()} for name, each in kept.items()],
        )


def kept_periods(connection: Connection, question: Question) -> list[PeriodFigures]:
    """The periods that retention has reached, each with all the cases that it ever had."""
    kept, newest = _stored(connection, question), connection.scalar(_NEWEST_CASE) or 0
    gained = figures_of_parts(connection, question, {period: (each.through, newest) for period, each in kept.items()})
    return [combined(each, gained[period]) if period in gained else each for period, each in kept.items()]


def _stored(connection: Connection, question: Question) -> dict[str, _Kept]:
    rows = connection.execute(_PAST, {"question": question.id})
    return {row.period: _Kept.model_validate(row.figures) for row in rows}


def _evaluated_progress(connection: Connection) -> Progress:
    """The evaluated version's progress. It is empty while the figures are still those from before a rebuild."""
    version = evaluated_version(connection)
    lineage = lineage_of(connection, version)
    return Progress.of(connection, version) if lineage and lineage.is_live else Progress()
