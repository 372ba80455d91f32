"""What is shown of the tunings, from one transaction."""

from typing import Literal

from sqlalchemy import Connection

from app.database.lease import Duty, holder_is_alive
from app.labels.revocation import UNDER_WAY, UNFINISHED, TuningStatus
from app.training.succession import settings_ahead
from app.tuning.requests import due_at, training_labels
from app.tuning.schemas import Tunings, TuningState
from app.tuning.supervisor import can_run
from app.versions.lineages import active_lineage
from app.versions.tunings import Obstacle, Tuning, obstacle_to_promotion
from app.wording.audiences import Audience
from app.wording.stored import worded

LISTED = 50


def read_tunings(connection: Connection, audience: Audience) -> Tunings:
    settings, newest = settings_ahead(connection), Tuning.newest(connection, LISTED)
    tunes = settings if settings and settings.tuning.enabled else None
    is_idle = not any(each.status in UNFINISHED for each in newest)
    return Tunings(
        enabled=bool(tunes),
        labels=training_labels(connection),
        next_at=due_at(connection, tunes) if tunes and is_idle else None,
        items=[describe(connection, each, audience) for each in newest],
    )


def describe(connection: Connection, tuning: Tuning, audience: Audience) -> TuningState:
    waits_for = _waits_for(connection, tuning)
    shown = {
        "reason": worded(tuning.reason, audience),
        "waits_for": waits_for,
        "in_use": bool(tuning.promoted_at) and active_lineage(connection).tuning_id == tuning.id,
        "seconds_remaining": tuning.seconds_remaining if tuning.status in UNDER_WAY and not waits_for else None,
        "trial": tuning.figures,
    }
    return TuningState.model_validate(vars(tuning) | shown)


def _waits_for(connection: Connection, tuning: Tuning) -> Obstacle | Literal["labels", "tuner"] | None:
    if tuning.status == TuningStatus.WAITING:
        return obstacle_to_promotion(connection)
    if tuning.status not in UNDER_WAY:
        return None
    if not can_run(connection, tuning):
        return "labels"
    return None if holder_is_alive(connection, Duty.TUNER) else "tuner"
