"""One learner on one stream, with the three protocols of Demus (2023, 3.2.1) observed as it goes."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from cl_engine.driver import Driver, PeriodEnded, Updated
from cl_engine.evaluation.scores import Score
from cl_engine.evaluation.tally import Tally
from cl_engine.examples import Given
from cl_engine.experiment.course import Course, Tunings, untrained
from cl_engine.experiment.stream import Question, Stream
from cl_engine.settings import Settings

_TIMED = 300  # Examples on which the cost of a single pass is measured.


@dataclass(frozen=True)
class Protocol:
    every: int = 0  # Labels between evaluations within a period; 0 for none.
    shots: int = 10  # The first updates of a period that are each followed by a test on it: β of the learning curve.
    tunings: Tunings = "last"


@dataclass
class Record:
    """What a run observed of its first question, as JSON values.

    Unless a comment says otherwise, a list has an entry for each period's end. A pooled score is over the test examples
    of the periods so far, and at the last end over all.
    """

    matrix: list[list[Score]] = field(default_factory=list)
    accuracy_matrix: list[list[Score]] = field(default_factory=list)
    pooled_f1: list[Score] = field(default_factory=list)
    class_f1: list[list[Score]] = field(default_factory=list)  # Pooled, for each of the stream's classes.
    accuracy: list[Score] = field(default_factory=list)  # Over the test examples of all periods, later ones too.
    parameters: list[int] = field(default_factory=list)
    stored: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # Processor time spent learning, for all questions together.
    one_pass: list[float] = field(default_factory=list)  # Seconds that one optimiser step on each example would take.
    shots: list[list[Score]] = field(default_factory=list)
    chance: list[Score] = field(default_factory=list)
    prequential: list[Score] = field(default_factory=list)
    prequential_f1: Score = None
    labels: list[int] = field(default_factory=list)  # For each evaluation of either kind: the labels learned by then,
    continual_f1: list[Score] = field(default_factory=list)  # and the pooled score.
    histories: list[list[Score]] = field(default_factory=list)  # A period's score at each evaluation from its end on.
    further: dict[str, "Record"] = field(default_factory=dict)  # The same for each other question, by its key.

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return replace(cls(**values), further={key: cls(**each) for key, each in values.get("further", {}).items()})


def run(
    settings: Settings,
    stream: Stream,
    protocol: Protocol,
    advance: Callable[[int], object] = int,
    cache: Path | None = None,
) -> Record:
    """Learn the whole stream, once for all questions. `advance` and `cache` are as for a `Course`."""
    course = Course(settings, stream, protocol.tunings, cache)
    observers = {each.key: _Observer(course, stream, each, protocol) for each in stream.questions}
    for event, seconds in _timed(course.events(advance)):
        for observer in observers.values():
            observer.observe(event, seconds)
    cost = _cost_of_one_step(settings, stream)
    (_, first), *further = ((key, observer.finish(cost)) for key, observer in observers.items())
    return replace(first, further=dict(further))


class _Observer:
    """Follows one question, through the updates and periods that have answers to it."""

    def __init__(self, course: Course, stream: Stream, question: Question, protocol: Protocol) -> None:
        self._course, self._stream, self._question, self._protocol = course, stream, question, protocol
        self._record = Record()
        self._trained = question.periods[: len(question.train)]
        self._answers: defaultdict[str, list[tuple[Given, list[str]]]] = defaultdict(list)
        self._shots, self._labels, self._seconds = [course.held_out.chance(question, self._trained[0])], 0, 0.0

    def observe(self, event: Updated | PeriodEnded, seconds: float) -> None:
        self._seconds += seconds
        if isinstance(event, Updated):
            self._updated(event)
        elif event.period in self._trained[:-1]:
            self._period_ended()

    def finish(self, cost: float | None) -> Record:
        """Its last period ends with the stream, since a few of a period's examples are learned after its end."""
        self._period_ended()
        record, tallies = self._record, [Tally.of(self._answers[period]) for period in self._trained]
        record.prequential = [each.macro_f1() for each in tallies]
        record.prequential_f1 = Tally.pooled(tallies).macro_f1()
        if cost is not None:
            sizes = Counter(example.period for example in self._stream.train)
            record.one_pass = [cost * sizes[period] for period in self._trained]
        return record

    def _updated(self, event: Updated) -> None:
        key, before, every = self._question.key, self._labels, self._protocol.every
        for example, guesses in event.predictions:
            if (answer := self._stream.answer(example, key)) is not None:
                self._answers[example.period].append((answer, guesses[key].labels if key in guesses else []))
                self._labels += 1
        if self._labels > before and len(self._shots) <= self._protocol.shots:
            current = self._trained[len(self._record.matrix)]
            self._shots.append(self._course.held_out.tally(self._question, current).macro_f1())
        if every and self._labels // every > before // every:
            tallies = self._tallies(period for period in self._trained if period in self._course.training.periods)
            self._evaluated([each.macro_f1() for each in tallies], Tally.pooled(tallies).macro_f1())

    def _period_ended(self) -> None:
        record, period = self._record, len(self._record.matrix)
        learner = self._course.training.heads[self._question.key]
        tallies = self._tallies(self._question.periods)
        row = [each.macro_f1() for each in tallies]
        pooled = Tally.pooled(tallies if period + 1 == len(self._trained) else tallies[: period + 1])
        record.matrix.append(row)
        record.accuracy_matrix.append([each.accuracy() for each in tallies])
        record.pooled_f1.append(pooled.macro_f1())
        record.class_f1.append(list(map(pooled.class_f1().get, self._question.classes)))
        record.accuracy.append(Tally.pooled(tallies).accuracy())
        record.parameters.append(learner.head.model.size)
        record.stored.append(len(learner.strategy.items))
        record.seconds.append(self._seconds)
        record.chance.append(self._course.held_out.chance(self._question, self._trained[period]))
        # A period with fewer updates than shots stays at its last score.
        record.shots.append(self._shots + [row[period]] * (self._protocol.shots + 1 - len(self._shots)))
        record.histories.append([])
        self._evaluated(row, pooled.macro_f1())
        self._shots, self._seconds = row[period + 1 : period + 2], 0.0

    def _tallies(self, periods: Iterable[str]) -> list[Tally]:
        return [self._course.held_out.tally(self._question, period) for period in periods]

    def _evaluated(self, scores: list[Score], pooled: Score) -> None:
        self._record.labels.append(self._labels)
        self._record.continual_f1.append(pooled)
        for history, score in zip(self._record.histories, scores, strict=False):
            history.append(score)


def _cost_of_one_step(settings: Settings, stream: Stream) -> float | None:
    """Seconds an example for a learner that takes one step on each update and does nothing else."""
    if settings.model == "svm":
        return None
    training = untrained(
        settings.changed({"strategy": "naive", "naive.iterations": 1, "tuning.enabled": False}), stream
    )
    sample = stream.train[: max(_TIMED, settings.update_every)]
    return sum(seconds for _, seconds in _timed(Driver(training).run_whole(sample))) / len(sample)


def _timed(events: Iterable[Updated | PeriodEnded]) -> Iterator[tuple[Updated | PeriodEnded, float]]:
    """Each event with the processor time that it took, which leaves out what the caller does in between."""
    start = time.process_time()
    for event in events:
        yield event, time.process_time() - start
        start = time.process_time()
