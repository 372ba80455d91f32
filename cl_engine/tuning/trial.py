"""Whether a tuned encoder is better than the one in use, judged on examples that no tuning ever sees."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from cl_engine.classifier import Classifier
from cl_engine.driver import Driver
from cl_engine.errors import EngineError
from cl_engine.evaluation.folds import probability_of
from cl_engine.evaluation.tally import Tally
from cl_engine.examples import LABEL, Example, Given, featurize, stacked
from cl_engine.features.base import Features
from cl_engine.head import Head
from cl_engine.predictions import Answer
from cl_engine.settings import LEAST_TO_TUNE
from cl_engine.training import Training

KEPT_OUT = 10  # One text in so many.
CALIBRATIONS = 3  # Passes over the kept-out examples.


class Score(NamedTuple):
    """How well a learner answers the kept-out examples. Each figure is a mean over the questions."""

    cases: int
    error: float  # The mean square of the probability that it gave to other answers than the right one.
    f1: float  # Macro-F1.

    def beats(self, other: "Score") -> bool:
        """The error tells models apart on fewer examples than F1 does, but it hardly sees the rare classes."""
        return self.error < other.error and self.f1 >= other.f1


def is_kept_out(text: str) -> bool:
    """The text decides, so that equal texts stay together, and every tuning keeps out the same ones."""
    return zlib.crc32(text.encode(errors="replace")) % KEPT_OUT == 0


def check_enough(texts: Sequence[str]) -> None:
    if len(texts) < LEAST_TO_TUNE:
        raise EngineError(
            "too_few_to_tune",
            "Tuning takes at least {limit} labelled texts in the buffer, which holds {count}.",
            limit=LEAST_TO_TUNE,
            count=len(texts),
        )
    if not 0 < sum(map(is_kept_out, texts)) < len(texts):
        raise EngineError("too_alike_to_tune", "Too few of the texts differ to tune on some and test on the others.")


def score(classifier: Classifier, examples: Sequence[Example], advance: Callable[[int], object] = int) -> Score:
    """Teach a new classifier the examples that are not kept out, and have it answer the others.

    It is calibrated on those too, so that what counts is how well it tells the classes apart, not how sure it is.
    """
    kept_out = [example for example in examples if is_kept_out(example.text)]
    others = (replace(example, period="", weight=0) for example in examples if not is_kept_out(example.text))
    for _ in Driver(Training(classifier)).run_whole(others):
        advance(classifier.settings.update_every)
    rows, errors, f1s = featurize(classifier.featurizer, kept_out).split(), [], []
    for key, head in classifier.heads.items():
        given = {at: answer for at, each in enumerate(kept_out) if (answer := each.given(LABEL).get(key)) is not None}
        if given and head.classes:
            pairs = list(_answers(head, Features.join([rows[at] for at in given]), list(given.values())))
            errors.append(fmean((1 - _probability(*pair)) ** 2 for pair in pairs))
            f1s.append(Tally.of((answer, own.labels) for answer, own in pairs).macro_f1() or 0)
    return Score(len(kept_out), fmean(errors or [1]), fmean(f1s or [0]))


def _answers(head: Head, features: Features, given: Sequence[Given]) -> Iterator[tuple[Given, Answer]]:
    classes = list(head.classes)
    logits, targets = head.model.logits(features), stacked([head.kind.target(answer, classes) for answer in given])
    for start in [*range(0, len(given), 10)] * CALIBRATIONS:
        head.calibration.observe(logits[start : start + 10], targets[start : start + 10])
    return zip(given, head.answers(features), strict=True)


def _probability(answer: Given, own: Answer) -> float:
    is_new_class = isinstance(answer, str) and answer not in own.scores
    return 0 if is_new_class else probability_of(answer, own.scores)
