"""One question as a version answers it, under today's names of its classes and without those that the form bars."""

from collections.abc import Iterable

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
from cl_engine.predictions import no_answers


class Unfamiliar(Answer):
    """For a text unlike all that were learned. However confident, it says little more than which class is common."""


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
        return self._offered.probabilities(features) if self._offered else np.empty((len(features), 0))

    def answers(self, features: Features) -> list[Answer]:
        if not (self._head and self._offered):
            return no_answers(len(features))
        answers = self._offered.answers(features)
        return [
            each if is_familiar else Unfamiliar(each.label, each.confidence, each.scores, each.labels)
            for each, is_familiar in zip(answers, self._head.model.are_familiar(features).tolist(), strict=True)
        ]

    def is_uncertain(self, answer: Answer) -> bool:
        return answer.confidence is None or answer.confidence < self._threshold or isinstance(answer, Unfamiliar)

    def learned(self, names: Iterable[str]) -> dict[str, str]:
        """The label for each of the names that means a class this version has learned."""
        return {
            name: label
            for name in names
            if (label := self._spellings.get(fold(name), self._spellings.get(name_key(name))))
        }
