"""One learner on one stream, with the three protocols of Demus (2023, 3.2.1) observed as it goes."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, PeriodEnded, Updated
from cl_engine.evaluation.scores import accuracy, class_scores, confusion, macro_f1
from cl_engine.examples import LABEL
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream
from cl_engine.settings import Settings
from cl_engine.training import Training

Score = float | None
_TIMED = 300  # Examples on which the cost of a single pass is measured.


@dataclass(frozen=True)
class Protocol:
    every: int = 0  # Labels between evaluations within a period; 0 for none.
    shots: int = 10  # The first updates of a period that are each followed by a test on it: β of the learning curve.


@dataclass
class Record:
    """What a run observed, as JSON values. Unless a comment says otherwise, a list has an entry for each period's end.

    A pooled score is over the test examples of the periods so far, and at the last end over all.
    """

    matrix: list[list[Score]] = field(default_factory=list)
    accuracy_matrix: list[list[Score]] = field(default_factory=list)
    pooled_f1: list[Score] = field(default_factory=list)
    class_f1: list[list[Score]] = field(default_factory=list)  # Pooled, for each of the stream's classes.
    accuracy: list[Score] = field(default_factory=list)  # Over the test examples of all periods, later ones too.
    parameters: list[int] = field(default_factory=list)
    stored: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # Processor time spent learning.
    one_pass: list[float] = field(default_factory=list)  # Seconds that one optimiser step on each example would take.
    shots: list[list[Score]] = field(default_factory=list)
    chance: list[Score] = field(default_factory=list)
    prequential: list[Score] = field(default_factory=list)
    prequential_f1: Score = None
    labels: list[int] = field(default_factory=list)  # For each evaluation of either kind: the labels learned by then,
    continual_f1: list[Score] = field(default_factory=list)  # and the pooled score.
    histories: list[list[Score]] = field(default_factory=list)  # A period's score at each evaluation from its end on.


def run(settings: Settings, stream: Stream, protocol: Protocol, advance: Callable[[int], object] = int) -> Record:
    """Learn the whole stream. `advance` is told how many labels were learned, update by update."""
    training = Training(Classifier(settings))
    observer = _Observer(training, stream, protocol)
    for event, seconds in _timed(Driver(training).run_whole(stream.train)):
        observer.seconds += seconds
        if isinstance(event, Updated):
            observer.updated(event)
            advance(len(event.predictions))
        else:
            observer.period_ended()
    return observer.finish()


class _Observer:
    def __init__(self, training: Training, stream: Stream, protocol: Protocol) -> None:
        self._training, self._stream, self._protocol = training, stream, protocol
        self._held_out, self._record = HeldOutSet(stream, training.classifier), Record()
        self._sizes = Counter(example.period for example in stream.train)
        self._answers: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)
        self._shots, self._labels, self.seconds = [self._held_out.chance(0)], 0, 0.0

    def updated(self, event: Updated) -> None:
        for example, guesses in event.predictions:
            self._answers[example.period].append((example.label, guesses[LABEL].labels[0] if guesses else None))
        if len(self._shots) <= self._protocol.shots:
            self._shots.append(macro_f1(self._held_out.counts(len(self._record.matrix))))
        before, every = self._labels, self._protocol.every
        self._labels += len(event.predictions)
        if every and self._labels // every > before // every:
            counts = [self._held_out.counts(period) for period in range(len(self._training.periods))]
            self._evaluated([macro_f1(each) for each in counts], macro_f1(np.sum(counts, axis=0)))

    def period_ended(self) -> None:
        record, period = self._record, len(self._record.matrix)
        counts = [self._held_out.counts(each) for each in range(len(self._stream.periods))]
        row = [macro_f1(each) for each in counts]
        pooled = np.sum(counts if period + 1 == len(self._sizes) else counts[: period + 1], axis=0)
        classes = {number: score.f1 for number, score in class_scores(pooled).items()}
        record.matrix.append(row)
        record.accuracy_matrix.append([accuracy(each) for each in counts])
        record.pooled_f1.append(macro_f1(pooled))
        record.class_f1.append([classes.get(number) for number in range(len(pooled))])
        record.accuracy.append(accuracy(np.sum(counts, axis=0)))
        record.parameters.append(self._training.classifier.first.model.size)
        record.stored.append(len(self._training.heads[LABEL].strategy.items))
        record.seconds.append(self.seconds)
        record.chance.append(self._held_out.chance(period))
        # A period with fewer updates than shots stays at its last score.
        record.shots.append(self._shots + [row[period]] * (self._protocol.shots + 1 - len(self._shots)))
        record.histories.append([])
        self._evaluated(row, macro_f1(pooled))
        self._shots, self.seconds = row[period + 1 : period + 2], 0.0

    def finish(self) -> Record:
        record, periods = self._record, self._training.periods
        record.prequential = [self._f1(self._answers[period]) for period in periods]
        record.prequential_f1 = self._f1(list(chain.from_iterable(self._answers.values())))
        if (cost := _cost_of_one_step(self._training.classifier.settings, self._stream)) is not None:
            record.one_pass = [cost * self._sizes[period] for period in periods]
        return record

    def _evaluated(self, scores: list[Score], pooled: Score) -> None:
        self._record.labels.append(self._labels)
        self._record.continual_f1.append(pooled)
        for history, score in zip(self._record.histories, scores, strict=False):
            history.append(score)

    def _f1(self, answers: list[tuple[str, str | None]]) -> Score:
        """No answer counts as a wrong one."""
        numbers = {name: number for number, name in enumerate([*self._stream.classes, None])}
        truth, predicted = np.array([[numbers[label], numbers[answer]] for label, answer in answers]).T
        return macro_f1(confusion(truth, predicted, len(numbers)))


def _cost_of_one_step(settings: Settings, stream: Stream) -> float | None:
    """Seconds an example for a learner that takes one step on each update and does nothing else."""
    if settings.model == "svm":
        return None
    training = Training(Classifier(settings.changed({"strategy": "naive", "naive.iterations": 1})))
    sample = stream.train[: max(_TIMED, settings.update_every)]
    return sum(seconds for _, seconds in _timed(Driver(training).run_whole(sample))) / len(sample)


def _timed(events: Iterable[Updated | PeriodEnded]) -> Iterator[tuple[Updated | PeriodEnded, float]]:
    """Each event with the processor time that it took, which leaves out what the caller does in between."""
    start = time.process_time()
    for event in events:
        yield event, time.process_time() - start
        start = time.process_time()
