"""Noticing that the model has gone wrong. What came before an alarm is no evidence any more."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.automation.thresholds import RECENT, Checked, ClassEvidence


class Watch(NamedTuple):
    """A CUSUM test (Page, 1954) for predictions that are right far less often than their confidence says."""

    factor: float  # By which their odds of being right have fallen.
    limit: float  # On the log-likelihood ratio. A calibrated model has less than one alarm in e ** limit predictions.

    def last_alarm(self, checked: Checked, at_most: float = 1) -> int:
        """The newest case up to it, or 0. No prediction is expected to be right more often than `at_most`."""
        expected = np.minimum(checked["confidence"], at_most)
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
        self._alarm = ALL_CLASSES.last_alarm(predictions)

    def of(self, class_id: int) -> ClassEvidence:
        return ClassEvidence(self._since_alarm(class_id), class_id)

    def had_alarm(self, class_id: int) -> bool:
        """Whether there was one of late."""
        return len(self._since_alarm(class_id)) < min(len(self._predictions), RECENT)

    def _since_alarm(self, class_id: int) -> Checked:
        predictions, audits = (each[each["class_id"] == class_id] for each in (self._predictions, self._audits))
        alarms = ONE_CLASS.last_alarm(predictions), AUDITS.last_alarm(audits, self._wanted.get(class_id, 0))
        since: Checked = self._predictions[self._predictions["case"] > max(self._alarm, *alarms)]
        return since
