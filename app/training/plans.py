"""What a new lineage relearns before it follows the log."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, exists, null, select

from app.database.tables import cases, choices, events, rebuilds, versions
from app.labels.choices import IS_LABEL
from app.versions.learning import read_learning
from app.versions.lineages import FLUSH, Lineage, Plan, active_lineage, lineage_of, read_plan
from app.versions.progress import in_force_at


class Planned(NamedTuple):
    plan: Plan
    horizon: int
    held_from: int | None = None


def plan_for(connection: Connection, lineage: Lineage) -> Planned:
    if lineage.replaces_version:
        return _as_learned_by(connection, lineage.replaces_version)
    asked_at = connection.scalar(select(rebuilds.c.last_event).where(rebuilds.c.id == lineage.rebuild)) or 0
    if read_learning(connection).paused:
        return _during_pause(connection, lineage, asked_at)
    # The labels as they stood at the request, so that the result does not depend on when the trainer got to it.
    return Planned(_labels(connection, lineage, in_force_at(asked_at)), asked_at)


def _as_learned_by(connection: Connection, version: int) -> Planned:
    place = connection.execute(select(versions.c.place).where(versions.c.version == version)).scalar_one()
    original = lineage_of(connection, version)
    assert original
    return Planned(np.append(_learned(connection, original, place), FLUSH), original.last_event_at(place))


def _during_pause(connection: Connection, lineage: Lineage, asked_at: int) -> Planned:
    """The labels that the active lineage has learned, less those withdrawn, and a flush so that none is left over.

    The current labels that it has not learned come after those, and have to wait for the end of the pause.
    """
    active = active_lineage(connection)
    horizon = max(asked_at, active.last_event_at(active.place))
    standing = _labels(connection, lineage, ~_holds_withdrawn_answer())
    known = standing[np.isin(standing, _learned(connection, active, active.place))]
    current = _labels(connection, lineage, in_force_at(horizon))
    return Planned(np.concatenate([known, [FLUSH], current[~np.isin(current, known)]]), horizon, len(known) + 1)


def _holds_withdrawn_answer() -> ColumnElement[bool]:
    """Selects the labels with an answer that may have been withdrawn, and that their case no longer has.

    That a label is marked as withdrawn does not say so: withdrawing a correction restores the earlier label as a new
    event, and marks the original too. A label that is not marked may have carried an answer over from one that is.
    """
    current, earlier = choices.alias(), events.alias()
    still_has = exists().where(
        current.c.event == cases.c.last_event,
        current.c.question_id == choices.c.question_id,
        current.c.class_id.is_not_distinct_from(choices.c.class_id),
    )
    after_withdrawn = exists().where(earlier.c.case_id == cases.c.id, earlier.c.withdrawn).correlate(cases)
    doubtful = events.c.withdrawn | (~choices.c.is_given & after_withdrawn)
    return exists().where(choices.c.event == events.c.number, doubtful, ~still_has.correlate(cases, choices))


def _labels(connection: Connection, lineage: Lineage, which: ColumnElement[bool]) -> Plan:
    """Their event numbers, in the order of the log, or of the cases' dates as far as an operator has asked for that."""
    date = case((events.c.number <= lineage.dated_through, cases.c.occurred_at), else_=null())
    query = select(events.c.number).join_from(events, cases).where(IS_LABEL, which)
    return np.fromiter(connection.scalars(query.order_by(date.nulls_last(), events.c.number)), np.int32)


def _learned(connection: Connection, lineage: Lineage, place: int) -> Plan:
    """Each case's last label before that place, in the order of learning. An erased case has no labels left."""
    last_event = lineage.last_event_at(place)
    case_of, is_label, is_withdrawn = columns = np.zeros((3, last_event + 1), np.int32)
    query = select(events.c.number, events.c.case_id, IS_LABEL, events.c.withdrawn)
    rows = connection.execute(query.where(events.c.number <= last_event, events.c.case_id.is_not(None)))
    for page in rows.partitions(10_000):
        values = np.array([tuple(row) for row in page]).T
        columns[:, values[0]] = values[1:]
    followed = np.arange(lineage.horizon + 1, last_event + 1, dtype=np.int32)
    fed = np.concatenate([read_plan(connection, lineage)[:place], followed])
    if lineage.skips_from is not None:
        fed = fed[(np.arange(len(fed)) < lineage.skips_from) | ((is_label & is_withdrawn)[fed] == 0)]
    backwards = fed[::-1]
    last = backwards[np.sort(np.unique(case_of[backwards], return_index=True)[1])][::-1]
    learned: Plan = last[is_label[last] > 0]
    return learned
