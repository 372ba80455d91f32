"""The classes that a learner offers, where they are fewer than those that it has learned.

That happens in a service and in the models that it saves. Classes that were merged since have one name, and
pool their probabilities. Those that the form bars are left out. Their weights cannot simply be dropped, since every
class's score depends on the others'.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from cl_engine.calibration import Probabilities
from cl_engine.classifier import Classifier
from cl_engine.examples import LABEL, Given, chosen_in
from cl_engine.features.base import Features, Floats
from cl_engine.head import Head
from cl_engine.kinds import ONE
from cl_engine.predictions import Answer, Prediction, answers_from, no_answers


class OfferedHead:
    """One head's answers under some names for its classes. Never changed once it is made."""

    def __init__(self, head: Head, names: Sequence[str], barred: Collection[str]) -> None:
        """`names` has one for each of the head's classes."""
        self._head, self.classes = head, _offered(names, barred)
        self._has_barred = len(self.classes) < len(set(names))
        self._columns = [np.flatnonzero(np.array(names, object) == name) for name in self.classes]
        cutoffs = head.calibration.cutoffs(len(names))
        self._cutoffs = np.array([cutoffs[columns].min() for columns in self._columns])

    def pooled(self, features: Features) -> Probabilities:
        """(texts, classes), while the barred classes still have their part."""
        probabilities = self._head.probabilities(features)
        if probabilities.shape[1] == len(self.classes):
            return probabilities
        pooled = np.empty((len(features), len(self.classes)), probabilities.dtype)
        for place, columns in enumerate(self._columns):
            pooled[:, place] = self._head.kind.pooled(probabilities[:, columns])
        return pooled

    def probabilities(self, pooled: Probabilities) -> Probabilities:
        return self._head.kind.among(pooled) if self._has_barred else pooled

    def answers(self, pooled: Probabilities) -> list[Answer]:
        if not self.classes:
            return no_answers(len(pooled))
        probabilities = self.probabilities(pooled)
        return answers_from(self.classes, probabilities, self._head.kind.decide(probabilities, self._cutoffs))


class Offer:
    """Which classes a learner bars for each question, and its predictions without those."""

    def __init__(self, barred: Mapping[str, Sequence[str]]) -> None:
        """`barred` has the names of classes, by question."""
        self.barred = {key: list(names) for key, names in barred.items() if names}

    def classes(self, key: str, head: Head) -> list[str]:
        return _offered(head.classes, self.barred.get(key, ()))

    def admit(self, answers: Mapping[str, Given | None]) -> None:
        """Whoever teaches a barred class wants it back."""
        for key in self.barred.keys() & answers.keys():
            chosen = chosen_in(answers[key] or ())
            self.barred[key] = [name for name in self.barred[key] if name not in chosen]

    def predict(self, classifier: Classifier, texts: Sequence[str], vectors: Floats | None) -> list[Prediction]:
        heads = classifier.heads
        if not len(texts) or all(self.classes(key, head) == head.classes for key, head in heads.items()):
            return classifier.predict(texts, vectors)
        features, is_plain = classifier.featurizer(texts, vectors), classifier.kinds == {LABEL: ONE}
        offered = (OfferedHead(head, head.classes, self.barred.get(key, ())) for key, head in heads.items())
        rows = zip(*(each.answers(each.pooled(features)) for each in offered), strict=True)
        return [
            Prediction(
                row[0].label, row[0].confidence, row[0].scores, {} if is_plain else dict(zip(heads, row, strict=True))
            )
            for row in rows
        ]


def _offered(names: Sequence[str], barred: Collection[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in barred]
