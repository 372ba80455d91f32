"""What models that have not learned an example make of its answers: cross-validation, as a search for wrong labels.

An answer is ranked by its out-of-fold probability, which Northcutt et al. (2021) call self-confidence.
"""

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cl_engine.assembly import make_featurizer
from cl_engine.examples import LABEL, Example, Given, chosen_in, featurize
from cl_engine.features.base import Features
from cl_engine.head import Head
from cl_engine.head_training import Answered, HeadTraining
from cl_engine.kinds import kind_of
from cl_engine.settings import Settings

FOLDS = 5
LEARNED_AT_ONCE = 25  # Half the cost of ten at a time. Larger updates find fewer wrong labels.
JUDGED_AT_ONCE = 500
LEAST_ANSWERS = 40  # A model that has learned fewer answers to a question judges none.
LEAST_OF_CLASS = 5  # Nor does it judge a class that it has met less often: it would doubt all of a new class's labels.

# Unlike a served model, a judge must not favour rare classes, and with fewer weights it memorises fewer wrong labels.
_FOR_JUDGING = {"linear.prior": 1, "linear.sparsity": 0.02, "linear.bayes": 0.45}


class Judgement(NamedTuple):
    id: str
    question: str
    probability: float  # Of the example's answer.
    labels: list[str]  # The model's own answer.


class _Member(NamedTuple):
    id: str
    features: Features
    answers: Mapping[str, Given | None]
    fold: int
    is_held_out: bool


class Folds:
    """`add` examples with distinct ids, then `judge` them. Equal calls give equal judgements."""

    def __init__(self, settings: Settings) -> None:
        """The judges are always linear, as in `balanced` if these settings have an encoder, or else as in `fast`."""
        preset = "balanced" if settings.has_encoder else "fast"
        encoding = settings.model_dump(include={"encoder", "device", "int8"})
        self._settings = Settings.of(preset, _FOR_JUDGING | encoding)
        self.featurizer = make_featurizer(self._settings)
        self._members: list[_Member] = []

    def add(self, examples: Sequence[Example], *, held_out: bool = False) -> None:
        """Those that are `held_out` are judged, but never learned."""
        features = featurize(self.featurizer, examples).split() if examples else []
        for example, own in zip(examples, features, strict=True):
            # Equal texts share a fold, or each would vouch for the other.
            fold = zlib.crc32(example.text.encode(errors="replace")) % FOLDS
            id = example.id or f"\0{len(self._members)}"
            self._members.append(_Member(id, own, example.given(LABEL), fold, held_out))

    def judge(self) -> Iterator[list[Judgement]]:
        """Yields after each short step, most often with no judgement, so that the caller may pause."""
        order = np.random.default_rng(self._settings.seed).permutation(len(self._members))
        members = [self._members[at] for at in order]
        for question in dict.fromkeys(key for member in members for key in member.answers):
            answering = [
                (member, Answered(member.id, member.features, answer, period=0, weight=1))
                for member in members
                if (answer := member.answers.get(question)) is not None
            ]
            for fold in range(FOLDS):
                learned = [each for member, each in answering if member.fold != fold and not member.is_held_out]
                yield from self._judge(question, learned, [each for member, each in answering if member.fold == fold])

    def _judge(self, question: str, learned: list[Answered], left_out: list[Answered]) -> Iterator[list[Judgement]]:
        counts = Counter(name for each in learned for name in chosen_in(each.answer))
        judged = [each for each in left_out if all(counts[name] >= LEAST_OF_CLASS for name in chosen_in(each.answer))]
        if len(learned) < LEAST_ANSWERS or not judged:
            return
        training = HeadTraining(self._settings, Head(self._settings, kind_of(learned[0].answer)))
        for start in range(0, len(learned), LEARNED_AT_ONCE):
            training.update(learned[start : start + LEARNED_AT_ONCE], share=1)
            yield []
        for start in range(0, len(judged), JUDGED_AT_ONCE):
            batch = judged[start : start + JUDGED_AT_ONCE]
            predicted = training.head.answers(Features.join([each.features for each in batch]))
            yield [
                Judgement(each.id, question, probability_of(each.answer, own.scores), own.labels)
                for each, own in zip(batch, predicted, strict=True)
            ]


def probability_of(answer: Given, scores: Mapping[str, float]) -> float:
    """For any number of classes, that of its yes or no to each class that it speaks of.

    >>> scores = {"a": 0.5, "b": 0.25}
    >>> probability_of("b", scores), probability_of(["a"], scores), probability_of({"a": True, "c": False}, scores)
    (0.25, 0.375, 0.5)
    """
    if isinstance(answer, str):
        return scores[answer]
    said = answer if isinstance(answer, Mapping) else {name: name in answer for name in scores}
    return math.prod((score if said[name] else 1 - score for name, score in scores.items() if name in said), start=1.0)
