"""From predictions made before learning to the confidence from which a class is right often enough."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MEMORY = 10_000  # Predictions that are read.
HALF_LIFE = 2500  # A prediction counts half after so many later ones.
RECENT = 1000  # The predictions that tell which share of reports a threshold lets pass.
STRATUM = 60  # Predictions of like confidence.
MARGIN = 0.6  # Standard errors. Few are needed, since the evidence is from earlier, mostly weaker, versions.
DOUBTED = 25  # Imagined cases that are wrong twice as often as is allowed. Of many classes, some begin with luck.
# How far a threshold may lie below the wanted precision. Lower, a class's sure answers would carry its doubtful ones
# along, and those are where a change shows first and what the model learns most from.
SLACK = 0.1
LEAST_OTHERS = 10  # Cases of other classes. In a file sorted by class, naming the last one seen is always right.

CHECKED = np.dtype([("case", int), ("class_id", int), ("confidence", float), ("is_right", bool), ("weight", float)])

Checked = NDArray[np.void]
"""An array of `CHECKED`, the oldest first: the classes that the model named, and whether a person agreed."""


class Threshold(NamedTuple):
    confidence: float
    share: float  # Of the recent reports, those of the class that reach it.
    precision: float  # Of the predictions that reach it.
    cases: float  # Their effective number.


class ClassEvidence:
    """The predictions of one class. Each array has an entry for each threshold that there can be, the highest first.

    The estimate is stratified by confidence. The weights say how many reports a stratum stands for. Within it all cases
    count alike, since confidence is what decides on a review. Weighting each case by itself would let a few audits
    drown out the many cases that were reviewed in full, and widen the bound for nothing.
    """

    def __init__(self, checked: Checked, class_id: int) -> None:
        is_own, ages = checked["class_id"] == class_id, np.arange(len(checked))[::-1]
        order = np.flatnonzero(is_own & ((is_own != checked["is_right"]).sum() >= LEAST_OTHERS))
        order = order[np.argsort(-checked["confidence"][order], kind="stable")]
        own, fading, strata = checked[order], 0.5 ** (ages[order] / HALF_LIFE), np.arange(len(order)) // STRATUM
        weights = fading * (np.bincount(strata, fading * own["weight"]) / np.bincount(strata, fading))[strata]
        # Errors, and so the variance, lie where the model is least sure. With equal weights this counts the cases.
        doubts = weights * (1.001 - own["confidence"])
        recent = checked["weight"] * (ages < RECENT)
        self._confidences, self._shares = own["confidence"], recent[order].cumsum() / max(recent.sum(), 1)
        self._precisions = (weights * own["is_right"]).cumsum() / weights.cumsum()
        self._cases = weights.cumsum() * doubts.cumsum() / (weights * doubts).cumsum()

    def __len__(self) -> int:
        return len(self._confidences)

    def threshold(self, precision: float) -> Threshold | None:
        """The lowest at which the bound reaches that precision. Predictions of equal confidence count together."""
        margins = MARGIN * np.sqrt(precision * (1 - precision) / self._cases) + DOUBTED * (1 - precision) / self._cases
        reached = self._precisions >= precision + margins
        possible = (np.diff(self._confidences, append=-1) < 0) & (self._confidences >= precision - SLACK)
        for last in np.flatnonzero(reached & possible)[-1:]:
            columns = self._confidences, self._shares, self._precisions, self._cases
            return Threshold(*(float(column[last]) for column in columns))
        return None
