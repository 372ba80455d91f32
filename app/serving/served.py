"""One question as a version answers it, under today's names of its classes and without those that the form bars."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from app.labels.form import Question
from app.text import fold, name_key
from app.versions.naming import id_of
from cl_engine import Answer
from cl_engine.calibration import Probabilities
from cl_engine.features.base import Features
from cl_engine.head import Head
from cl_engine.kinds import KINDS
from cl_engine.offer import OfferedHead


@dataclass(frozen=True, slots=True)
class ServedAnswer(Answer):
    is_familiar: bool = False  # Else the text is unlike all that were learned, and confidence says little.
    own_confidence: float = 0  # Before barred classes were ruled out, so comparable with prequential ones.


def unanswered(count: int) -> list[ServedAnswer]:
    return [ServedAnswer(None, None, {}, []) for _ in range(count)]


class ServedQuestion:
    """Never changed once it is made."""

    def __init__(self, question: Question, head: Head | None, wanted_precision: float) -> None:
        """Without a head, the version has learned nothing about the question."""
        self.question, self.kind, self._head = question, KINDS[question.kind], head
        known = question.classes
        learned = [known.current[id_of(name)] for name in head.classes] if head else []
        offered = (id for id in learned if id in question.listed or not question.listed)
        self.class_ids = {known.name(id): id for id in offered}  # By label. Merged classes share one.
        self.labels, names = tuple(self.class_ids), list(map(known.name, learned))
        self._offered = head and OfferedHead(head, names, set(names) - self.class_ids.keys())
        self._threshold = head.calibration.threshold(wanted_precision) if head else np.inf
        meanings = ((spelling, known.name(class_id)) for spelling, class_id in known.spellings.items())
        spellings = {spelling: name for spelling, name in meanings if name in self.class_ids}
        self._spellings = {name_key(spelling): name for spelling, name in spellings.items()} | spellings

    def probabilities(self, features: Features) -> Probabilities:
        """(texts, labels)"""
        return (
            self._offered.probabilities(self._offered.pooled(features))
            if self._offered
            else np.empty((len(features), 0))
        )

    def answers(self, features: Features) -> list[ServedAnswer]:
        if not (self.labels and self._head and self._offered):
            return unanswered(len(features))
        pooled, familiar = self._offered.pooled(features), self._head.model.are_familiar(features)
        rows = zip(self._offered.answers(pooled), familiar.tolist(), pooled.max(axis=1).tolist(), strict=True)
        return [
            ServedAnswer(each.label, each.confidence, each.scores, each.labels, is_familiar, own)
            for each, is_familiar, own in rows
        ]

    def is_uncertain(self, answer: ServedAnswer) -> bool:
        return answer.confidence is None or answer.confidence < self._threshold or not answer.is_familiar

    def learned(self, names: Iterable[str]) -> dict[str, str]:
        """The label for each of the names that means a class this version has learned."""
        return {
            name: label
            for name in names
            if (label := self._spellings.get(fold(name), self._spellings.get(name_key(name))))
        }
