"""For a question that takes any number of classes: the probability from which each class is chosen."""

import numpy as np
from numpy.typing import NDArray

from cl_engine.calibration import Weights
from cl_engine.checkpoint import State
from cl_engine.examples import YES, Targets
from cl_engine.models.arrays import padded

USUAL = -0.85  # The log-odds of 0.3: a class's cutoff until its own predictions tell a better one.
TRUST = 10  # A class's own best cutoff weighs as much as USUAL after so many answers with it, and so many without.
MEMORY = 500  # A prediction counts half after so many later answers with the class, so a rare class remembers longest.
SHARPNESS = 20  # How much a cutoff with a better F1 outweighs the others.
# From a probability of 0.05. With lower ones, a rare class that is not yet understood would be chosen for every text.
_CANDIDATES = np.linspace(-3, 3, 31)


class Cutoffs:
    """Counts each class's earlier predictions by their log-odds, and finds where a cut would have given the best F1."""

    def __init__(self, half_life: int) -> None:
        self._half_life = half_life
        self.restore({"counts": np.zeros((0, 2, len(_CANDIDATES) + 1), np.float32)})

    def observe(self, log_odds: NDArray[np.float64], targets: Targets, weights: Weights) -> None:
        """The first two are (texts, classes)."""
        chosen = targets == YES
        halvings = chosen.sum(axis=0) / MEMORY + (len(targets) / self._half_life if self._half_life else 0)
        counts = padded(self._counts, len(halvings), *self._counts.shape[1:]) * 0.5 ** halvings[:, None, None]
        said = np.nonzero(targets)
        cells = said[1], chosen[said].astype(np.intp), _CANDIDATES.searchsorted(log_odds[said], "right")
        np.add.at(counts, cells, weights[said[0]])
        self.restore({"counts": (counts * (counts > 1e-9)).astype(np.float32)})

    def log_odds(self, classes: int) -> NDArray[np.float64]:
        """(classes,)"""
        log_odds: NDArray[np.float64] = padded(self._shifts[:classes], classes) + USUAL
        return log_odds

    def ever_absent(self, classes: int) -> NDArray[np.bool_]:
        """(classes,): whether an answer was without the class."""
        return padded(np.asarray(self._counts[:, 0].any(axis=1)), classes)

    def state(self) -> State:
        return {"counts": self._counts}

    def restore(self, state: State) -> None:
        self._counts = state["counts"]  # (classes, without or with it, candidates reached)
        reached = self._counts[..., ::-1].cumsum(axis=2, dtype=np.float64)[..., ::-1]
        totals, above = reached[..., 0], reached[..., 1:]
        f1 = 2 * above[:, 1] / (above.sum(axis=1) + totals[:, 1:] + 1e-9)
        evidence = totals.min(axis=1)
        # The single best cut is partly luck, so all that come close have a say, and more so while evidence is scant.
        votes = np.exp(SHARPNESS * np.sqrt(evidence + 1)[:, None] * (f1 - f1.max(axis=1, keepdims=True)))
        self._shifts = (votes @ _CANDIDATES / votes.sum(axis=1) - USUAL) * evidence / (evidence + TRUST)
