"""Taking labels back. Unlike an erasure, a withdrawal keeps the text and the history."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, select

from app.access import audit
from app.access.roles import Caller
from app.database.batches import batches
from app.database.tables import cases, events, imports, reports
from app.errors import Invalid
from app.labels import log
from app.labels.classes import Classes
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.schemas import MAX_NUMBER, Body, Text, Time
from app.wording.message import translatable

_RESTORED = "officer", "suggested", "blind", "import_id", "created_at"  # What an earlier label comes back with.


class Withdrawal(Body):
    """The labels that meet every condition given."""

    officer: Text | None = None
    since: Time | None = Field(None, description="Given to the service at or after this time.")
    until: Time | None = Field(None, description="Given to the service before this time.")
    import_id: int | None = Field(None, ge=1, le=MAX_NUMBER)
    dry_run: bool = Field(False, description="Only count them.")


def withdraw_case(connection: Connection, caller: Caller, public_id: str) -> bool:
    """Take one case out of the buffer and the scores, with the next update. False if it has no label."""
    labelled = select(cases.c.id).where(cases.c.public_id == public_id, cases.c.status == "labelled")
    if (case_id := connection.scalar(labelled)) is None:
        return False
    connection.execute(events.update().where(events.c.case_id == case_id).values(withdrawn=True))
    log.append(connection, [log.Event("withdrawal", case_id, officer=caller.officer(None))])
    audit.record(connection, caller.name, translatable("withdrew"), public_id)
    return True


def withdraw_labels(connection: Connection, caller: Caller, withdrawal: Withdrawal) -> int:
    """Withdraw labels and rebuild the model. Returns the count.

    A case that had another label before gets it back. One that came from a report and has none returns to the inbox.
    """
    chosen = _conditions(withdrawal)
    found = connection.execute(select(events).where(*chosen).order_by(events.c.number)).all()
    if withdrawal.dry_run or not found:
        return len(found)
    connection.execute(events.update().where(*chosen).values(withdrawn=True))
    if withdrawal.model_dump(exclude_defaults=True).keys() == {"import_id"}:
        connection.execute(imports.update().where(imports.c.id == withdrawal.import_id).values(withdrawn=True))
    for batch in batches([event.case_id for event in found if event.replaced_by is None]):
        replacements = _replacements(connection, caller, batch)
        log.append(connection, replacements)
        unlabelled = reports.c.case_id.in_([event.case_id for event in replacements if event.class_id is None])
        connection.execute(reports.update().where(unlabelled).values(decided=False, claimed_by=None))
    conditions = withdrawal.model_dump_json(exclude_defaults=True)
    audit.record(connection, caller.name, translatable("withdrew"), f"{len(found)} labels: {conditions}")
    request_rebuild(connection, Reason.WITHDRAWAL)
    return len(found)


def _conditions(withdrawal: Withdrawal) -> list[ColumnElement[bool]]:
    conditions = []
    if withdrawal.officer is not None:
        conditions.append(events.c.officer == withdrawal.officer)
    if withdrawal.since is not None:
        conditions.append(events.c.created_at >= withdrawal.since)
    if withdrawal.until is not None:
        conditions.append(events.c.created_at < withdrawal.until)
    if withdrawal.import_id is not None:
        conditions.append(events.c.import_id == withdrawal.import_id)
    if not conditions:
        raise Invalid(
            "nothing_selected",
            "Say which labels to withdraw: by officer, import or time span.",
            hint="The fields are officer, since, until and import_id.",
        )
    return [*conditions, events.c.class_id.is_not(None), ~events.c.withdrawn]


def _replacements(connection: Connection, caller: Caller, case_ids: Sequence[int]) -> list[log.Event]:
    valid = select(events).where(events.c.case_id.in_(case_ids), events.c.class_id.is_not(None), ~events.c.withdrawn)
    earlier: dict[int, Row[Any]] = {row.case_id: row for row in connection.execute(valid.order_by(events.c.number))}
    # The copy takes the earlier label's place, so that a later withdrawal of either cannot bring the other back.
    copied = events.c.number.in_([event.number for event in earlier.values()])
    connection.execute(events.update().where(copied).values(withdrawn=True))
    current = Classes(connection).current
    return [
        log.Event("correction", case_id, current[old.class_id], **{name: getattr(old, name) for name in _RESTORED})
        if (old := earlier.get(case_id))
        else log.Event("withdrawal", case_id, officer=caller.officer(None))
        for case_id in case_ids
    ]
