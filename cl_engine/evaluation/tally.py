"""Scores for either kind of question, from the classes that were given and those that were predicted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from cl_engine.evaluation.scores import mean
from cl_engine.examples import Given, chosen_in


@dataclass
class Tally:
    """
    >>> tally = Tally.of([(["a", "b"], ["a"]), ([], []), ({"a": False}, ["b"])])
    >>> tally.class_f1(), tally.macro_f1(), round(tally.accuracy(), 2)
    ({'a': 1.0, 'b': 0.0}, 0.5, 0.67)
    """

    given: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    hits: Counter[str] = field(default_factory=Counter)
    answers: int = 0
    exact: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[Given, Sequence[str]]]) -> Self:
        """Each answer with the predicted classes. A class that the answer leaves open is neither right nor wrong."""
        rows = [
            (chosen_in(answer), [name for name in names if name in answer] if isinstance(answer, Mapping) else names)
            for answer, names in pairs
        ]
        return cls(
            Counter(name for given, _ in rows for name in given),
            Counter(name for _, names in rows for name in names),
            Counter(name for given, names in rows for name in names if name in given),
            len(rows),
            sum(set(given) == set(names) for given, names in rows),
        )

    @classmethod
    def pooled(cls, tallies: Iterable[Self]) -> Self:
        total = cls()
        for each in tallies:
            total.given += each.given
            total.predicted += each.predicted
            total.hits += each.hits
            total.answers += each.answers
            total.exact += each.exact
        return total

    def class_f1(self) -> dict[str, float]:
        """Of the classes that occur in the answers."""
        return {name: 2 * self.hits[name] / (count + self.predicted[name]) for name, count in self.given.items()}

    def macro_f1(self) -> float | None:
        return mean(self.class_f1().values())

    def accuracy(self) -> float | None:
        """The share of predictions with exactly the answer's classes."""
        return self.exact / self.answers if self.answers else None
