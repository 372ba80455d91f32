"""The model's known limits. All but the general ones are derived from stored facts, and go when those change."""

from collections.abc import Iterator

from sqlalchemy import Connection

from app.automation.report import Automation
from app.labels.rebuilds import withdrawal_is_due
from app.metrics.agreement import OfficerAgreement
from app.metrics.figures import Alert, Interval
from app.metrics.report import Metrics
from app.model_card.learned import Data
from app.model_card.schemas import HeldOutScores, QuestionCard
from app.wording.message import Message, Plural
from cl_engine import Settings

FEW_LEARNED = 50
FEW_HELD_OUT = 20
WEAK_F1 = 0.5
WIDE_INTERVAL = 0.2


def state_limits(connection: Connection, metrics: Metrics, served: int) -> Iterator[Message]:
    scored = metrics.evaluated_version
    if not served:
        yield Message("untrained", "The model has learned nothing yet, and suggests nothing.")
    elif scored and scored != served:
        yield Message(
            "scores_of_other_version",
            "The scores describe version {scored}, not version {served}, which is being served.",
            scored=str(scored),
            served=str(served),
        )
    if metrics.rolled_back:
        yield Message("rolled_back", "The model was rolled back. It does not know the labels that came later.")
    if metrics.trainer.paused:
        yield Message("paused", "Learning is paused, so new labels do not reach the model.")
    elif metrics.trainer.error or not metrics.trainer.alive:
        yield Message("not_learning", "The trainer is failing or not running, so new labels do not reach the model.")
    if metrics.source_alert:
        yield Message("source_alert", "An alert stands: one officer's or one import's labels may be wrong.")
    if withdrawal_is_due(connection):
        yield Message("withdrawal_pending", "Labels were withdrawn that the model may know until it is rebuilt.")
    if metrics.erasures_pending:
        yield Plural(
            "erasures_pending",
            "{count} erasure is pending. The model may still know that case, which is not counted here.",
            "{count} erasures are pending. The model may still know those cases, which are not counted here.",
            count=metrics.erasures_pending,
        )


def automation_limits(automation: Automation) -> Iterator[Message]:
    audited = {name: each.recent.precision_interval for name, each in automation.classes.items()}
    if low := [name for name, own in audited.items() if own and own[1] < automation.precision[name]]:
        yield Message(
            "audited_precision_low",
            "Audits show that automatic decisions were right less often than wanted for: {classes!r}.",
            classes=low,
        )
    if unaudited := [name for name, each in automation.classes.items() if each.recent.automatic and not audited[name]]:
        yield Message(
            "not_audited", "No recent audit has checked the automatic decisions for: {classes!r}.", classes=unaudited
        )


def general_limits(settings: Settings, data: Data) -> Iterator[Message]:
    if data.imported and not data.given_directly:
        yield Message(
            "only_imported",
            "All that it has learned was imported. Unless those files hold this office's own decisions, it has learned "
            "other people's.",
        )
    yield Message(
        "text_only",
        "The model reads the text alone: no thread, link, image or author. Its answer is a statistical guess, not a "
        "legal assessment.",
    )
    yield Message(
        "learns_mistakes",
        "It learns the mistakes and leanings of those who gave its labels. The scores measure how often it matches the "
        "labels, and are not broken down by the groups that texts come from or are about.",
    )
    yield Message(
        "other_texts",
        "The scores hold for texts like the labelled ones. New topics, other languages, negation, quotation, irony and "
        "deliberate disguises can mislead it.",
    )
    if settings.strategy not in {"replay", "naive"}:
        yield Message("trains_by_period", "It trains when a period ends, so it lacks the running period's labels.")


def question_limits(card: QuestionCard, alert: Alert | None) -> Iterator[Message]:
    if alert:
        yield Message(
            "f1_fell",
            "An alert stands: version {version} scores far worse than version {baseline} on the same labels.",
            version=str(alert.version),
            baseline=str(alert.baseline_version),
        )
    if not card.learned:
        yield Message("no_answers_learned", "No label has been learned for this question.")
        return
    if few := [name for name, each in card.classes.items() if each.learned < FEW_LEARNED]:
        yield Message(
            "few_labels",
            "The model has learned fewer than {least} labels of: {classes!r}.",
            least=FEW_LEARNED,
            classes=few,
        )
    yield from _score_limits(card.scores, list(card.classes))
    yield from _agreement_limits(card.agreement)


def _score_limits(scores: HeldOutScores, names: list[str]) -> Iterator[Message]:
    shown, blind = scores.suggestions.shown.interval, scores.suggestions.blind.interval
    if shown and blind and shown[0] > blind[1]:
        yield Message(
            "suggestion_followed",
            "Officers agree more with a suggestion that they see, so the scores flatter the model.",
        )
    elif shown and not blind:
        yield Message(
            "never_blind", "No suggestion was held back, so it is unknown whether officers merely follow the model."
        )
    if not scores.classes:
        yield Message("unscored", "There are no scores on held-out cases yet, so the quality is unknown.")
        return
    if unscored := [name for name in names if name not in scores.classes]:
        yield Message("no_held_out", "No held-out case has been scored for: {classes!r}.", classes=unscored)
    if few := [name for name, each in scores.classes.items() if each.support < FEW_HELD_OUT]:
        yield Message(
            "few_held_out",
            "The scores rest on fewer than {least} held-out cases for: {classes!r}.",
            least=FEW_HELD_OUT,
            classes=few,
        )
    if weak := [name for name, each in scores.classes.items() if each.f1 < WEAK_F1]:
        yield Message("weak_classes", "F1 is below {least} for: {classes!r}.", least=WEAK_F1, classes=weak)
    if wide := [
        name
        for name, each in scores.classes.items()
        if name not in few and max(_width(each.precision_interval), _width(each.recall_interval)) > WIDE_INTERVAL
    ]:
        yield Message(
            "wide_intervals",
            "The interval of precision or recall is wider than {points} percentage points for: {classes!r}.",
            points=round(100 * WIDE_INTERVAL),
            classes=wide,
        )


def _agreement_limits(agreement: OfficerAgreement) -> Iterator[Message]:
    if agreement.imported == agreement.cases:
        yield Message(
            "agreement_unmeasured",
            "How far this office's officers agree has not been measured on cases drawn at random.",
        )
    if agreement.imported:
        yield Message(
            "agreement_imported",
            "The figures of agreement count the annotators of imported files, who need not be this office's officers.",
        )
    match agreement.reading:
        case None if agreement.cases:
            yield Message(
                "agreement_one_answer", "All the compared opinions give the same answer, so alpha has no value yet."
            )
        case "unclear":
            yield Message("agreement_unclear", "Too few cases have several opinions to say how far those agree.")
        case "low":
            yield Message(
                "agreement_low",
                "Opinions on the same case often differ, so the labels that the model learns from and is scored on are "
                "unreliable.",
            )


def _width(interval: Interval | None) -> float:
    return interval[1] - interval[0] if interval else 0
