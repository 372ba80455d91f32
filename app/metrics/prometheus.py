"""The metrics in Prometheus's text format. A figure that cannot be computed has no sample."""

from collections.abc import Iterable, Iterator

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.metrics.report import Metrics

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(metrics: Metrics) -> bytes:
    return generate_latest(_Gauges(metrics))


class _Gauges(Collector):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def collect(self) -> Iterator[GaugeMetricFamily]:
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
            ("macro_f1", "Macro-F1 on all held-out labels.", metrics.macro_f1),
            ("accuracy", "The share of held-out labels that the model gets right.", metrics.accuracy),
            ("forgetting", "Best earlier F1 minus current F1, over the earlier periods.", metrics.forgetting),
            ("bwt", "Current F1 minus F1 at the period's own end, over the earlier periods.", metrics.bwt),
            ("f1_alert", "1 after a sharp fall in held-out F1.", metrics.alert is not None),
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
        for field in "precision", "recall":
            samples = (([name], getattr(each, field)) for name, each in metrics.classes.items())
            yield _gauge(f"class_{field}", f"A class's {field} on all held-out labels.", ["class"], samples)
        rates = (([suggestion], each.rate) for suggestion, each in metrics.agreement)
        yield _gauge("agreement", "The share of first decisions that were the suggestion.", ["suggestion"], rates)


def _gauge(
    name: str, meaning: str, labels: list[str], samples: Iterable[tuple[list[str], float | None]]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"replaydesk_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            gauge.add_metric(values, float(value))
    return gauge
