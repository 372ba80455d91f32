"""A stream's test examples, featurized once and scored as often as needed."""

import numpy as np

from cl_engine.classifier import Classifier
from cl_engine.evaluation.scores import confusion, mean
from cl_engine.examples import Example, featurize
from cl_engine.experiment.stream import Stream
from cl_engine.features.base import Features, Ints

_BATCH = 1000


class HeldOutSet:
    def __init__(self, stream: Stream, classifier: Classifier) -> None:
        self._classifier = classifier
        self._numbers = {name: number for number, name in enumerate(stream.classes)}
        periods: dict[str, list[Example]] = {period: [] for period in stream.periods}
        for example in stream.test:
            periods[example.period].append(example)
        self._truths = [np.array([self._numbers[each.label] for each in rows], np.int64) for rows in periods.values()]
        self._batches = [self._featurize(rows) for rows in periods.values()]

    def counts(self, period: int) -> Ints:
        """The confusion of the model as it stands, on one period."""
        numbers = np.array([self._numbers[name] for name in self._classifier.first.classes], np.int64)
        answers = [
            numbers[self._classifier.first.probabilities(batch).argmax(axis=1)] for batch in self._batches[period]
        ]
        return confusion(self._truths[period], np.concatenate(answers) if answers else [], len(self._numbers))

    def chance(self, period: int) -> float | None:
        """The macro-F1 of guessing evenly among the stream's classes, which stands for an untrained model."""
        truths, recall = self._truths[period], 1 / len(self._numbers)
        precisions = np.unique(truths, return_counts=True)[1] / len(truths)
        return mean((2 * precisions * recall / (precisions + recall)).tolist())

    def _featurize(self, rows: list[Example]) -> list[Features]:
        starts = range(0, len(rows), _BATCH)
        return [featurize(self._classifier.featurizer, rows[start : start + _BATCH]) for start in starts]
