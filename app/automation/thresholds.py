"""From predictions made before learning to the confidence from which a class is right often enough."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.metrics.intervals import Reals

MEMORY = 10_000  # Predictions that are read.
HALF_LIFE = 1500  # A prediction counts half after so many later ones.
RECENT = 1000  # The newest predictions, which tell what share of reports a threshold lets pass.
MARGIN = 1.28  # Standard errors: a one-sided bound at 90%.
# The bound is lowered as if so many more cases were wrong twice as often as is allowed. Otherwise, among many classes,
# some would get a threshold through a lucky start.
IMAGINED_CASES = 20
LEAST_CASES = 30  # Predictions that must reach a threshold before it counts.
LEAST_OTHERS = 10  # Cases of other classes. In a file sorted by class, naming the last one seen is always right.

CHECKED = np.dtype([("case", int), ("class_id", int), ("confidence", float), ("is_right", bool), ("weight", float)])

Checked = NDArray[np.void]
"""An array of `CHECKED`, the oldest first: the classes that the model named, and whether a person agreed."""


class Threshold(NamedTuple):
    confidence: float
    share: float  # Of the recent reports, those of the class that reach it.
    precision: float  # Of the predictions that reach it.
    error: float  # The precision's standard error.


def least_confidence(precision: float) -> float:
    """The lowest threshold allowed, so that very sure answers cannot make up for unsure ones in the mean precision.

    The unsure ones must reach the desk: a change shows in them first, and the model learns most from them.

    >>> [round(least_confidence(each), 2) for each in (0.6, 0.8, 0.95)]
    [0.6, 0.75, 0.85]
    """
    return max(precision - 0.1, min(precision, 0.75))


class ClassEvidence:
    """The predictions of one class. Each array has an entry for each threshold that there can be, the highest first.

    Above a threshold there are only audits, and they are few. So a curve of how often each confidence is right is
    fitted to all the predictions, and averaged over those that reach the threshold, each by its weight. The fit itself
    needs no weights, as far as this model's confidence is what decided on a review. In case it was another's, or the
    curve is wrong, the plain weighted count must come within its standard error of the precision too.
    """

    def __init__(self, checked: Checked, class_id: int) -> None:
        is_own, ages = checked["class_id"] == class_id, np.arange(len(checked))[::-1]
        order = np.flatnonzero(is_own & ((is_own != checked["is_right"]).sum() >= LEAST_OTHERS))
        order = order[np.argsort(-checked["confidence"][order], kind="stable")]
        own, fading, recent = checked[order], 0.5 ** (ages[order] / HALF_LIFE), checked["weight"] * (ages < RECENT)
        self._confidences, self._shares = own["confidence"], recent[order].cumsum() / max(recent.sum(), 1)

        weights = fading * own["weight"]
        totals, (chances, gradients, covariance) = weights.cumsum(), _curve(own, fading)
        mean_gradients = (weights[:, None] * gradients).cumsum(axis=0) / totals[:, None]
        self._precisions, self._cases = (weights * chances).cumsum() / totals, np.arange(1, len(own) + 1)
        self._errors = np.sqrt((mean_gradients @ covariance * mean_gradients).sum(axis=1))  # By the delta method.
        self._counted = (weights * own["is_right"]).cumsum() / totals
        self._effective_cases = totals**2 / (weights**2).cumsum()

    def __len__(self) -> int:
        return len(self._confidences)

    def threshold(self, precision: float) -> Threshold | None:
        """The lowest at which the bound reaches that precision. Predictions of equal confidence count together."""
        reached = (
            (self._precisions - MARGIN * self._errors - IMAGINED_CASES * (1 - precision) / self._cases >= precision)
            & (self._counted + np.sqrt(precision * (1 - precision) / self._effective_cases) >= precision)
            & (self._cases >= LEAST_CASES)
            & (self._confidences >= least_confidence(precision))
            & (np.diff(self._confidences, append=-1) < 0)
        )
        for last in np.flatnonzero(reached)[-1:]:
            columns = self._confidences, self._shares, self._precisions, self._errors
            return Threshold(*(float(column[last]) for column in columns))
        return None


def log_odds(confidences: Reals) -> Reals:
    bounded = confidences.clip(1e-4, 1 - 1e-4)
    odds: Reals = bounded / (1 - bounded)
    return np.log(odds)


def _curve(own: Checked, fading: Reals) -> tuple[Reals, Reals, Reals]:
    """A logistic regression on the confidence's log-odds, by Newton's method, drawn slightly towards the confidence.

    Returns each prediction's chance of being right, its gradient by the two parameters, and their covariance.
    """
    inputs, prior = np.column_stack([np.ones(len(own)), log_odds(own["confidence"])]), np.array([0.0, 1])
    parameters = prior
    for _ in range(50):
        chances = 1 / (1 + np.exp(-inputs @ parameters))
        gradients = inputs * (chances * (1 - chances))[:, None]
        inverse = np.linalg.inv((inputs.T * fading) @ gradients + np.eye(2))
        step = inverse @ (inputs.T @ (fading * (own["is_right"] - chances)) - (parameters - prior))
        if (length := np.abs(step).max()) < 1e-4:
            break
        parameters = parameters + step / max(1, 4 * length)  # A long step overshoots where sure answers are wrong.
    return chances, gradients, inverse @ ((inputs.T * fading**2) @ gradients + np.eye(2)) @ inverse
