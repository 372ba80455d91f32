"""Taking erased cases out of the stored versions.

A lineage that began after an erasure never sees the case. Each version of an older one may know it, if it had got as
far as the case's first event, or if its encoder was tuned on the case.
"""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, exists, select

from app.database.batches import batches
from app.database.tables import answers, erasures, lineages, prequential, serving, tuning_cases, tunings, versions
from app.labels.revocation import TuningStatus
from app.versions.answers import pairs_from
from app.versions.checkpoints import HAS_WEIGHTS, release_weights
from app.versions.lineages import IS_LIVE

_BEGAN_BEFORE = erasures.c.case_id.is_not(None) & (lineages.c.rebuild < erasures.c.rebuild)
_WAS_TUNED_ON = exists().where(tuning_cases.c.case_id == erasures.c.case_id).correlate(erasures)
_ENCODER_SAW_CASE = _WAS_TUNED_ON.where(tuning_cases.c.tuning_id == lineages.c.tuning_id).correlate(erasures, lineages)
_KNOWS_CASE = (
    _BEGAN_BEFORE
    & (lineages.c.id == versions.c.lineage_id)
    & ((erasures.c.first_event <= versions.c.last_event) | _ENCODER_SAW_CASE)
)
# While it fine-tunes, a tuner's process holds only the cases that it lists. For its trial it reads them all.
_IS_FINE_TUNING = (tunings.c.status == TuningStatus.RUNNING) & tunings.c.embedding.is_(None)
_TUNER_HOLDS_CASE = exists().where(tunings.c.held_since < erasures.c.rebuild, ~_IS_FINE_TUNING).correlate(erasures)
_IS_PINNED = versions.c.version == serving.c.pinned_version

# Erasures whose case no lineage that still learns, no version that is served, and no tuning can know.
_IS_RELEARNED = (
    erasures.c.case_id.is_not(None)
    & ~exists().where(IS_LIVE, _BEGAN_BEFORE).correlate(erasures)
    & ~exists().where(_IS_PINNED, _KNOWS_CASE, HAS_WEIGHTS).correlate(erasures)
    & ~_WAS_TUNED_ON
    & ~_TUNER_HOLDS_CASE
)
_ANY_RELEARNED = select(erasures.c.id).where(_IS_RELEARNED).limit(1)


def knows_erased_case(connection: Connection, version: int) -> bool:
    return bool(connection.scalar(select(exists().where(versions.c.version == version, _KNOWS_CASE))))


def can_forget(connection: Connection) -> bool:
    return connection.scalar(_ANY_RELEARNED) is not None


def forget_erased(connection: Connection) -> None:
    """Once the model is relearned without an erased case, delete what still knows it, and its erasure's `case_id`."""
    relearned = connection.execute(select(erasures.c.id, erasures.c.case_id).where(_IS_RELEARNED)).all()
    for batch in batches(relearned):
        chosen = erasures.c.id.in_([row.id for row in batch])
        release_weights(connection, exists().where(chosen, _KNOWS_CASE).correlate(versions))
        delete_prequential(connection, [row.case_id for row in batch])
        connection.execute(erasures.update().where(chosen).values(case_id=None, first_event=None))
    of_ended = select(answers).join_from(answers, versions).join_from(versions, lineages).where(~IS_LIVE)
    for row in connection.execute(of_ended).all():
        pairs = pairs_from(row.pairs)
        others = pairs[~np.isin(pairs[:, 0], [each.case_id for each in relearned])]
        connection.execute(answers.update().where(answers.c.id == row.id).values(pairs=others.tobytes()))


def delete_prequential(connection: Connection, case_ids: Sequence[int]) -> None:
    in_any = prequential.c.lineage_id.in_(select(lineages.c.id))  # Lets the database use the table's key.
    connection.execute(prequential.delete().where(in_any, prequential.c.case_id.in_(case_ids)))
