"""Taking labels back. Unlike an erasure, a withdrawal keeps the text and the history."""

from collections import defaultdict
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
from app.labels.answering import Revision, remaining, same_answers
from app.labels.choices import IS_LABEL, read_choices
from app.labels.form import Form
from app.labels.rebuilds import Reason, request_rebuild
from app.labels.reports import close_labelled_reports, reopen_reports
from app.labels.schemas import MAX_NUMBER, Body, Text, Time
from app.wording.message import translatable

# What an earlier label comes back with.
_RESTORED = "officer", "suggested", "suggestions", "blind", "import_id", "created_at"
_CAN_BE_WITHDRAWN = (IS_LABEL | events.c.taken_back.is_not(None)) & ~events.c.withdrawn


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
    reopen_reports(connection, [case_id])
    audit.record(connection, caller.name, translatable("withdrew"), public_id)
    return True


def withdraw_labels(connection: Connection, caller: Caller, withdrawal: Withdrawal) -> int:
    """Withdraw labels and rebuild the model. Returns the count.

    Each case is left with the answers that its other labels gave it. One that came from a report and has none returns
    to the inbox.
    """
    chosen = _conditions(withdrawal)
    found = connection.execute(select(events).where(*chosen).order_by(events.c.number)).all()
    if withdrawal.dry_run or not found:
        return len(found)
    connection.execute(events.update().where(*chosen).values(withdrawn=True))
    if withdrawal.model_dump(exclude_defaults=True).keys() == {"import_id"}:
        connection.execute(imports.update().where(imports.c.id == withdrawal.import_id).values(withdrawn=True))
    form = Form(connection)
    for batch in batches(list(reversed(dict.fromkeys(event.case_id for event in reversed(found))))):
        replacements = _replacements(connection, caller, form, batch)
        log.append(connection, replacements)
        reopen_reports(connection, [event.case_id for event in replacements if event.case_id and not event.choices])
        close_labelled_reports(connection, reports.c.case_id.in_(batch))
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
    return [*conditions, _CAN_BE_WITHDRAWN]


def _replacements(connection: Connection, caller: Caller, form: Form, case_ids: Sequence[int]) -> list[log.Event]:
    """An event for each of the cases whose latest one no longer says what its answers are."""
    histories: defaultdict[int, list[Row[Any]]] = defaultdict(list)
    rows = select(events, _CAN_BE_WITHDRAWN.label("stands")).where(events.c.case_id.in_(case_ids))
    for row in connection.execute(rows.order_by(events.c.number)):
        histories[row.case_id].append(row)
    stored = read_choices(connection, (row.number for history in histories.values() for row in history))
    replacements, copied = [], []
    for case_id in case_ids:
        history = {row.number: form.merged(stored[row.number]) for row in histories[case_id]}
        latest, standing = histories[case_id][-1], [row for row in histories[case_id] if row.stands]
        revisions = [Revision(history[row.number], row.taken_back or []) for row in standing]
        choices, lost = remaining(form, revisions, list(history.values()))
        if not (lost or (choices and latest.withdrawn)) and same_answers(choices, history[latest.number]):
            continue
        if choices:
            restored = {name: getattr(standing[-1], name) for name in _RESTORED}
            taken_back = revisions[-1].taken_back + lost
            replacements.append(log.Event("correction", case_id, choices, taken_back=taken_back or None, **restored))
            copied.append(standing[-1].number)
        else:
            replacements.append(log.Event("withdrawal", case_id, officer=caller.officer(None), taken_back=lost or None))
    # The copy takes the earlier label's place, so that a later withdrawal of either cannot bring the other back.
    connection.execute(events.update().where(events.c.number.in_(copied)).values(withdrawn=True))
    return replacements
