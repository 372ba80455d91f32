"""The alert: the latest version does far worse than its baseline, a recent best, on the same held-out cases.

Each question's is stored beside its evaluation. The trainer clears it when an operator's own rebuild or candidate takes
over, and moves it to the successor of a rolled-back version that had to be relearned.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, select

from app.database.tables import answers, evaluations, events, versions
from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Alert
from app.metrics.intervals import Sample, score_tallies
from app.metrics.past import stored_figures
from app.versions.answers import NO_PAIRS, stored_answers
from app.versions.lineages import Lineage, lineage_of
from cl_engine.features.base import Ints

LEAST_FOR_ALERT = 30  # Held-out labels. On fewer, a fall is mostly noise.
SHUFFLES, LUCKY_SHUFFLES = 1000, 5  # Far stricter than 1 in 20, since every version is compared with the luckiest.
BASELINE_VERSIONS = 200  # After so many, a baseline is no longer recent and moves on, unless there is an alert.

BASELINE_IS_UNSCORED = (evaluations.c.baseline_version != evaluations.c.version) & ~exists().where(
    answers.c.version == evaluations.c.baseline_version
)


class Baseline(NamedTuple):
    version: int
    is_inherited: bool  # It dates from before a rebuild, and stays the baseline only until the alert ends.
    has_alert: bool  # A standing alert skips the test against chance, so that only a recovery ends it.
    case_ids: Ints  # The cases that it knew. Later ones may be labelled as badly as those that caused the fall.

    def compare(
        self, codebook: Codebook, version: int, live: Sample, earlier: Ints, drop: float
    ) -> tuple[int, Alert | None]:
        """The next baseline, and an alert if F1 fell from the `earlier` answers by `drop` and beyond chance."""
        shared = earlier != NO_ANSWER
        if shared.sum() < LEAST_FOR_ALERT:
            return version, None
        new, old = live.part(shared), live._replace(answers=earlier).part(shared)
        now, then = score_tallies(codebook, [new, old]).f1.tolist()
        if not now < then:  # Also where one is NaN.
            return version, None
        if then - now >= drop and (self.has_alert or _is_beyond_chance(codebook, new, old, then - now)):
            return self.version, Alert(version=version, f1=now, baseline_version=self.version, baseline_f1=then)
        return version if self.is_inherited or version - self.version > BASELINE_VERSIONS else self.version, None


def _is_beyond_chance(codebook: Codebook, new: Sample, old: Sample, fall: float) -> bool:
    """A permutation test: whether F1 seldom falls as far when a coin decides, for each case, whose answer is whose.

    Standard errors would not do. One case of a rare class, or one audit, can make them as large as any fall.
    """
    both, coins = np.stack([new.answers, old.answers]), np.random.default_rng(0)

    def falls_as_far() -> int:
        dealt = np.where(coins.random(len(new.truth)) < 0.5, both, both[::-1])
        now, then = score_tallies(codebook, [new._replace(answers=each) for each in dealt]).f1.tolist()
        return int(then - now >= fall)

    return all(lucky <= LUCKY_SHUFFLES for lucky in accumulate(falls_as_far() for _ in range(SHUFFLES)))


def baseline_version(connection: Connection, question_id: int) -> int | None:
    own = evaluations.c.question_id == question_id
    version: int | None = connection.scalar(select(evaluations.c.baseline_version).where(own))
    return version


def read_baseline(connection: Connection, active: Lineage, question_id: int) -> Baseline | None:
    """A rebuild starts afresh, unless an alert stands: relearning the same bad labels must not end that."""
    version = baseline_version(connection, question_id) or 0
    lineage = lineage_of(connection, version)
    if not lineage:
        return None
    is_inherited, has_alert = lineage.id != active.id, bool(stored_figures(connection, question_id)[1].alert)
    if is_inherited and not has_alert:
        return None
    case_ids = stored_answers(connection, version).get(question_id, NO_PAIRS)[:, 0].astype(np.int64)
    if not len(case_ids):  # It has just taken the place of a rolled-back version.
        last_event = select(versions.c.last_event).where(versions.c.version == version).scalar_subquery()
        labelled = select(events.c.case_id).where(events.c.kind == "label", events.c.number <= last_event)
        case_ids = np.fromiter(connection.scalars(labelled), np.int64)
    return Baseline(version, is_inherited, has_alert, case_ids)
