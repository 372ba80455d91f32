"""The one way from a log of labels to updates and periods, for serving, recovery, rebuilds and experiments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from cl_engine.examples import Example
from cl_engine.training import Training


@dataclass(frozen=True, slots=True)
class HeldOut:
    """A label that counts toward an update but is never trained on."""


@dataclass(frozen=True, slots=True)
class Withdrawal:
    id: str


@dataclass(frozen=True, slots=True)
class Flush:
    """Makes an update of the labels before it, however few."""


Entry = Example | HeldOut | Withdrawal | Flush


@dataclass(frozen=True, slots=True)
class Updated:
    entries: int  # How many of the log's entries it used up.
    predictions: list[tuple[Example, str | None]]  # Each trained example with the label predicted just before.


@dataclass(frozen=True, slots=True)
class PeriodEnded:
    period: str


class Driver:
    def __init__(self, training: Training, ended: int = 0) -> None:
        """`ended` says how many of the training's periods have already ended."""
        self._training, self._ended = training, ended

    def run(self, entries: Iterable[Entry]) -> Iterator[Updated | PeriodEnded]:
        """Learn the entries, pausing after each update and at each period's end. Too few for an update are left."""
        for update in _cut(entries, self._training.classifier.settings.update_every):
            examples, withdrawn = _outcome(update)
            periods = self._training.periods
            # Where one update opened several periods, all but the newest end right after it.
            opens_period = any(example.period not in periods for example in examples)
            yield from self._end(len(periods) if opens_period else len(periods) - 1)
            for id in withdrawn:
                self._training.strategy.discard(id)
            predicted = self._training.update(examples) if examples else []
            yield Updated(len(update), list(zip(examples, predicted, strict=True)))

    def run_whole(self, examples: Iterable[Example]) -> Iterator[Updated | PeriodEnded]:
        """A stream from start to end: its last few examples make an update too, and its last period ends."""
        yield from self.run(chain(examples, [Flush()]))
        yield from self.finish()

    def finish(self) -> Iterator[PeriodEnded]:
        """End the open periods, when a stream is over."""
        yield from self._end(len(self._training.periods))

    def _end(self, count: int) -> Iterator[PeriodEnded]:
        while self._ended < count:
            self._training.strategy.end_period()
            self._ended += 1
            yield PeriodEnded(self._training.periods[self._ended - 1])


def _cut(entries: Iterable[Entry], every: int) -> Iterator[list[Entry]]:
    update: list[Entry] = []
    labels = 0
    for entry in entries:
        update.append(entry)
        labels += isinstance(entry, Example | HeldOut)
        if labels == every or (isinstance(entry, Flush) and not all(isinstance(each, Flush) for each in update)):
            yield update
            update, labels = [], 0


def _outcome(update: Sequence[Entry]) -> tuple[list[Example], list[str]]:
    """What to train on and what to withdraw. A label that is replaced within its own update is never learned."""
    last: dict[object, Example | Withdrawal] = {}
    for place, entry in enumerate(update):
        if isinstance(entry, Example | Withdrawal):
            last[place if entry.id is None else entry.id] = entry
    return (
        [entry for entry in last.values() if isinstance(entry, Example)],
        [entry.id for entry in last.values() if isinstance(entry, Withdrawal)],
    )
