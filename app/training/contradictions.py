"""The test of whether a source's labels contradict the predictions that were made before they were learned.

For each source and question it keeps a CUSUM of the log-likelihood ratio between two accounts. A sound source agrees
with a prediction about as often as its confidence says, and a bad one only where the model is wrong. Disagreeing with
an unsure prediction therefore says little, and whoever takes the hard cases is not accused.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from app.versions.source_alert import LabelSource

THRESHOLD = 14.0  # The score that raises the alert. A contradiction adds 1.6 at most.
FEWEST = 25  # Labels behind such a score. An update or two of near copies can contradict the model as one label would.
MARGIN = 10.0  # So much evidence for a source clears its labels. A bad one gets it about once in e**10 tries.
LEARNED = 15  # Labels of a class, from which on the model's confidence is trusted where that class is involved.
TOLERANCE = 0.05  # A sound source may agree so much less often than the confidence says, and a bad one by mistake.
MOST_AGREEMENT = 0.8  # What is expected of a sound source at most. The surest predictions are too sure of new topics.

# When the texts change, the model is wrong for everybody. So what the others have recently fallen short of the
# confidence, on average over all labels, is taken off it. It counts several times over, since that average lags.
OTHERS_MEMORY, OTHERS_WEIGHT = 40, 3


class Observation(NamedTuple):
    """A label's answer to one question, beside the prediction that was made before it was learned."""

    question_id: int
    chosen: Sequence[int]
    predicted: int | None = None  # The likeliest class. None if the model chose none, or was not asked.
    confidence: float = 0.0

    @property
    def agrees(self) -> bool:
        return self.predicted in self.chosen


class Mark(NamedTuple):
    """A point in the log, with the version to return to if a source's labels are bad from there on."""

    event: int
    version: int | None  # It has learned neither that event nor a later one.


@dataclass
class Tally:
    """For one source and question. The first five describe the labels since the score was last zero."""

    score: float = 0.0
    first_event: int = 0
    labels: int = 0
    contradictions: int = 0
    expected: float = 0.0
    since_mark: float = 0.0  # The sum of the ratios since the source's `next_baseline`.
    shortfall: float = 0.0  # By how much the other sources' recent agreement lies below the confidence.

    def add(self, event: int, answer: Observation) -> None:
        confidence = answer.confidence - OTHERS_WEIGHT * max(0.0, self.shortfall)
        ratio = log_ratio(confidence, answer.agrees)
        if not self.score:
            self.first_event, self.labels, self.contradictions, self.expected = event, 0, 0, 0.0
        self.score = max(0.0, self.score + ratio)
        self.since_mark += ratio
        self.labels += 1
        self.contradictions += not answer.agrees
        self.expected += 1 - answer.confidence


@dataclass
class SourceEvidence:
    """About one source. Its labels before `baseline` are sound.

    A bad source may begin with a few labels that agree by chance. So the baseline moves only to an earlier mark, once
    the labels since that mark have cleared it.
    """

    baseline: Mark
    next_baseline: Mark
    last_event: int = 0  # Of its last label that was seen.
    tallies: dict[int, Tally] = field(default_factory=dict)  # By question.

    def move_baseline(self, present: Mark) -> None:
        tallies = self.tallies.values()
        is_calm = all(tally.score == 0 and tally.since_mark <= 0 for tally in tallies)
        if is_calm and sum(tally.since_mark for tally in tallies) <= -MARGIN:
            self.baseline, self.next_baseline = self.next_baseline, present
            for tally in tallies:
                tally.since_mark = 0.0


class SourceWatch:
    """Must see every case's first label, in order. It judges only the sources that are in `evidence`."""

    def __init__(self, evidence: dict[LabelSource, SourceEvidence], learned: Counter[int]) -> None:
        """`learned` counts the labels of each class so far, at least up to `LEARNED`."""
        self.evidence, self._learned = evidence, learned

    def see(self, source: LabelSource, at: Mark, answers: Sequence[Observation]) -> int | None:
        """Returns the question, if the label takes its source's score to the threshold."""
        own = self.evidence.get(source)
        if own and at.event <= own.last_event:  # A rebuilt or recovered model learns it once more.
            return None
        for answer in filter(self._can_judge, answers):
            if own:
                own.tallies.setdefault(answer.question_id, Tally()).add(at.event, answer)
            for each in self.evidence.values():
                tally = each.tallies.setdefault(answer.question_id, Tally())
                short = 0.0 if each is own else answer.confidence - answer.agrees
                tally.shortfall += (short - tally.shortfall) / OTHERS_MEMORY
        self._learned.update(class_id for answer in answers for class_id in answer.chosen)
        if not own:
            return None
        own.last_event = at.event
        if not source.import_id:  # An import is withdrawn whole.
            own.move_baseline(at)
        return next((id for id, each in own.tallies.items() if each.score >= THRESHOLD and each.labels >= FEWEST), None)

    def _can_judge(self, answer: Observation) -> bool:
        if answer.predicted is None:
            return False
        return all(self._learned[class_id] >= LEARNED for class_id in (answer.predicted, *answer.chosen))


def log_ratio(confidence: float, agrees: bool) -> float:
    """Positive if the label speaks for a bad source. Below a confidence of about a half it says nothing.

    >>> [round(log_ratio(confidence, agrees), 1) for confidence in (0.4, 0.6, 1) for agrees in (True, False)]
    [0.0, 0.0, -0.5, 0.4, -2.8, 1.6]
    """
    sound = min(confidence - TOLERANCE, MOST_AGREEMENT)
    bad = TOLERANCE + 0.7 * (1 - confidence)  # Among more than two classes, a wrong label can miss a wrong prediction.
    if bad >= sound:
        return 0.0
    return math.log(bad / sound if agrees else (1 - bad) / (1 - sound))
