"""The classes that a learner offers, where they are fewer than those that it has learned.

That happens only in a model that a service saved. Classes that were merged since it learned them have one name, and
pool their probabilities. Those that the form bars are left out. Their weights cannot simply be dropped, since every
class's score depends on the others'.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cl_engine.classifier import Classifier
from cl_engine.examples import LABEL, Given, chosen_in
from cl_engine.features.base import Features, Floats
from cl_engine.head import Head
from cl_engine.kinds import ONE
from cl_engine.predictions import Answer, Prediction, answers_from, no_answers


class Offer:
    def __init__(self, barred: Mapping[str, Sequence[str]]) -> None:
        """`barred` has the names of classes, by question."""
        self.barred = {key: list(names) for key, names in barred.items() if names}

    def classes(self, key: str, head: Head) -> list[str]:
        return [name for name in dict.fromkeys(head.classes) if name not in self.barred.get(key, ())]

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
        rows = zip(*(self._answers(key, head, features) for key, head in heads.items()), strict=True)
        return [
            Prediction(
                row[0].label, row[0].confidence, row[0].scores, {} if is_plain else dict(zip(heads, row, strict=True))
            )
            for row in rows
        ]

    def _answers(self, key: str, head: Head, features: Features) -> list[Answer]:
        if not (names := self.classes(key, head)):
            return no_answers(len(features))
        groups = [[column for column, own in enumerate(head.classes) if own == name] for name in names]
        learned, cutoffs = head.probabilities(features), head.calibration.cutoffs(len(head.classes))
        pooled = np.stack([head.kind.pooled(learned[:, columns]) for columns in groups], axis=1)
        offered = head.kind.among(pooled) if self.barred.get(key) else pooled
        lowest = np.array([cutoffs[columns].min() for columns in groups])
        return answers_from(names, offered, head.kind.decide(offered, lowest))
