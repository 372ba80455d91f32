"""A tuning's statuses. An encoder cannot unlearn a case, so erasing or withdrawing one that it saw revokes it."""

from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, func, literal, select

from app.database.batches import batches
from app.database.tables import Moment, now, tuning_cases, tunings
from app.wording.message import Message
from app.wording.stored import to_text


class TuningStatus(StrEnum):
    REQUESTED = "requested"
    RUNNING = "running"
    WAITING = "waiting"  # It has won its trial, and is promoted once a lineage has caught up with it.
    PROMOTED = "promoted"
    LOST = "lost"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REVOKED = "revoked"  # Its encoder cannot be used any more, and another tuning follows.


UNDER_WAY = TuningStatus.REQUESTED, TuningStatus.RUNNING
UNFINISHED = *UNDER_WAY, TuningStatus.WAITING
STANDING = *UNFINISHED, TuningStatus.PROMOTED


def end_tunings(connection: Connection, which: ColumnElement[bool], status: TuningStatus, reason: str | None) -> bool:
    """Those that have not ended yet. `reason` holds stored messages. False if there is none."""
    finished_at = func.coalesce(tunings.c.finished_at, literal(now(), Moment))
    ending = tunings.update().where(which, tunings.c.status.in_(STANDING))
    return connection.execute(ending.values(status=status, reason=reason, finished_at=finished_at)).rowcount > 0


def revoke_encoders(connection: Connection, case_ids: Sequence[int]) -> None:
    """The trainer then relearns without them, and deletes them."""
    reason = to_text([Message("saw_withdrawn_case", "A case that it was tuned on has been erased or withdrawn.")])
    for batch in batches(case_ids):
        saw_one = tunings.c.id.in_(select(tuning_cases.c.tuning_id).where(tuning_cases.c.case_id.in_(batch)))
        end_tunings(connection, saw_one, TuningStatus.REVOKED, reason)
