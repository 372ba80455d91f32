"""The metrics in Prometheus's text format. A figure that cannot be computed has no sample."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection, select

from app.database.tables import evaluations
from app.labels.form import Form
from app.metrics.figures import FiguresBy
from app.metrics.report import Metrics, QuestionSummary, scored_names
from app.wording.audiences import API

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_Samples = Iterable[tuple[list[str], float | None]]  # The labels' values, and the figure.

_SCORES = {
    "macro_f1": "Macro-F1 on all held-out labels.",
    "accuracy": "The share of held-out labels that the model gets right.",
    "forgetting": "Best earlier F1 minus current F1, over the earlier periods.",
    "bwt": "Current F1 minus F1 at the period's own end, over the earlier periods.",
}
_ALERT = "1 after a sharp fall in held-out F1."
_SOURCE_ALERT = "1 while the labels of an officer or an import are found to contradict the predictions."
_BY_CLASS = {field: f"A class's {field} on all held-out labels." for field in ("precision", "recall")}
_AGREEMENT = "The share of first decisions that were the suggestion."


class _Question(NamedTuple):
    summary: QuestionSummary
    figures: FiguresBy[int]
    class_names: Mapping[int, str]


def exposition(connection: Connection, metrics: Metrics) -> bytes:
    """`metrics` are the first question's, from the same transaction."""
    return generate_latest(_Gauges(metrics, _read_questions(connection, metrics) if metrics.questions else []))


def _read_questions(connection: Connection, metrics: Metrics) -> list[_Question]:
    stored = {row.question_id: row.figures for row in connection.execute(select(evaluations))}
    return [
        _Question(summary, FiguresBy[int].model_validate(stored.get(each.id) or {}), scored_names(each.classes, API))
        for each, summary in zip(Form(connection).questions, metrics.questions, strict=True)
    ]


class _Gauges(Collector):
    def __init__(self, metrics: Metrics, questions: Sequence[_Question]) -> None:
        self._metrics, self._questions = metrics, {each.summary.key: each for each in questions}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield from self._of_the_service()
        if self._questions:
            yield from self._by_question()

    def _of_the_service(self) -> Iterator[GaugeMetricFamily]:
        """With a form, the scores among them are the first question's."""
        metrics, trainer = self._metrics, self._metrics.trainer
        for name, meaning, value in [
            ("model_version", "The version being served.", metrics.model_version),
            ("latest_version", "The newest version.", metrics.latest_version),
            ("evaluated_version", "The version that the scores describe.", metrics.evaluated_version),
            ("updates", "Updates that the latest version has had.", metrics.updates),
            ("buffer_size", "Examples in the replay buffer.", metrics.buffer.size),
            ("buffer_capacity", "Examples that the replay buffer can hold.", metrics.buffer.capacity),
            (
                "erasures_pending",
                "Erasures that have not yet reached the model and the files.",
                metrics.erasures_pending,
            ),
            *((field, meaning, getattr(metrics, field)) for field, meaning in _SCORES.items()),
            ("f1_alert", _ALERT, metrics.alert is not None),
            ("source_alert", _SOURCE_ALERT, metrics.source_alert is not None),
            ("rolled_back", "1 while a rollback chooses the version being served.", metrics.rolled_back),
            ("backlog_seconds", "The time that a backlog will take to learn.", trainer.seconds_remaining),
            ("trainer_alive", "1 while a trainer holds the lease.", trainer.alive),
            ("trainer_failing", "1 while training fails and is retried.", trainer.error is not None),
            ("learning_paused", "1 while learning is paused.", trainer.paused),
            ("rebuilding", "1 while a rebuild is due or running.", trainer.rebuilding),
        ]:
            yield _gauge(name, meaning, [], [([], value)])
        yield _gauge("labels", "Labels by state.", ["state"], (([state], count) for state, count in metrics.labels))
        for field, meaning in [
            ("f1", "Macro-F1 on a period's held-out labels."),
            ("prequential_f1", "Macro-F1 on a period's training labels, each scored before it was learned."),
            ("forgetting", "A period's best earlier F1 minus its current F1."),
            ("support", "A period's held-out labels."),
            ("new_word_share", "The share of a period's words that no earlier period had."),
        ]:
            samples = (([period.period], getattr(period, field)) for period in metrics.periods)
            yield _gauge(f"period_{field}", meaning, ["period"], samples)
        for field, meaning in _BY_CLASS.items():
            samples = (([name], getattr(each, field)) for name, each in metrics.classes.items())
            yield _gauge(f"class_{field}", meaning, ["class"], samples)
        rates = (([suggestion], each.rate) for suggestion, each in metrics.agreement)
        yield _gauge("agreement", _AGREEMENT, ["suggestion"], rates)

    def _by_question(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, samples: _Samples, *labels: str) -> GaugeMetricFamily:
            return _gauge(f"question_{name}", meaning, ["question", *labels], samples)

        questions = self._questions.items()
        yield gauge("answers", "Cases that answer it.", (([key], own.summary.answers) for key, own in questions))
        yield gauge("f1_alert", _ALERT, (([key], own.summary.alert is not None) for key, own in questions))
        for field, meaning in _SCORES.items():
            yield gauge(field, meaning, (([key], getattr(own.figures, field)) for key, own in questions))
        for field, meaning in _BY_CLASS.items():
            samples = (
                ([key, own.class_names[id]], getattr(each, field))
                for key, own in questions
                for id, each in own.figures.classes.items()
            )
            yield gauge(f"class_{field}", meaning, samples, "class")
        rates = (([key, suggestion], each.rate) for key, own in questions for suggestion, each in own.figures.agreement)
        yield gauge("agreement", _AGREEMENT, rates, "suggestion")


def _gauge(name: str, meaning: str, labels: list[str], samples: _Samples) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"replaydesk_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            gauge.add_metric(values, float(value))
    return gauge
