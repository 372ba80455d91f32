"""The alert: the latest version does far worse than its baseline, a recent best, on the same held-out cases.

Each question's is stored beside its evaluation. The trainer clears it when an operator's own rebuild or candidate takes
over, and moves it to the successor of a rolled-back version that had to be relearned.
"""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, select

from app.database.tables import answers, evaluations, events, versions
from app.metrics.codebooks import NO_ANSWER, Codebook
from app.metrics.figures import Alert
from app.metrics.intervals import Sample, jackknife, score
from app.metrics.past import stored_figures
from app.versions.answers import NO_PAIRS, stored_answers
from app.versions.lineages import Lineage, lineage_of
from cl_engine.features.base import Ints

LEAST_FOR_ALERT = 30  # Held-out labels. On fewer, a fall is mostly noise.
ERRORS_FOR_ALERT = 3  # Standard errors of the fall. Two are too few, since every version is compared with the luckiest.
BASELINE_VERSIONS = 200  # After so many, a baseline is no longer recent and moves on, unless there is an alert.

BASELINE_IS_UNSCORED = (evaluations.c.baseline_version != evaluations.c.version) & ~exists().where(
    answers.c.version == evaluations.c.baseline_version
)


class Baseline(NamedTuple):
    version: int
    is_inherited: bool  # From before a rebuild. It then serves only until the alert ends.
    case_ids: Ints  # Those of its own time. Later ones may have been labelled as badly as what caused the fall.

    def compare(
        self, codebook: Codebook, version: int, live: Sample, earlier: Ints, drop: float
    ) -> tuple[int, Alert | None]:
        """The next baseline, and an alert if F1 fell from the `earlier` answers by `drop` and beyond chance."""
        shared = (earlier != NO_ANSWER).astype(np.int64)
        new, old = (score(codebook, each, shared, 2) for each in (live, live._replace(answers=earlier)))
        now, then = new.value(1), old.value(1)
        if now is None or then is None or shared.sum() < LEAST_FOR_ALERT or now >= then:
            return version, None
        error = np.sqrt(jackknife(old.left_out - new.left_out, shared, 2)[1])
        if then - now >= max(drop, ERRORS_FOR_ALERT * error):
            return self.version, Alert(version=version, f1=now, baseline_version=self.version, baseline_f1=then)
        return version if self.is_inherited or version - self.version > BASELINE_VERSIONS else self.version, None


def baseline_version(connection: Connection, question_id: int) -> int | None:
    own = evaluations.c.question_id == question_id
    version: int | None = connection.scalar(select(evaluations.c.baseline_version).where(own))
    return version


def read_baseline(connection: Connection, active: Lineage, question_id: int) -> Baseline | None:
    """A rebuild starts afresh, unless an alert stands: relearning the same bad labels must not end that."""
    version = baseline_version(connection, question_id) or 0
    lineage = lineage_of(connection, version)
    if not lineage or (lineage.id != active.id and not stored_figures(connection, question_id)[1].alert):
        return None
    case_ids = stored_answers(connection, version).get(question_id, NO_PAIRS)[:, 0].astype(np.int64)
    if not len(case_ids):  # It has just taken the place of a rolled-back version.
        last_event = select(versions.c.last_event).where(versions.c.version == version).scalar_subquery()
        labelled = select(events.c.case_id).where(events.c.kind == "label", events.c.number <= last_event)
        case_ids = np.fromiter(connection.scalars(labelled), np.int64)
    return Baseline(version, lineage.id != active.id, case_ids)
