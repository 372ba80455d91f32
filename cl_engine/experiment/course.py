"""A learner's way through a stream. A tuning that wins replaces it with one that has relearned the stream so far."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from cl_engine import checkpoint
from cl_engine.classifier import Classifier
from cl_engine.driver import Driver, PeriodEnded, Updated
from cl_engine.examples import Example, first_of
from cl_engine.experiment.cache import with_vectors
from cl_engine.experiment.held_out import HeldOutSet
from cl_engine.experiment.stream import Stream
from cl_engine.files import write_whole
from cl_engine.settings import Settings
from cl_engine.training import Training
from cl_engine.transcript import Transcript
from cl_engine.tuning.encoder import TunedEncoder
from cl_engine.tuning.fine_tuning import FineTuning
from cl_engine.tuning.in_memory import better_classifier

Tunings = Literal["last", "all"]
TUNING_WORK = 20  # For the progress: tuning on a label counts as learning so many.


def untrained(settings: Settings, stream: Stream) -> Training:
    """With its heads in the order of the stream's questions, whichever is answered first."""
    classifier = Classifier(settings)
    for key, kind in stream.kinds.items():
        settings.check_kind(key, kind.name)
        classifier.add_head(key, kind)
    return Training(classifier)


def tuning_points(settings: Settings, labels: int, tunings: Tunings) -> list[int]:
    """After how many of a stream's labels it tunes: where a service would, or only at the end.

    >>> accurate = Settings.of("accurate")
    >>> tuning_points(accurate, 4000, "all"), tuning_points(accurate, 4000, "last"), tuning_points(accurate, 99, "last")
    ([1000, 1500, 2250, 3375], [4000], [])
    """
    points: list[int] = []
    while settings.tuning.enabled and (due := settings.tuning.next_at(max(points, default=0))) <= labels:
        points.append(due)
    return [labels] if points and tunings == "last" else points


class Course:
    def __init__(self, settings: Settings, stream: Stream, tunings: Tunings, cache: Path | None) -> None:
        """`cache` is the folder that keeps tuned encoders and their embeddings."""
        self._transcript, self._cache = Transcript(), cache
        self._points = tuning_points(settings, len(stream.train), tunings)
        if self._points:
            stream = replace(stream, train=list(map(self._transcript.identified, stream.train)))
        self._begin(untrained(settings, stream), stream)

    def events(self, advance: Callable[[int], object] = int) -> Iterator[Updated | PeriodEnded]:
        """`advance` is told of the work done: 1 for a label that is learned, and TUNING_WORK for one of a tuning."""
        labels = passed = 0
        while event := next(self._events, None):
            passed += 1
            if isinstance(event, Updated):
                labels += event.entries
                advance(len(event.predictions))
                for example, _ in event.predictions if self._points else ():
                    self._transcript.add(example, first_of(self.stream.kinds))
                if self._points and labels >= self._points[0]:
                    self._tune(passed, partial(self._fit, TUNING_WORK * self._points.pop(0), advance))
            yield event

    def _begin(self, training: Training, stream: Stream) -> None:
        self.training, self.stream, self.held_out = training, stream, HeldOutSet(stream, training.classifier)
        self._events = Driver(training).run_whole(stream.train)

    def _tune(self, passed: int, fit: Callable[[FineTuning], TunedEncoder]) -> None:
        if winner := better_classifier(self.training, self._transcript.examples, self._embed, fit):
            train, test = (self._embed(split, winner) for split in (self.stream.train, self.stream.test))
            self._begin(Training(winner), replace(self.stream, train=train, test=test))
            for _ in islice(self._events, passed):
                pass

    def _embed(self, examples: Sequence[Example], classifier: Classifier) -> list[Example]:
        bare = [replace(example, vector=None) for example in examples]
        return with_vectors(bare, classifier.featurizer, self._cache) if self._cache else bare

    def _fit(self, work: int, advance: Callable[[int], object], tuning: FineTuning) -> TunedEncoder:
        file, shown = self._cache and self._cache / f"tuning-{tuning.digest[:20]}.safetensors", 0
        if file and file.exists():
            tuning.resume(checkpoint.unpack(file.read_bytes()))
        while tuning.done < tuning.steps:
            tuning.step()
            before, shown = shown, work * tuning.done // tuning.steps
            advance(shown - before)
        advance(work - shown)
        if file and not file.exists():
            write_whole(file, checkpoint.pack(tuning.state()))
        return tuning.result()
