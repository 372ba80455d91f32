"""The one way from a log of labels to updates and periods, for serving, recovery, rebuilds and experiments."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from cl_engine.examples import Example, first_of
from cl_engine.head_training import Guess
from cl_engine.training import Training


@dataclass(frozen=True, slots=True)
class Dated(Example):
    """An example whose period is the calendar's, with the calendar periods that were `running` when it arrived."""

    running: Collection[str] = ()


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
    predictions: list[tuple[Example, dict[str, Guess]]]  # Each trained example, and what was predicted just before.


@dataclass(frozen=True, slots=True)
class PeriodEnded:
    period: str


class Driver:
    def __init__(self, training: Training, ended: int = 0, periods: Sequence[str] = ()) -> None:
        """`periods` are the training's in the order in which they end, and the first `ended` have already done so."""
        self._training, self._ended = training, ended
        self.periods = list(periods or training.periods)

    def run(self, entries: Iterable[Entry]) -> Iterator[Updated | PeriodEnded]:
        """Learn the entries, pausing after each update and at each period's end. Too few for an update are left."""
        for update in _cut(entries, self._training.classifier.settings.update_every):
            examples, withdrawn = _outcome(update, list(self._training.heads))
            periods = _with_new_periods(self.periods, examples)
            # A new period ends those before it. If an update opens several, all but the newest end after the update.
            newest = [name for name in periods if name not in self.periods] or self._training.periods[-1:]
            yield from self._end(periods.index(newest[0]) if newest else 0)
            self.periods = periods
            for id in withdrawn:
                self._training.discard(id)
            predicted = self._training.update(examples) if examples else []
            yield Updated(len(update), list(zip(examples, predicted, strict=True)))

    def run_whole(self, examples: Iterable[Example]) -> Iterator[Updated | PeriodEnded]:
        """A stream from start to end: its last few examples make an update too, and its last period ends."""
        yield from self.run(chain(examples, [Flush()]))
        yield from self.finish()

    def finish(self) -> Iterator[PeriodEnded]:
        """End the open periods, when a stream is over."""
        yield from self._end(len(self.periods))

    def _end(self, count: int) -> Iterator[PeriodEnded]:
        while self._ended < count:
            self._training.end_period()
            self._ended += 1
            yield PeriodEnded(self.periods[self._ended - 1])


def _with_new_periods(periods: Sequence[str], examples: Sequence[Example]) -> list[str]:
    extended = list(periods)
    for example in examples:
        if example.period not in extended:
            extended.insert(
                -1 if extended and _precedes(example, extended[-1], examples) else len(extended), example.period
            )
    return extended


def _precedes(example: Example, current: str, update: Sequence[Example]) -> bool:
    """Whether a new period is put before the current one, instead of ending it.

    That takes a calendar period earlier than the current one, and one of two things: the current period was still
    running when the example arrived, or the example is the update's only one of its period among several current ones.
    """
    alike = re.sub(r"\d", "0", example.period) == re.sub(r"\d", "0", current)  # Such names sort by date.
    if not (isinstance(example, Dated) and alike and example.period < current):
        return False
    counts = Counter(each.period for each in update)
    return current in example.running or counts[example.period] == 1 < counts[current]


def _cut(entries: Iterable[Entry], every: int) -> Iterator[list[Entry]]:
    update: list[Entry] = []
    labels = 0
    for entry in entries:
        update.append(entry)
        labels += isinstance(entry, Example | HeldOut)
        if labels == every or (isinstance(entry, Flush) and not all(isinstance(each, Flush) for each in update)):
            yield update
            update, labels = [], 0


def _outcome(update: Sequence[Entry], questions: Sequence[str]) -> tuple[list[Example], list[str]]:
    """What to train on and what to withdraw. An answer that is replaced within its own update is never learned."""
    last: dict[object, Example | Withdrawal] = {}
    for place, entry in enumerate(update):
        if isinstance(entry, Example) and (earlier := last.get(entry.id)):
            first = first_of(questions or getattr(earlier, "answers", None) or ())
            kept = earlier.given(first) if isinstance(earlier, Example) else dict.fromkeys(questions)
            if kept.keys() - entry.given(first).keys():
                entry = replace(entry, label=None, answers={**kept, **entry.given(first)})
        if isinstance(entry, Example | Withdrawal):
            last[place if entry.id is None else entry.id] = entry
    return (
        [entry for entry in last.values() if isinstance(entry, Example)],
        [entry.id for entry in last.values() if isinstance(entry, Withdrawal)],
    )
