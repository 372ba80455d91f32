"""Noticing that the model has gone wrong. What came before an alarm is no evidence any more."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.automation.thresholds import RECENT, Checked, ClassEvidence, log_odds
from app.metrics.intervals import Reals


class Watch(NamedTuple):
    """A CUSUM test (Page, 1954) for predictions that are right far less often than is expected of them."""

    factor: float  # By which their odds of being right have fallen.
    limit: float  # On the log-likelihood ratio. Less than one in e ** limit predictions gives a false alarm.

    def last_alarm(self, checked: Checked, expected: Reals) -> int:
        """The id of the newest case up to the last alarm, or 0 if there was no alarm."""
        ratios = np.log(np.where(checked["is_right"], 1, self.factor) / (expected + self.factor * (1 - expected)))
        total, alarm = 0.0, 0
        for count, ratio in enumerate(ratios.tolist(), 1):
            total = max(0.0, total + ratio)
            if total > self.limit:
                total, alarm = 0.0, count
        return int(checked["case"][:alarm].max(initial=0))


ALL_CLASSES = Watch(8, 14)  # A change of policy shows at once in the cases that reach the desk.
ONE_CLASS = Watch(3, 10)  # A class has become rare, or a new one is mistaken for it.
AUDITS = Watch(4, 7)  # Of one class. They count as soon as they are decided, learned or not.


class Evidence:
    def __init__(self, predictions: Checked, audits: Checked, wanted: Mapping[int, float]) -> None:
        """`wanted` gives the precision for each class that is automatic."""
        self._predictions, self._audits, self._wanted = predictions, audits, wanted
        self._alarm = ALL_CLASSES.last_alarm(predictions, predictions["confidence"])
        self._classes: dict[int, tuple[ClassEvidence, bool]] = {}

    def of(self, class_id: int) -> ClassEvidence:
        return self._of_class(class_id)[0]

    def had_alarm(self, class_id: int) -> bool:
        """Whether an alarm has discarded some of the `RECENT` newest predictions as evidence for this class."""
        return self._of_class(class_id)[1]

    def _of_class(self, class_id: int) -> tuple[ClassEvidence, bool]:
        if class_id not in self._classes:
            since = self._since_alarm(class_id)
            self._classes[class_id] = ClassEvidence(since, class_id), len(since) < min(len(self._predictions), RECENT)
        return self._classes[class_id]

    def _since_alarm(self, class_id: int) -> Checked:
        predictions, audits = (each[each["class_id"] == class_id] for each in (self._predictions, self._audits))
        alarms = (
            ONE_CLASS.last_alarm(predictions, _usual_chances(predictions)),
            # An audit from the time of a lower precision is held to no more than its confidence.
            AUDITS.last_alarm(audits, np.minimum(audits["confidence"], self._wanted.get(class_id, 0))),
        )
        since: Checked = self._predictions[self._predictions["case"] > max(self._alarm, *alarms)]
        return since


def _usual_chances(own: Checked) -> Reals:
    """Each confidence, corrected by how the class's earlier predictions did. A rare class tends to be too sure."""
    confidences = own["confidence"]
    gaps, variances = own["is_right"] - confidences, confidences * (1 - confidences)
    shifts = (gaps.cumsum() - gaps) / (variances.cumsum() + 5)
    chances: Reals = 1 / (1 + np.exp(-log_odds(confidences) - shifts.clip(-1, 1)))
    return chances
