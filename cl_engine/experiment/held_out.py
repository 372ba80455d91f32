"""A stream's test examples, featurized once and scored as often as needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cl_engine.classifier import Classifier
from cl_engine.evaluation.scores import mean
from cl_engine.evaluation.tally import Tally
from cl_engine.examples import Example, Given, featurize
from cl_engine.experiment.stream import Question, Stream
from cl_engine.features.base import Features

_BATCH = 1000


class HeldOutSet:
    def __init__(self, stream: Stream, classifier: Classifier) -> None:
        self._stream, self._classifier = stream, classifier
        periods: defaultdict[str, list[Example]] = defaultdict(list)
        for example in stream.test:
            periods[example.period].append(example)
        self._batches = {period: self._featurize(rows) for period, rows in periods.items()}

    def tally(self, question: Question, period: str) -> Tally:
        """Of the model as it stands, on the period's examples that answer the question."""
        return Tally.of(pair for batch in self._batches.get(period, ()) for pair in self._pairs(question.key, *batch))

    def macro_f1(self, question: Question) -> float | None:
        """On all periods."""
        return Tally.pooled(self.tally(question, period) for period in question.periods).macro_f1()

    def chance(self, question: Question, period: str) -> float | None:
        """The macro-F1 of guessing evenly among the question's classes, which stands for an untrained model."""
        examples = [example for rows, _ in self._batches.get(period, ()) for example in rows]
        tally = Tally.of((answer, ()) for _, answer in self._stream.answered(examples, question.key))
        return mean(2 / (tally.answers / count + len(question.classes)) for count in tally.given.values())

    def _pairs(self, key: str, rows: Sequence[Example], features: Features) -> Iterator[tuple[Given, list[str]]]:
        head = self._classifier.heads[key]
        decided = head.decide(head.probabilities(features)) if head.classes else [[] for _ in rows]
        for example, chosen in zip(rows, decided, strict=True):
            if (answer := self._stream.answer(example, key)) is not None:
                yield answer, [head.classes[each] for each in chosen]

    def _featurize(self, rows: list[Example]) -> list[tuple[list[Example], Features]]:
        batches = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
        return [(batch, featurize(self._classifier.featurizer, batch)) for batch in batches]
